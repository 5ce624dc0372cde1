//! The property that the target behaves as another server does.

use super::definition::{Property, Run};
use crate::runner::Runner;
use mcp_lockstep_core::diff::{self, Comparison, Difference};
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::shrink::preferred_revision;
use mcp_lockstep_core::tools::breach::{Breach, Verdicts};
use mcp_lockstep_core::tools::call::Call;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Event, Facts, Violation};
use serde_json::Value;
use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

/// A reply that is one of two at random passes for a difference in one of 2,000 such checks.
const FINAL_PAIRS: u32 = 6;
/// The final pairs start this far apart, so that a clock which counts seconds is seen to vary.
const FINAL_STAGGER: Duration = Duration::from_millis(220);
/// Each pair listens this much longer than the one before for what follows the last reply. So what
/// a timer sends is seen to vary.
const TIME_TO_LISTEN: Duration = Duration::from_millis(40);

/// The server that the target is held against.
#[derive(Clone)]
pub struct Reference {
    pub runner: Runner,
    pub facts: Arc<Facts>,
    /// The target's own, since a run's options hold those of the server that it is on.
    pub target_facts: Arc<Facts>,
}

#[derive(Clone)]
pub struct Agreement {
    pub reference: Reference,
    /// How often the script runs on each server. It takes two runs to see what varies by itself.
    pub pairs: u32,
}

impl Reference {
    pub fn agreement(&self, pairs: u32) -> Agreement {
        Agreement { reference: self.clone(), pairs }
    }

    /// The run on the target and the run on the reference, for the pair with this index.
    pub fn pair<'a>(&'a self, mut run: Run<'a>, index: u32) -> [Run<'a>; 2] {
        let options = run.options.to_mut();
        (options.fresh, options.reads_fixture) = (true, true);
        (options.client.may_abridge, options.client.stops_at_hang) = (false, true);
        options.client.pause_before_closing = TIME_TO_LISTEN * (index + 1);
        let mut other = Run { runner: &self.runner, ..run.clone() };
        other.options.to_mut().facts = self.facts.clone();
        [run, other]
    }

    /// `traces` are the target's and the reference's in turn.
    pub fn compare(&self, traces: &[Trace]) -> Comparison {
        diff::compare(traces, [&self.target_facts, &self.facts])
    }

    /// `trace` is that of the first run on the target.
    pub fn verdicts(
        &self,
        comparison: &Comparison,
        steps: &[Cow<'_, Step>],
        trace: &Trace,
    ) -> Verdicts {
        let mut verdicts = Verdicts { held: comparison.held.clone(), ..Verdicts::default() };
        let has_differences = !comparison.differences.is_empty();
        let calls = has_differences.then(|| Call::all_in(trace, &self.target_facts));
        for difference in &comparison.differences {
            let violation = self.violation(difference, trace);
            if verdicts.breaches.iter().all(|known| !known.violation.explains(&violation)) {
                let writes = calls.iter().flatten().filter(|call| call.worked && !call.is_reader());
                let earlier = |step: &usize| difference.step.is_none_or(|last| *step < last);
                let own = difference.step.into_iter().flat_map(|step| in_flight_with(step, steps));
                let steps = writes.map(|call| call.step).filter(earlier).chain(own).collect();
                verdicts.breaches.push(Breach { violation, steps });
            }
        }
        verdicts
    }

    fn violation(&self, difference: &Difference, trace: &Trace) -> Violation {
        // The last event of a target that died is its exit.
        let step = difference.step.filter(|_| difference.crash_site.is_none());
        let event = step.and_then(|step| event_of_answer(trace, step));
        let last = trace.events.len().saturating_sub(1);
        difference.violation(preferred_revision(&self.target_facts), event.unwrap_or(last))
    }
}

impl Property for Agreement {
    fn plan<'a>(&'a self, as_written: Run<'a>) -> Vec<Run<'a>> {
        let pair = |index| {
            let mut run = as_written.clone();
            if self.pairs == FINAL_PAIRS {
                run.options.to_mut().client.pause_before_starting = FINAL_STAGGER * index;
            }
            self.reference.pair(run, index)
        };
        (0..self.pairs).flat_map(pair).collect()
    }

    fn judge(&self, runs: &[Run<'_>], traces: &[Trace]) -> Verdicts {
        self.reference.verdicts(&self.reference.compare(traces), &runs[0].steps, &traces[0])
    }

    fn final_check(&self, _: &Violation) -> Option<Arc<dyn Property>> {
        Some(Arc::new(self.reference.agreement(FINAL_PAIRS)))
    }

    fn answers(&self, traces: &[Trace], violation: &Violation) -> Option<Arc<[Value; 2]>> {
        let mut differences = self.reference.compare(traces).differences.into_iter();
        let is_it = |it: &Difference| self.reference.violation(it, &traces[0]) == *violation;
        differences.find(is_it).map(|it| it.answers)
    }
}

/// The step, and its neighbours that are sent without waiting in between.
fn in_flight_with(step: usize, steps: &[Cow<'_, Step>]) -> RangeInclusive<usize> {
    let (before, after) = steps.split_at(step.min(steps.len()));
    let first = step - before.iter().rev().take_while(|it| !it.wait).count();
    first
        ..=step + after.windows(2).take_while(|it| !it[0].wait && it[1].message().is_some()).count()
}

/// The event that brought the step's reply, or else the one that sent the step.
fn event_of_answer(trace: &Trace, step: usize) -> Option<usize> {
    let is_sent =
        |event: &Event| matches!(event, Event::Sent { step: Some(it), .. } if *it == step);
    let (sent, reply) = (trace.events.iter().rposition(is_sent)?, trace.answer(step).reply);
    let is_reply = |event: &Event| matches!(event, Event::Received { message, .. } if reply.is_some() && message.json() == reply.as_ref());
    Some(sent + trace.events[sent..].iter().position(is_reply).unwrap_or_default())
}
