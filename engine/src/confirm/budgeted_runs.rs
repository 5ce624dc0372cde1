//! Runs shrinking candidates on the server, and counts the runs against a budget.

use super::rerun;
use super::task::{Budget, Task};
use crate::property::{Evaluator, Outcome};
use crate::runner::RunOptions;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::shrink::{OutOfBudget, TrackedStep};
use mcp_lockstep_core::trace::Trace;
use std::time::{Duration, Instant};

/// Before silence counts as a hang, we wait this many times the usual time-out, and at least this long.
const LONG_WAIT_FACTOR: u32 = 3;
const SHORTEST_LONG_WAIT: Duration = Duration::from_secs(4);
/// A calibrated time-out is at least ten times the slowest answer, so an eighth of it is still enough.
const SHORT_WAIT_DIVISOR: u32 = 8;
const SHORTEST_WAIT: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RunMode {
    FromScratch,
    /// In new sessions of an HTTP server that may have served others.
    ReusedServer,
    /// With much shorter deadlines, once a hang is known to outlast long ones.
    ShortWaits,
    /// From scratch, with much longer deadlines.
    LongWaits,
}

impl RunMode {
    /// Whether a failure that is seen in this mode has yet to be seen from scratch.
    pub fn is_shortcut(self) -> bool {
        matches!(self, Self::ReusedServer | Self::ShortWaits)
    }
}

pub(super) struct BudgetedRuns<'a> {
    evaluator: &'a Evaluator,
    pub budget: &'a Budget,
    /// Zero for a script that may not be shrunk, which then gets only the first guesses.
    time: Duration,
    began: Instant,
    pub count: usize,
    pub always_waits_long: bool,
    /// Why the server could no longer be run.
    pub failure: Option<Failure>,
}

impl<'a> BudgetedRuns<'a> {
    pub fn new(task: &Task<'a>) -> Self {
        Self {
            evaluator: task.evaluator,
            budget: task.budget,
            time: if task.may_shrink { task.budget.time } else { Duration::ZERO },
            began: Instant::now(),
            count: 0,
            always_waits_long: false,
            failure: None,
        }
    }

    pub fn left(&self) -> usize {
        self.budget.runs.saturating_sub(self.count)
    }

    pub fn is_out_of_time(&self) -> bool {
        self.began.elapsed() >= self.time
    }

    /// Whether a run with long waits got an answer that the usual time-out would have missed.
    pub fn was_slow(&self, trace: &Trace) -> bool {
        trace.slowest_answer > self.evaluator.options.timeout || !trace.slow_calls.is_empty()
    }

    pub async fn run(
        &mut self,
        steps: &[TrackedStep],
        mode: RunMode,
    ) -> Result<Outcome, OutOfBudget> {
        self.run_side_by_side(steps, mode, 1).await?.pop().ok_or(OutOfBudget)
    }

    pub async fn run_side_by_side(
        &mut self,
        steps: &[TrackedStep],
        mode: RunMode,
        times: usize,
    ) -> Result<Vec<Outcome>, OutOfBudget> {
        if self.failure.is_some() {
            return Err(OutOfBudget);
        }
        let steps: Vec<&Step> = steps.iter().map(|piece| &**piece).collect();
        let evaluator = self.evaluator.with(|options| self.adjust(options, mode));
        self.count += times;
        let runs = rerun::side_by_side(&evaluator, &steps, times);
        self.budget.stop.run_until_cancelled(runs).await.ok_or(OutOfBudget)?.map_err(|failure| {
            self.failure = Some(failure);
            OutOfBudget
        })
    }

    fn adjust(&self, options: &mut RunOptions, mode: RunMode) {
        options.fresh = mode != RunMode::ReusedServer;
        if mode == RunMode::ShortWaits {
            for wait in [&mut options.timeout, &mut options.call_timeout] {
                *wait = (*wait / SHORT_WAIT_DIVISOR).max(SHORTEST_WAIT).min(*wait);
            }
            options.client.is_patient = false;
        } else if mode == RunMode::LongWaits || self.always_waits_long {
            for wait in [&mut options.timeout, &mut options.call_timeout] {
                *wait = wait.saturating_mul(LONG_WAIT_FACTOR).max(SHORTEST_LONG_WAIT);
            }
            options.client.is_patient = true;
        }
    }
}
