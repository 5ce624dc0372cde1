//! The ways to run a script again.

use super::task::{Confirmation, Reproduced, Task};
use crate::property::{Evaluator, Outcome};
use futures_util::future::try_join_all;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Script, Step};
use std::ops::ControlFlow;

/// Evaluates the script several times side by side, on servers that no other case has used.
pub async fn from_scratch(
    evaluator: &Evaluator,
    script: &Script,
    times: usize,
) -> Result<Vec<Outcome>, Failure> {
    let fresh = evaluator.with(|options| options.fresh = true);
    side_by_side(&fresh, &Vec::from_iter(&script.steps), times).await
}

/// Evaluates the script again and again, one run after another, until `inspect` has seen enough.
pub async fn until<T>(
    evaluator: &Evaluator,
    script: &Script,
    mut inspect: impl FnMut(Outcome) -> ControlFlow<Result<T, Failure>>,
) -> Result<T, Failure> {
    let steps = Vec::from_iter(&script.steps);
    loop {
        if let ControlFlow::Break(result) = inspect(evaluator.evaluate(&steps).await?) {
            return result;
        }
    }
}

pub(super) async fn side_by_side(
    evaluator: &Evaluator,
    steps: &[&Step],
    times: usize,
) -> Result<Vec<Outcome>, Failure> {
    try_join_all((0..times).map(|_| evaluator.evaluate(steps))).await
}

pub(super) async fn once(evaluator: &Evaluator, script: &Script) -> Result<Outcome, Failure> {
    Ok(from_scratch(evaluator, script, 1).await?.swap_remove(0))
}

/// Confirms a failure without changing its script.
pub(super) async fn count_failures(
    task: &Task<'_>,
    evaluator: &Evaluator,
    failure: Confirmation,
    fails: impl Fn(&Outcome) -> bool,
) -> Result<Confirmation, Failure> {
    let runs = task.budget.confirmations;
    let outcomes = from_scratch(evaluator, &failure.script, runs as usize).await?;
    let failed = outcomes.iter().filter(|outcome| fails(outcome)).count() as u32;
    Ok(Confirmation { reproduced: Reproduced { failed, runs }, ..failure })
}

/// A client that waits the whole `--hang-timeout` for the author's code, and stops at a hang.
pub(super) fn patient(evaluator: &Evaluator) -> Evaluator {
    evaluator.with(|options| {
        options.fresh = true;
        options.client.is_patient = true;
        options.client.stops_at_hang = true;
    })
}
