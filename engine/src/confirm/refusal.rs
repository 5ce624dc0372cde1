//! A refusal counts only if it repeats alone and unhurried, since a server may limit its load.

use super::rerun;
use super::task::{Acquittal, Confirmation, Stability, Task};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::names::{INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use mcp_lockstep_model::{Event, Excuse, Violation};
use std::time::Duration;

pub const HURRIED: Excuse = Excuse {
    key: "hurried",
    reason: "A request was refused among others, but served when it came alone after a pause. \
             A server may limit its load.",
};

/// Outlasts a limit that counts requests by the second.
const PAUSE: Duration = Duration::from_millis(1100);
/// For an error code that blames the request, which a limit on load seldom uses.
const SHORT_PAUSE: Duration = Duration::from_millis(100);
const BLAMES_REQUEST: [i64; 4] = [PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS];
/// A refusal that shows only now and then gets this many chances.
const TRIES_WHEN_FLAKY: usize = 6;

/// The step whose refusal is the violation, and how long to pause before it.
pub(super) fn refused_step(violation: &Violation, trace: &Trace) -> Option<(usize, Duration)> {
    let is_refusal = match trace.events.get(violation.event)? {
        Event::Received { message, .. } => message.json()?.get("error").is_some(),
        Event::Head { .. } | Event::StreamEnd { .. } => true,
        _ => false,
    };
    // The violation's own step may be an earlier one, which is blamed for the refusal.
    let refused = trace.events.iter().find_map(|event| match event {
        Event::Sent { exchange, step, .. } if Some(*exchange) == violation.exchange => *step,
        _ => None,
    });
    let step = refused.filter(|_| is_refusal && violation.is_about_a_refusal())?;
    let answer = trace.answer(step);
    let code = answer.reply.as_ref().and_then(|reply| reply["error"]["code"].as_i64());
    match code {
        Some(code) if BLAMES_REQUEST.contains(&code) => Some((step, SHORT_PAUSE)),
        Some(_) => Some((step, PAUSE)),
        None => answer.status.filter(|status| *status >= 400).map(|_| (step, PAUSE)),
    }
}

/// Sends the refused step again after a pause, and excuses the failure if it is then served.
pub(super) async fn confirm(
    task: &Task<'_>,
    shrunk: Confirmation,
) -> Result<Confirmation, Failure> {
    let tries = match shrunk.reproduced.stability() {
        Stability::Steady => 1,
        Stability::Flaky => TRIES_WHEN_FLAKY,
        Stability::Gone => return Ok(shrunk),
    };
    let Some(violation) = shrunk.goal.violation().filter(|it| shrunk.outcome.is_from_the_model(it))
    else {
        return Ok(shrunk);
    };
    // Nothing came before a first step, so it was not hurried.
    let Some((step @ 1.., pause)) = refused_step(violation, shrunk.outcome.trace()) else {
        return Ok(shrunk);
    };
    let up_to_refusal = Script::of(shrunk.script.steps.iter().take(step + 1).cloned().collect());
    let unhurried = task.evaluator.with(|options| options.client.pause_before_last = pause);
    let outcomes = rerun::from_scratch(&unhurried, &up_to_refusal, tries).await?;
    let repeats = outcomes.iter().any(|outcome| outcome.form_of(violation).is_some());
    Ok(Confirmation { acquittal: (!repeats).then_some(Acquittal::Cleared(HURRIED)), ..shrunk })
}
