//! The requests that a session has served, on which some faults depend.

use super::call::Call;
use super::wire::{Id, RESOURCE_NOT_FOUND};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

/// A crash that takes several requests in order.
struct Sequence {
    fault: &'static str,
    /// Each request's method, and its error code if it must be refused.
    steps: &'static [(&'static str, Option<i64>)],
    /// Whether a request with this method, if it is not the next step, starts the sequence again.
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

#[derive(Default)]
pub struct History {
    /// How often each method was served.
    served: BTreeMap<String, u64>,
    /// Kept only for the faults that look at what a cancellation names.
    pub ids: Vec<Id>,
    /// How many steps of each sequence have been seen.
    progress: [usize; SEQUENCES.len()],
    /// True in one session out of three. The flaky crash happens only in those.
    pub unlucky: bool,
}

impl History {
    pub fn new() -> Self {
        Self { unlucky: RandomState::new().hash_one(()).is_multiple_of(3), ..Self::default() }
    }

    pub fn served(&self, method: &str) -> u64 {
        self.served.get(method).copied().unwrap_or_default()
    }

    /// Records the request, and returns whether it completes a sequence that crashes the server.
    pub fn record(&mut self, call: &Call, code: Option<i64>) -> bool {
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
