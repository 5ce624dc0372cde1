//! The property that a server keeps to the specification.

use super::definition::{Outcome, Property, Run};
use mcp_lockstep_core::tools::breach::{Breach, Verdicts};
use mcp_lockstep_core::trace::Trace;

/// Needs one run, which the model judges while it happens.
pub struct Conformance;

impl Conformance {
    /// The outcome of a run that has been made already.
    pub fn outcome(trace: Trace) -> Outcome {
        let traces = vec![trace];
        let verdicts = Self.judge(&[], &traces);
        Outcome::new(traces, verdicts)
    }
}

impl Property for Conformance {
    fn plan<'a>(&'a self, as_written: Run<'a>) -> Vec<Run<'a>> {
        vec![as_written]
    }

    fn judge(&self, _: &[Run<'_>], traces: &[Trace]) -> Verdicts {
        let violations = traces[0].judgement.violations.iter().cloned();
        let breaches = violations.map(|violation| Breach { violation, steps: Default::default() });
        Verdicts { breaches: breaches.collect(), ..Verdicts::default() }
    }
}
