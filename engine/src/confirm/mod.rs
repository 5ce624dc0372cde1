//! Runs a failure again to see whether it is steady, flaky or gone, and shrinks it.
//!
//! Nothing outside this module repeats a run in order to believe it. The client that it plays is
//! an ordinary, patient one, so that neither a busy machine nor a limit on load looks like a bug.

mod budgeted_runs;
mod final_check;
mod guesses;
mod hang;
mod list_change;
mod live_oracle;
mod refusal;
mod repeated_runs;
mod rerun;
mod shrinking;
mod symptom;
mod task;

pub use hang::{LONG_WORK, SLOW_CALL, STILL_WORKING};
pub use refusal::HURRIED;
pub use repeated_runs::RepeatedRuns;
pub use rerun::{from_scratch, until};
pub use task::{Acquittal, Budget, Confirmation, Goal, Reproduced, Stability, Task};

use crate::property::Outcome;
use live_oracle::LongWait;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_model::{Violation, concerns};

/// Whether a more careful run could still clear the tool, prompt or resource that a violation names.
/// What a listing shows is not counted, since one run confirms that for all of its items.
pub fn may_be_cleared(violation: &Violation, script: &Script, outcome: &Outcome) -> bool {
    if outcome.is_from_the_model(violation) {
        return final_check::blames_a_value(violation)
            || refusal::refused_step(violation, outcome.trace()).is_some();
    }
    let request = violation.step.and_then(|step| script.steps.get(step)).and_then(Step::message);
    request.and_then(concerns::named_by).is_some()
}

/// Fails only if the server could not be run before the failure was seen again.
pub async fn confirm(task: &Task<'_>) -> Result<Confirmation, Failure> {
    let stop = &task.budget.stop;
    let finished = match task.goal {
        Goal::Violation(hang) if hang.is_hung_call() => {
            stop.run_until_cancelled(Box::pin(hang::confirm(task, hang))).await
        }
        // The steps that an author wrote are what their expectation means, so they stay.
        Goal::Unmet(step) if !task.may_shrink => {
            let is_unmet =
                |outcome: &Outcome| outcome.trace().unmet.iter().any(|unmet| unmet.step == *step);
            let counted = rerun::count_failures(task, task.evaluator, task.untried(), is_unmet);
            stop.run_until_cancelled(counted).await
        }
        _ => {
            let shrunk = shrinking::shrink(task, LongWait::BeforeShrinking).await?;
            let controlled = stop.run_until_cancelled(async {
                let unhurried = refusal::confirm(task, shrunk.clone()).await?;
                final_check::confirm(task, list_change::confirm(task, unhurried).await?).await
            });
            match controlled.await {
                // Without its last check, such a failure is only a suspicion.
                None if final_check::careful_evaluator(task, task.goal).is_some() => None,
                confirmed => confirmed.or(Some(Ok(shrunk))),
            }
        }
    };
    finished.unwrap_or_else(|| Ok(task.untried()))
}
