//! Finds the steps that the model needs for its verdict, by judging parts of the saved trace.
//! That starts no server, and what the model needs is usually all that the server needs.

use super::in_flight::ids;
use mcp_lockstep_core::shrink::{
    Oracle, OutOfBudget, Pass, Shrinker, TrackedStep, preferred_revision,
};
use mcp_lockstep_core::trace::{Trace, resumed_from};
use mcp_lockstep_model::{Event, Exchange, Facts, Violation, judge};
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The origins of the steps to try first.
pub(super) async fn suspects(
    steps: &[TrackedStep],
    trace: &Trace,
    facts: &Arc<Facts>,
    violation: &Violation,
) -> Vec<usize> {
    let culprit = violation.step.unwrap_or(steps.len().saturating_sub(1));
    let recording =
        Recording { trace, facts, violation, causes: causes(&trace.events, violation.event) };
    let mut shrinker = Shrinker::new(steps.to_vec(), preferred_revision(facts), recording);
    if shrinker.guess(&[vec![culprit]]).await == Ok(true) {
        return vec![culprit];
    }
    // This oracle is never spent.
    let _ = shrinker.run_to_fixed_point(&[Pass::Bisect, Pass::DeleteGroups]).await;
    shrinker.best().iter().map(|piece| piece.origin).collect()
}

struct Recording<'a> {
    trace: &'a Trace,
    facts: &'a Arc<Facts>,
    violation: &'a Violation,
    /// For each event, the step without which it would not have happened, if we can tell.
    causes: Vec<Option<usize>>,
}

impl Oracle for Recording<'_> {
    async fn fails(&mut self, steps: &[TrackedStep]) -> Result<bool, OutOfBudget> {
        let kept: HashSet<usize> = steps.iter().map(|piece| piece.origin).collect();
        let mut numbers = HashMap::new();
        let events = self.trace.events.iter().zip(&self.causes);
        let events: Vec<Event> = events
            .filter(|(_, cause)| cause.is_none_or(|step| kept.contains(&step)))
            .filter_map(|(event, _)| renumbered(event.clone(), &mut numbers))
            .collect();
        let judgement = judge(self.trace.transport, self.facts.clone(), &events);
        let mut seen = judgement.violations.iter();
        Ok(seen.any(|seen| self.violation.explains(seen)))
    }
}

/// Closes the gaps among exchanges. None for an event of an exchange that is gone.
fn renumbered(mut event: Event, numbers: &mut HashMap<Exchange, Exchange>) -> Option<Event> {
    if let Event::Sent { exchange, http, .. } = &mut event {
        numbers.insert(*exchange, numbers.len());
        if let Some(request) = http {
            request.channel = request.channel.and_then(|old| numbers.get(&old).copied());
        }
    }
    if let Some(exchange) = exchange_of(&mut event) {
        *exchange = *numbers.get(exchange)?;
    }
    Some(event)
}

fn exchange_of(event: &mut Event) -> Option<&mut Exchange> {
    match event {
        Event::Sent { exchange, .. }
        | Event::Split { exchange }
        | Event::Head { exchange, .. }
        | Event::StreamEnd { exchange, .. }
        | Event::Deadline { exchange } => Some(exchange),
        Event::Received { exchange, .. } | Event::Overflow { exchange, .. } => exchange.as_mut(),
        Event::InputClosed | Event::Lingered | Event::LimitReached { .. } | Event::Exit { .. } => {
            None
        }
    }
}

/// A reply goes with the request of its id, and any other message with the latest step. The
/// event that showed the violation is never put down to a step by such a guess.
fn causes(events: &[Event], showed: usize) -> Vec<Option<usize>> {
    let mut askers: HashMap<Value, usize> = HashMap::new();
    let mut latest = None;
    let mut causes = Vec::with_capacity(events.len());
    for (index, event) in events.iter().enumerate() {
        causes.push(match event {
            Event::Sent { step: Some(step), message, .. } => {
                askers.extend(ids(message, true).into_iter().map(|id| (id, *step)));
                latest = Some(*step);
                latest
            }
            // The client opens a session's GET stream because of the step that comes next.
            Event::Sent { http: Some(http), .. }
                if http.method == "GET" && resumed_from(event).is_none() =>
            {
                events[index..].iter().find_map(|later| match later {
                    Event::Sent { step, .. } => *step,
                    _ => None,
                })
            }
            Event::Sent { .. } => latest,
            Event::Received { message, .. } => {
                let asker = ids(message, false).iter().find_map(|id| askers.get(id).copied());
                asker.or(latest.filter(|_| index != showed))
            }
            _ => None,
        });
    }
    causes
}
