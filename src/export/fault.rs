//! Finds, in live runs of a repro, the fault that it is about.

use mcp_lockstep_core::identity;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;

/// A fault that shows in this many runs out of as many is taken to show every time.
const STEADY_RUNS: usize = 4;
const MOST_RUNS: usize = 16;

#[derive(Clone, Copy)]
pub struct Fault<'a> {
    /// The first run that showed it.
    pub trace: &'a Trace,
    pub violation: &'a Violation,
    pub times_seen: usize,
    pub runs: usize,
}

impl<'a> Fault<'a> {
    /// Prefers the finding that the file names to other violations of the same rule.
    pub fn in_runs(script: &Script, traces: &'a [Trace]) -> Option<Self> {
        let seen = traces.iter().filter_map(|trace| Some((trace, violation_in(script, trace)?)));
        let (named, others): (Vec<_>, Vec<_>) =
            seen.partition(|(_, found)| identity::is_named(&script.header, found));
        let seen = if named.is_empty() { others } else { named };
        let &(trace, violation) = seen.first()?;
        Some(Self { trace, violation, times_seen: seen.len(), runs: traces.len() })
    }

    pub fn is_intermittent(&self) -> bool {
        self.times_seen < self.runs
    }

    /// A warning, if this is not the finding that the file names.
    pub fn mismatch(&self, script: &Script) -> Option<String> {
        let id = identity::of_violation(self.violation);
        let departure = identity::departure(&script.header, self.violation)?;
        Some(format!("The server showed {id}: {departure}."))
    }
}

/// Whether there are enough runs to tell which fault the script shows, and whether it shows every
/// time.
pub fn has_enough_runs(script: &Script, traces: &[Trace]) -> bool {
    match Fault::in_runs(script, traces) {
        None if script.has_expectations() => true,
        // Each further run would wait for the whole time-out again.
        Some(fault) if fault.violation.timed_out => true,
        Some(fault) if fault.times_seen > 1 && fault.mismatch(script).is_none() => {
            traces.len() >= STEADY_RUNS
        }
        _ => traces.len() >= MOST_RUNS,
    }
}

/// The violation that the script is about. If its header names no rule, that is the worst
/// violation, or none if the script has expectations.
fn violation_in<'a>(script: &Script, trace: &'a Trace) -> Option<&'a Violation> {
    let (header, violations) = (&script.header, trace.judgement.violations.iter());
    match header.broken_rule() {
        Some(_) => violations
            .filter(|found| header.names(found))
            .min_by_key(|found| !identity::is_named(header, found)),
        None if script.has_expectations() => None,
        None => violations.min_by_key(|found| found.rule.level),
    }
}
