//! What a property is, and what comes of checking one.

use crate::runner::{RunOptions, Runner};
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;
use std::borrow::Cow;

pub trait Property: Send + Sync {
    /// The runs to compare, given the run of the script as it is written. That run stays first,
    /// since violations refer to its steps and events.
    fn plan<'a>(&'a self, as_written: Run<'a>) -> Vec<Run<'a>>;

    /// `traces` has the trace of each of `runs`, in the same order.
    fn judge(&self, runs: &[Run<'_>], traces: &[Trace]) -> Vec<Violation>;
}

/// Steps to send to one server.
#[derive(Clone)]
pub struct Run<'a> {
    pub steps: Vec<Cow<'a, Step>>,
    pub runner: &'a Runner,
    pub options: Cow<'a, RunOptions>,
}

/// The result of checking a property on one script.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// One for each planned run, so never empty.
    pub traces: Vec<Trace>,
    pub violations: Vec<Violation>,
}

impl Outcome {
    /// The trace of the script as it is written.
    pub fn trace(&self) -> &Trace {
        &self.traces[0]
    }

    /// The violation that is `wanted` again, or a plainer form of it.
    pub fn form_of(&self, wanted: &Violation) -> Option<&Violation> {
        let forms = self.violations.iter().filter(|seen| seen.is_form_of(wanted));
        forms.min_by_key(|form| form.traits.len())
    }
}
