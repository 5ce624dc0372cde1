//! The faults that end the process.

use super::call::{Call, Outcome};
use super::session::{Phase, Session};
use super::wire::Input;
use serde_json::Value;

const STACK_DEPTH: usize = 64;
pub const PANIC_STATUS: u8 = 101;

/// How the process ends: its exit status, and what it writes to stderr.
pub struct Exit {
    pub status: u8,
    pub stderr: String,
}

impl Exit {
    pub fn new(status: u8, stderr: impl Into<String>) -> Self {
        let stderr = stderr.into();
        Self { status, stderr }
    }

    pub fn panic(cause: &str) -> Self {
        Self::new(PANIC_STATUS, format!("specimen panicked: {cause}"))
    }
}

impl Session {
    pub fn crash_on_input(&self, input: &Input) -> Result<(), Exit> {
        let fault = |name| self.config.fault(name);
        match input {
            Input::NotUtf8 if fault("server.survives") => Err(Exit::panic("invalid UTF-8")),
            Input::NotJson if fault("server.survives:bad-json") => Err(Exit::panic("invalid JSON")),
            _ => Ok(()),
        }
    }

    /// For a cancellation that names no request in flight.
    pub fn crash_on_stray_cancel(&self, id: &Value) -> Result<(), Exit> {
        let fault = match self.history.ids.iter().any(|seen| seen.is(id)) {
            true => "server.crash",
            false => "server.survives:cancel-unknown",
        };
        let names_one = id.is_string() || id.is_number();
        match names_one && self.phase == Phase::Ready && self.config.fault(fault) {
            true => Err(Exit::panic("no request in flight has the cancelled id")),
            false => Ok(()),
        }
    }

    /// Runs just before the reply would be sent.
    pub fn crash_on_request(&mut self, call: &Call, outcome: &Outcome) -> Result<(), Exit> {
        let code = outcome.as_ref().err().map(|refusal| refusal.code);
        let early = self.phase == Phase::New && !call.is_modern() && call.method != "initialize";
        let cause = match code {
            _ if self.history.record(call, code) => Some("a handle was used after it was freed"),
            Some(_) if early && call.fault("server.survives:early-request") => {
                Some("a request came before initialization was complete")
            }
            Some(_) => None,
            None => self.crash_message(call),
        };
        cause.map_or(Ok(()), |cause| Err(Exit::panic(cause)))
    }

    fn crash_message(&self, call: &Call) -> Option<&'static str> {
        let astral = |value: &Value| value.to_string().chars().any(|c| c.len_utf16() == 2);
        if call.fault_in("tools/call", "server.crash:astral") && astral(&call.params["arguments"]) {
            Some("byte index is not a char boundary")
        } else if call.fault("server.crash:huge-id") && call.id.is_huge() {
            Some("the id is out of range")
        } else if call.fault("server.crash:nesting") && depth(&call.params) > STACK_DEPTH {
            Some("stack overflow")
        } else if call.fault_in("prompts/get", "server.crash:flaky") && self.history.unlucky {
            Some("lost a race for the prompt cache")
        } else if self.has_used_stale_handle {
            Some("the index names a note that is gone")
        } else {
            None
        }
    }
}

fn depth(value: &Value) -> usize {
    let deepest = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(members) => members.values().map(depth).max(),
        _ => None,
    };
    deepest.map_or(0, |depth| depth + 1)
}
