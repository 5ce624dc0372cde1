//! The one place where a tool call is built and gets its arguments.

use super::draft::ScriptDraft;
use super::inventory::Inventory;
use mcp_lockstep_model::tasks::Support;
use serde_json::{Value, json};

/// Which of a tool's possible arguments a call gets.
#[derive(Clone, Copy)]
pub enum Pick {
    /// Only the required members, each with its simplest value.
    Simplest,
    /// Any mixture of members and mild values.
    Random,
    /// The simplest, but with numbers that keep a sleeping tool busy long enough to be cancelled.
    Cancellable,
    /// The tool's sample with this index.
    Sample(usize),
}

impl ScriptDraft<'_> {
    /// A `tools/call` request. `tool` is an index into the inventory, which holds only the tools
    /// that may be called.
    pub fn tool_call(&mut self, tool: usize, pick: Pick) -> Value {
        let arguments = self.inventory.arguments(tool);
        let mut params = json!({"name": self.inventory.tools[tool].name});
        params["arguments"] = match pick {
            Pick::Simplest => arguments.simplest(),
            Pick::Random => arguments.draw(&mut self.choices),
            Pick::Cancellable => arguments.cancellable(),
            Pick::Sample(index) => arguments.samples[index].1.clone(),
        };
        if self.task_support(tool) == Support::Required {
            params["task"] = json!({});
        }
        self.request("tools/call", params)
    }

    /// Only 2025-11-25 lets a tool say whether it runs as a task.
    pub fn task_support(&self, tool: usize) -> Support {
        match Inventory::tasks_offered(self.profile, self.revision) {
            Some(_) if !self.is_modern() => Support::of(self.inventory.tools[tool].listing),
            _ => Support::Forbidden,
        }
    }

    /// Whether the tool is slow, or gives its result only through a task.
    pub fn answers_late(&self, tool: usize) -> bool {
        self.inventory.tools[tool].is_slow || self.task_support(tool) == Support::Required
    }

    /// A call of a tool chosen at random, and seldom a slow one. The inventory must have tools.
    pub fn any_tool_call(&mut self, pick: Pick) -> Value {
        let tool = self.pick_tool();
        self.tool_call(tool, pick)
    }

    /// A call that is likely to stay in flight for a moment. The inventory must have tools.
    pub fn lasting_call(&mut self) -> Value {
        let inventory = &self.inventory;
        let lasting = (0..inventory.tools.len())
            .find(|tool| inventory.arguments(*tool).has_duration())
            .or_else(|| inventory.tools.iter().position(|tool| tool.is_slow));
        let tool = lasting.filter(|_| !self.choices.one_in(4)).unwrap_or_else(|| self.pick_tool());
        self.tool_call(tool, Pick::Cancellable)
    }

    /// Sends the request again under a new id, and waits. By then the first should have ended too.
    pub fn outlast(&mut self, request: &Value) {
        let mut again = request.clone();
        again["id"] = json!(self.next_serial());
        self.send_and_wait("call.outlasting", again);
    }

    pub fn pick_tool(&mut self) -> usize {
        let tools = &self.inventory.tools;
        let picked = self.choices.below(tools.len());
        let mut onward = (picked..tools.len()).chain(0..picked);
        if tools[picked].is_slow && !self.choices.one_in(16) {
            return onward.find(|tool| !tools[*tool].is_slow).unwrap_or(picked);
        }
        picked
    }

    /// Sends one of a tool's samples, tagged with what is special about it.
    pub fn send_sample(&mut self, tool: usize, index: usize) {
        let kind = self.inventory.arguments(tool).samples[index].0;
        let request = self.tool_call(tool, Pick::Sample(index));
        self.send_with_rounds(kind.tag(), request);
    }
}
