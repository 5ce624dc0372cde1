//! How the tour goes on after a step has ended one of its cases.

use super::case::{LIVENESS, OPENING};
use super::edit::drop_dangling;
use crate::profile::Trigger;
use crate::script::{Script, Step};
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::names::{META_VERSION, target_member};
use serde_json::Value;

#[derive(Default)]
pub struct Remainder {
    /// The steps that are left, behind a new opening.
    pub rest: Option<Script>,
    /// The calls of a tool, prompt or resource that missed its deadline, to be sent all at once by
    /// a patient client. They then share one long wait, and hold up nothing else.
    pub slow_calls: Option<Script>,
    /// The steps that are of the same kind as the one that ended the case, and how many there are.
    pub similar: Option<Script>,
    pub similar_steps: usize,
}

/// None if the case did not get past its opening, so that a new one would fare no better.
pub fn remainder(
    case: &Script,
    steps_run: usize,
    violations: &[Violation],
    sets_similar_aside: bool,
) -> Option<Remainder> {
    let (done, left) = case.steps.split_at_checked(steps_run)?;
    let hung = violations.iter().rfind(|it| it.is_hung_call());
    let hung = hung.and_then(|it| done.get(it.step?)).filter(|step| target(step).is_some());
    let last = done.iter().rfind(|step| step.tag != LIVENESS);
    // A call may be the victim of an earlier step, so it is tried again at the head of a new case.
    let is_after_others = done.iter().skip(1).filter(|step| is_move(step)).count() > 1;
    let is_death = violations.iter().any(|it| it.is_death());
    let again = last.filter(|step| is_death && is_after_others && target(step).is_some());
    if left.is_empty() && hung.is_none() && again.is_none() {
        return Some(Remainder::default());
    }
    let fatal = last.filter(|step| step.tag != OPENING)?;

    // The author's code may fail in another way on each input, so no call is left out.
    let is_repeat = |step: &Step| {
        sets_similar_aside && target(fatal).is_none() && Trigger::of(step) == Trigger::of(fatal)
    };
    let is_slow =
        |step: &Step| hung.is_some_and(|hung| target(hung) == target(step)) && step.label.is_none();
    let (slow, others): (Vec<_>, Vec<_>) = left.iter().partition(|step| is_slow(step));
    let similar_steps = others.iter().filter(|step| is_repeat(step)).count();
    // A check that the server still serves goes with the step before it.
    let mut is_similar = false;
    let (similar, others): (Vec<_>, Vec<_>) = others.into_iter().partition(|step| {
        is_similar = is_repeat(step) || (is_similar && step.tag == LIVENESS);
        is_similar
    });
    let others = others.into_iter().skip_while(|step| step.tag == LIVENESS);
    let at_once = |step: &Step| Step { wait: false, follow: false, ..step.clone() };
    // With no handshake, it is the first request that tells a process its era.
    let first = done.first().filter(|it| it.tag != OPENING && is_modern(it) && *it != fatal);
    Some(Remainder {
        rest: reopened(done, first, again.into_iter().chain(others).cloned().collect()),
        slow_calls: reopened(done, None, slow.into_iter().chain(hung).map(at_once).collect()),
        similar: reopened(done, first, similar.into_iter().cloned().collect()),
        similar_steps,
    })
}

/// One script for each call in a script of [`Remainder::slow_calls`].
pub fn one_call_each(slow_calls: &Script) -> Vec<Script> {
    let calls = slow_calls.steps.iter().filter(|step| target(step).is_some());
    calls.filter_map(|call| reopened(&slow_calls.steps, None, vec![call.clone()])).collect()
}

/// `steps`, behind the opening steps of their sessions.
fn reopened(done: &[Step], first: Option<&Step>, steps: Vec<Step>) -> Option<Script> {
    if steps.is_empty() {
        return None;
    }
    let is_needed = |step: &&Step| {
        step.tag == OPENING && steps.iter().any(|later| later.session == step.session)
    };
    let mut all: Vec<_> = first.into_iter().chain(done.iter().filter(is_needed)).cloned().collect();
    all.extend(steps);
    drop_dangling(&mut all);
    Some(Script::of(all))
}

fn is_move(step: &Step) -> bool {
    step.tag != OPENING && step.tag != LIVENESS
}

fn is_modern(step: &Step) -> bool {
    step.message().is_some_and(|message| message["params"]["_meta"].get(META_VERSION).is_some())
}

/// The method and the name of the tool, prompt or resource that a step of the tour puts to work.
fn target(step: &Step) -> Option<(&Value, &Value)> {
    let is_work = ["call.", "prompt.", "read."].iter().any(|kind| step.tag.starts_with(kind));
    let message = step.message().filter(|_| is_work)?;
    let member = target_member(message["method"].as_str()?)?;
    Some((&message["method"], &message["params"][member]))
}
