//! Shrinks a failure on the live server: guesses first, then the passes, then runs from scratch.

use super::budgeted_runs::BudgetedRuns;
use super::guesses;
use super::live_oracle::{LiveOracle, LongWait};
use super::symptom::Symptom;
use super::task::{Confirmation, Goal, Task};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::shrink::{
    self, OutOfBudget, Pass, Shrinker, TrackedStep, preferred_revision,
};
use mcp_lockstep_spec::Transport;

pub(super) async fn shrink(task: &Task<'_>, long_wait: LongWait) -> Result<Confirmation, Failure> {
    let facts = &task.evaluator.options.facts;
    let asserted = match task.goal {
        Goal::Unmet(step) => Some(*step),
        Goal::Violation(_) => None,
    };
    let whole = shrink::track(task.script, asserted);
    let truncated = whole.get(..task.steps_until_failure()).unwrap_or(&whole);
    let guesses = match task.goal {
        Goal::Unmet(step) => vec![vec![*step]],
        Goal::Violation(seen) if task.outcome.is_from_the_model(seen) => {
            guesses::of(truncated, task.outcome.trace(), facts, seen).await
        }
        Goal::Violation(seen) => match task.outcome.steps_behind(seen) {
            Some(steps) => guesses::around(steps, task.outcome.trace(), facts),
            None => Vec::new(),
        },
    };
    let symptom = Symptom::of(task.goal, task.outcome.trace());
    let oracle = LiveOracle::new(BudgetedRuns::new(task), symptom, long_wait);
    let mut shrinker = Shrinker::new(truncated.to_vec(), preferred_revision(facts), oracle);
    let mut originals = vec![truncated, &whole];
    originals.dedup_by_key(|steps| steps.len());

    let finished =
        search(&mut shrinker, &guesses, &originals, task.outcome.trace().transport).await;
    if finished == Err(OutOfBudget) {
        shrinker.oracle.confirm().await;
    }
    shrinker.oracle.conclude(task, finished.is_ok())
}

async fn search(
    shrinker: &mut Shrinker<LiveOracle<'_>>,
    guesses: &[Vec<usize>],
    originals: &[&[TrackedStep]],
    transport: Transport,
) -> Result<(), OutOfBudget> {
    let guessed = shrinker.guess(guesses).await == Ok(true);
    if !guessed {
        let Some(original) = shrinker.oracle.reproduce(originals).await? else {
            return Ok(());
        };
        shrinker.restart(original.to_vec());
    }
    if !shrinker.oracle.survives_long_wait().await? {
        return Ok(());
    }
    if !guessed {
        shrinker.oracle.test_for_flakiness().await;
        if shrinker.oracle.is_flaky() {
            shrinker.guess(guesses).await?;
        }
    }
    shrinker.oracle.take_shortcuts(guessed && transport != Transport::Stdio);
    loop {
        shrinker.run_to_fixed_point(&Pass::ALL).await?;
        match shrinker.oracle.confirm().await {
            Some(steps) => shrinker.restart(steps),
            None => return Ok(()),
        }
    }
}
