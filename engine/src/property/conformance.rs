//! The property that a server keeps to the specification.

use super::definition::{Outcome, Property, Run};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;

/// Needs one run, which the model judges while it happens.
pub struct Conformance;

impl Conformance {
    /// The outcome of a run that has been made already.
    pub fn outcome(trace: Trace) -> Outcome {
        Outcome { violations: trace.judgement.violations.clone(), traces: vec![trace] }
    }
}

impl Property for Conformance {
    fn plan<'a>(&'a self, as_written: Run<'a>) -> Vec<Run<'a>> {
        vec![as_written]
    }

    fn judge(&self, _: &[Run<'_>], traces: &[Trace]) -> Vec<Violation> {
        traces[0].judgement.violations.clone()
    }
}
