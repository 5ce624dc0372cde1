//! Replaces cursors and other handles with `$from` references, because the server will issue
//! different ones when the script is replayed.

use super::ScriptBuilder;
use super::tool_handles::ToolHandles;
use crate::script::{Action, Step};
use crate::transcript::message::method;
use serde_json::{Value, json};
use std::collections::HashMap;

/// A parameter whose value the client copies from a reply.
struct Handle {
    param: &'static str,
    pointer: &'static str,
    /// Only a request of the same method can have issued it.
    per_method: bool,
}

const HANDLES: [Handle; 4] = [
    Handle { param: "cursor", pointer: "/result/nextCursor", per_method: true },
    Handle { param: "requestState", pointer: "/result/requestState", per_method: true },
    Handle { param: "taskId", pointer: "/result/task/taskId", per_method: false },
    Handle { param: "taskId", pointer: "/result/taskId", per_method: false },
];

/// Where replies hold the values that a client copies.
pub const HANDLE_POINTERS: [&str; 4] =
    [HANDLES[0].pointer, HANDLES[1].pointer, HANDLES[2].pointer, HANDLES[3].pointer];

#[derive(Default)]
pub struct IssuedHandles {
    /// The step whose reply last gave each value.
    seen: HashMap<ValueKey, usize>,
    /// The latest step of each method, for as long as its reply is unknown.
    unread: HashMap<String, usize>,
    made_by_tools: ToolHandles,
}

/// The pointer, the method if it matters, and the value.
type ValueKey = (&'static str, String, String);

impl Handle {
    fn key(&self, method: &str, value: &str) -> ValueKey {
        let scope = if self.per_method { method } else { "" };
        (self.pointer, scope.to_owned(), value.to_owned())
    }
}

impl IssuedHandles {
    pub fn forget(&mut self, index: usize) {
        self.unread.retain(|_, &mut step| step != index);
    }

    pub fn note_reply(&mut self, index: usize, step: &Step, reply: &Value) {
        let Some(method) = step.message().and_then(method) else {
            return;
        };
        if self.unread.get(method) == Some(&index) {
            self.unread.remove(method);
        }
        if let Some(call) = step.message().filter(|_| method == "tools/call") {
            self.made_by_tools.note_reply(index, &call["params"], reply);
        }
        for handle in &HANDLES {
            if let Some(value) = reply.pointer(handle.pointer).and_then(Value::as_str) {
                self.seen.insert(handle.key(method, value), index);
            }
        }
    }
}

impl ScriptBuilder {
    /// Replaces the handles in `step`, which is about to be added.
    pub(super) fn replace_handles(&mut self, step: &mut Step) {
        let Action::Send(message) = &mut step.action else {
            return;
        };
        let Some(method) = method(message).map(str::to_owned) else {
            return;
        };
        for handle in &HANDLES {
            let param = message.get_mut("params").and_then(|p| p.get_mut(handle.param));
            if let Some(param) = param
                && let Some(hole) = self.hole(handle, &method, param)
            {
                *param = hole;
            }
        }
        if let Some(arguments) = message.pointer_mut("/params/arguments") {
            for (pointer, source, hole) in self.issued.made_by_tools.used_in(arguments) {
                if let Some(argument) = arguments.pointer_mut(&pointer) {
                    *argument = hole;
                    argument["$from"] = self.label(source).into();
                }
            }
        }
        self.issued.unread.insert(method, self.steps.len());
    }

    fn hole(&mut self, handle: &Handle, method: &str, value: &Value) -> Option<Value> {
        let pointer = handle.pointer;
        if let Some(&source) = self.issued.seen.get(&handle.key(method, value.as_str()?)) {
            return Some(json!({"$from": self.label(source), "pointer": pointer}));
        }
        // The transcript does not show the reply, so this is a guess. The recorded value is kept as
        // a fallback for a server that issues none.
        let &source = self.issued.unread.get(method)?;
        let likely = handle.per_method && self.steps[source].wait;
        likely.then(|| json!({"$from": self.label(source), "pointer": pointer, "else": value}))
    }
}
