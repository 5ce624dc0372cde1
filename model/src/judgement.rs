//! What the model says of a trace.

use crate::Exchange;
use mcp_lockstep_spec::{Revision, Rule};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub rule: &'static Rule,
    /// Always one that the rule cites.
    pub revision: Revision,
    /// How the rule was broken. Never holds message text, ids or a revision.
    pub cause: String,
    /// What was unusual in the input. Some may be incidental: shrinking leaves those that matter.
    pub traits: BTreeSet<String>,
    pub summary: String,
    pub allowed: String,
    /// The client action at fault, and its script step.
    pub exchange: Option<Exchange>,
    pub step: Option<usize>,
    /// The index of the event that showed it.
    pub event: usize,
    /// It rests on a deadline, so only a run with a longer one can confirm it.
    pub timed_out: bool,
}

impl Violation {
    /// Whether `self` is this failure again, or a plainer form of it.
    pub fn is_form_of(&self, other: &Self) -> bool {
        self.rule.id == other.rule.id
            && self.cause == other.cause
            && self.traits.is_subset(&other.traits)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgement {
    /// The first of each rule, cause and set of traits, in the order seen.
    pub violations: Vec<Violation>,
    /// How often each rule was put to the test and held.
    pub held: BTreeMap<&'static str, u64>,
    /// Client messages judged.
    pub messages: u64,
    /// Hashes of (transition, method, outcome, error code), the same in every run.
    pub behaviours: BTreeSet<u64>,
    /// Indexes into [`crate::lifecycle::TABLE`].
    pub transitions: BTreeSet<usize>,
    /// What could not be judged, and why.
    pub skips: BTreeSet<String>,
}

/// What the specification says of one script step, for pins and unmet expectations.
#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub step: usize,
    /// The rule that speaks most directly of the step.
    pub rule: &'static Rule,
    pub revision: Revision,
    pub allowed: String,
    /// The outcome is the vendor's to define: a method outside the specification, or a legal call
    /// of the server's own tools, prompts or resources.
    pub vendor: bool,
    /// The rule prescribes the error code or status, so that any other is wrong.
    pub exact: bool,
}
