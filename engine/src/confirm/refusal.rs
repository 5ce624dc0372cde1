//! A refusal counts only if it repeats alone and unhurried, since a server may limit its load.

use super::{Goal, Reduced, Task};
use crate::runner::{Client, RunOptions};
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
fn refused_step(violation: &Violation, trace: &Trace) -> Option<(usize, Duration)> {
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

pub(super) async fn confirm(task: &Task<'_>, reduced: Reduced) -> Result<Reduced, Failure> {
    let Goal::Violation(violation) = &reduced.goal else {
        return Ok(reduced);
    };
    let (failed, runs) = reduced.reproduced;
    let Some((step, pause)) = refused_step(violation, &reduced.trace).filter(|_| failed > 0) else {
        return Ok(reduced);
    };
    let alone = Script::of(reduced.script.steps.iter().take(step + 1).cloned().collect());
    if alone.steps.len() == 1 {
        return Ok(reduced);
    }
    let client = Client { pause_before_last: pause, ..task.options.client };
    let options = RunOptions { fresh: true, client, ..task.options.clone() };
    let tries = if failed < runs { TRIES_WHEN_FLAKY } else { 1 };
    let tries = (0..tries).map(|_| task.runner.run(&alone, &options));
    let traces = futures_util::future::try_join_all(tries).await?;
    let mut seen = traces.iter().flat_map(|trace| &trace.judgement.violations);
    let repeats = seen.any(|seen| seen.is_form_of(violation));
    Ok(Reduced { excuse: (!repeats).then_some(HURRIED), ..reduced })
}
