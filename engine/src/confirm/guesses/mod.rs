//! Guesses which steps a failure needs, from its trace alone. A right guess saves most of the runs
//! that shrinking would take.

mod in_flight;
mod trace_slice;

use mcp_lockstep_core::shrink::TrackedStep;
use mcp_lockstep_core::tools::call::Call;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Event, Facts, Violation};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Sets of steps that may be enough to show the violation, likeliest first.
pub(super) async fn of(
    steps: &[TrackedStep],
    trace: &Trace,
    facts: &Arc<Facts>,
    violation: &Violation,
) -> Vec<Vec<usize>> {
    let events = trace.events.get(..=violation.event).unwrap_or(&trace.events);
    // The model needs no step at all to see an exit, so it cannot say which one caused it.
    if matches!(events.last(), Some(Event::Exit { .. })) {
        return in_flight::suspects(events, steps.len());
    }
    let needed = trace_slice::suspects(steps, trace, facts, violation).await;
    // Even where there is no handshake, servers remember how a connection was opened.
    let opened = [&[0], needed.as_slice()].concat();
    // What a server says on the GET stream follows from one of the last steps, which the model may
    // not need for its verdict.
    let is_unprompted = matches!(events.last(), Some(Event::Received { exchange: Some(on), .. })
        if events.iter().any(|it| matches!(it, Event::Sent { exchange, step: None, .. } if exchange == on)));
    let last_steps =
        violation.step.filter(|_| is_unprompted).map(|last| last.saturating_sub(2)..=last);
    let prompted = last_steps.map(|last| needed.iter().copied().chain(last).collect());
    let mut guesses = vec![needed, opened];
    guesses.extend(prompted);
    if let Some(step) = violation.step.filter(|_| violation.timed_out) {
        guesses.extend(in_flight::suspects(events, step + 1));
    }
    guesses
}

/// The steps that a property names, and then those with ever more of the writes before them. A call
/// can depend on state that no handle names, such as the document that was opened last.
pub(super) fn around(named: &BTreeSet<usize>, trace: &Trace, facts: &Facts) -> Vec<Vec<usize>> {
    let mut writes = Call::all_in(trace, facts);
    writes.retain(|call| call.worked && !call.is_reader() && Some(&call.step) < named.last());
    let mut tools = BTreeSet::new();
    let first_of_each = Vec::from_iter(writes.iter().filter(|call| tools.insert(call.name())));
    let with =
        |more: &[&Call<'_>]| Vec::from_iter(named | &more.iter().map(|call| call.step).collect());
    let first = &first_of_each[..first_of_each.len().min(1)];
    let mut guesses =
        vec![with(&[]), with(first), with(&first_of_each), with(&Vec::from_iter(&writes))];
    guesses.dedup();
    guesses
}
