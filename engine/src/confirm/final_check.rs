//! The last check of a failure that a property found by comparing or inferring. Random replies, a
//! lagging index or a busy machine can look like one, so it has to survive more careful runs.

use super::rerun;
use super::task::{Acquittal, Confirmation, Goal, Stability, Task};
use crate::property::Evaluator;
use crate::runner::Client;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::{Excuse, Violation};
use mcp_lockstep_spec::rules;
use std::time::Duration;

const NOT_STEADY: Excuse = Excuse {
    key: "not-steady",
    reason: "A tool seemed to misbehave, but not every time, or not when we waited before reading \
             and compared more runs. Random replies and a lagging index look like that.",
};
/// A race that shows only now and then gets this many chances.
const TRIES_OF_A_RACE: usize = 4;
/// A client with any pace at all waits for each answer before it goes on.
const ONE_AT_A_TIME: Duration = Duration::from_millis(1);

pub(super) fn blames_a_value(violation: &Violation) -> bool {
    [rules::TOOLS_OPTIONAL_REQUIRED.id, rules::TOOLS_VALID_REFUSED.id].contains(&violation.rule.id)
}

/// None if the failure needs no such check.
pub(super) fn careful_evaluator(task: &Task<'_>, goal: &Goal) -> Option<Evaluator> {
    let violation = goal.violation()?;
    match task.evaluator.property.final_check(violation) {
        Some(property) => Some(Evaluator { property, ..task.evaluator.clone() }),
        None => blames_a_value(violation).then(|| {
            // A server may turn away a call that overlaps another, whatever its arguments are.
            task.evaluator.with(|options| {
                options.client.pace = options.client.pace.max(ONE_AT_A_TIME);
                options.client.pause_before_repeating = Some(Client::PAUSE_WHEN_BUSY)
            })
        }),
    }
}

pub(super) async fn confirm(
    task: &Task<'_>,
    shrunk: Confirmation,
) -> Result<Confirmation, Failure> {
    let Some((careful, violation)) =
        careful_evaluator(task, &shrunk.goal).zip(shrunk.goal.violation())
    else {
        return Ok(shrunk);
    };
    let tries = match shrunk.reproduced.stability() {
        Stability::Gone => 0,
        _ if violation.rule.id == rules::TOOLS_CONCURRENT_WRITES.id => TRIES_OF_A_RACE,
        Stability::Steady => 1,
        Stability::Flaky => 0,
    };
    let mut acquittal = Acquittal::Cleared(NOT_STEADY);
    for _ in 0..tries {
        let outcome = rerun::once(&careful, &shrunk.script).await?;
        if outcome.form_of(violation).is_some() {
            return Ok(shrunk);
        }
        if let Some(excuse) = outcome.trace().judgement.unverified.get(violation.rule.id) {
            acquittal = Acquittal::Undecided(*excuse);
        }
    }
    Ok(Confirmation { acquittal: Some(acquittal), ..shrunk })
}
