//! The faults that end the process, and the history that some faults depend on.

use super::call::{Call, Outcome};
use super::lifecycle::Phase;
use super::session::Session;
use super::wire::{Id, Input, RESOURCE_NOT_FOUND};
use serde_json::Value;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

const STACK_DEPTH: usize = 64;
pub const PANIC_STATUS: u8 = 101;

/// The process ends here.
pub struct Exit {
    pub status: u8,
    pub last_words: String,
}

impl Exit {
    pub fn new(status: u8, last_words: impl Into<String>) -> Self {
        let last_words = last_words.into();
        Self { status, last_words }
    }

    pub fn panic(cause: &str) -> Self {
        Self::new(PANIC_STATUS, format!("specimen panicked: {cause}"))
    }
}

/// A crash that takes several requests in order.
struct Sequence {
    fault: &'static str,
    /// Each request's method, and its error code if it must be refused.
    steps: &'static [(&'static str, Option<i64>)],
    /// Whether a request with this method, out of turn, undoes the progress.
    undone_by: fn(&str) -> bool,
}

const SEQUENCES: [Sequence; 4] = [
    Sequence {
        fault: "server.crash:three-steps",
        steps: &[("logging/setLevel", None), ("resources/subscribe", None), ("prompts/get", None)],
        undone_by: |_| false,
    },
    Sequence {
        fault: "server.crash:deep-adjacent",
        steps: &[("resources/read", None), ("prompts/get", None), ("tools/call", None)],
        undone_by: |_| true,
    },
    Sequence {
        fault: "server.crash:deep-refusal",
        steps: &[
            ("resources/subscribe", None),
            ("resources/read", Some(RESOURCE_NOT_FOUND)),
            ("resources/unsubscribe", None),
        ],
        undone_by: |method| method == "resources/read",
    },
    Sequence {
        fault: "server.crash:deep-four",
        steps: &[
            ("completion/complete", None),
            ("logging/setLevel", None),
            ("resources/read", None),
            ("prompts/get", None),
        ],
        undone_by: |method| method.ends_with("/list"),
    },
];

/// What has been asked so far.
#[derive(Default)]
pub struct Trail {
    /// How often each method was served.
    served: BTreeMap<String, u64>,
    /// Kept only for the faults that look at what a cancellation names.
    ids: Vec<Id>,
    progress: [usize; SEQUENCES.len()],
    unlucky: bool,
}

impl Trail {
    pub fn new() -> Self {
        Self { unlucky: RandomState::new().hash_one(()).is_multiple_of(3), ..Self::default() }
    }

    pub fn served(&self, method: &str) -> u64 {
        self.served.get(method).copied().unwrap_or_default()
    }

    /// Notes the request, and says whether it completes a fatal sequence.
    fn note(&mut self, call: &Call, code: Option<i64>) -> bool {
        if code.is_none() {
            *self.served.entry(call.method.clone()).or_default() += 1;
        }
        let watched = call.fault("server.crash") || call.fault("server.survives:cancel-unknown");
        if watched && call.method != "initialize" {
            self.ids.push(call.id.clone());
        }
        let step = (call.method.as_str(), code);
        SEQUENCES.iter().zip(&mut self.progress).any(|(sequence, done)| {
            if sequence.steps.get(*done) == Some(&step) {
                *done += 1;
            } else if (sequence.undone_by)(&call.method) {
                *done = usize::from(sequence.steps.first() == Some(&step));
            }
            *done == sequence.steps.len() && call.fault(sequence.fault)
        })
    }
}

impl Session {
    pub fn survive_input(&self, input: &Input) -> Result<(), Exit> {
        let fault = |name| self.config.fault(name);
        match input {
            Input::NotUtf8 if fault("server.survives") => Err(Exit::panic("invalid UTF-8")),
            Input::NotJson if fault("server.survives:bad-json") => Err(Exit::panic("invalid JSON")),
            _ => Ok(()),
        }
    }

    /// For a cancellation that names no request in flight.
    pub fn survive_idle_cancel(&self, id: &Value) -> Result<(), Exit> {
        let fault = match self.trail.ids.iter().any(|seen| seen.is(id)) {
            true => "server.crash",
            false => "server.survives:cancel-unknown",
        };
        let names_one = id.is_string() || id.is_number();
        match names_one && self.phase == Phase::Ready && self.config.fault(fault) {
            true => Err(Exit::panic("no request in flight has the cancelled id")),
            false => Ok(()),
        }
    }

    /// Decides, just before the reply would go out, whether the request was fatal.
    pub fn survive_request(&mut self, call: &Call, outcome: &Outcome) -> Result<(), Exit> {
        let code = outcome.as_ref().err().map(|refusal| refusal.code);
        let early = self.phase == Phase::New && !call.is_modern() && call.method != "initialize";
        let cause = match code {
            _ if self.trail.note(call, code) => Some("a handle was used after it was freed"),
            Some(_) if early && call.fault("server.survives:early-request") => {
                Some("a request came before initialization was complete")
            }
            Some(_) => None,
            None => self.fatal_content(call),
        };
        cause.map_or(Ok(()), |cause| Err(Exit::panic(cause)))
    }

    fn fatal_content(&self, call: &Call) -> Option<&'static str> {
        let astral = |value: &Value| value.to_string().chars().any(|c| c.len_utf16() == 2);
        if call.fault_in("tools/call", "server.crash:astral") && astral(&call.params["arguments"]) {
            Some("byte index is not a char boundary")
        } else if call.fault("server.crash:huge-id") && call.id.is_huge() {
            Some("the id is out of range")
        } else if call.fault("server.crash:nesting") && depth(&call.params) > STACK_DEPTH {
            Some("stack overflow")
        } else if call.fault_in("prompts/get", "server.crash:flaky") && self.trail.unlucky {
            Some("lost a race for the prompt cache")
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
