//! Runs steps on the server, and counts the runs against a budget.

use super::Budget;
use crate::runner::{RunOptions, Runner};
use futures_util::future::try_join_all;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Header, Step};
use mcp_lockstep_core::shrink::{Piece, Spent};
use mcp_lockstep_core::trace::Trace;
use std::time::{Duration, Instant};

/// How many times longer than usual we wait before calling silence a hang, and at least how long.
const PATIENCE: u32 = 3;
const LEAST_PATIENCE: Duration = Duration::from_secs(4);
/// A calibrated time-out is ten times the slowest answer or more, so this still exceeds it.
const HASTE: u32 = 8;
const LEAST_HASTE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    FromScratch,
    /// In new sessions of an HTTP server that may have served others.
    Reusing,
    /// With much shorter deadlines, once a hang is known to outlast long ones.
    Hasty,
    /// From scratch, with much longer deadlines.
    Patient,
}

impl Manner {
    /// Whether a failure seen in this manner has yet to be seen from scratch.
    pub fn is_shortcut(self) -> bool {
        matches!(self, Self::Reusing | Self::Hasty)
    }
}

pub(super) struct Trials<'a> {
    runner: &'a Runner,
    options: &'a RunOptions,
    pub header: &'a Header,
    pub budget: &'a Budget,
    began: Instant,
    pub runs: usize,
    pub is_always_patient: bool,
    /// Why the server could no longer be run.
    pub failure: Option<Failure>,
}

impl<'a> Trials<'a> {
    pub fn new(
        runner: &'a Runner,
        options: &'a RunOptions,
        header: &'a Header,
        budget: &'a Budget,
    ) -> Self {
        Self {
            runner,
            options,
            header,
            budget,
            began: Instant::now(),
            runs: 0,
            is_always_patient: false,
            failure: None,
        }
    }

    pub fn runs_left(&self) -> usize {
        self.budget.runs.saturating_sub(self.runs)
    }

    pub fn is_late(&self) -> bool {
        self.began.elapsed() >= self.budget.time
    }

    /// Whether a patient run owes its answers to its patience.
    pub fn was_slow(&self, trace: &Trace) -> bool {
        trace.slowest_answer > self.options.timeout || !trace.slow_calls.is_empty()
    }

    pub async fn run(&mut self, steps: &[Piece], manner: Manner) -> Result<Trace, Spent> {
        self.run_together(steps, manner, 1).await?.pop().ok_or(Spent)
    }

    pub async fn run_together(
        &mut self,
        steps: &[Piece],
        manner: Manner,
        times: usize,
    ) -> Result<Vec<Trace>, Spent> {
        if self.failure.is_some() {
            return Err(Spent);
        }
        let steps: Vec<&Step> = steps.iter().map(|piece| &**piece).collect();
        let options = self.options(manner);
        self.runs += times;
        let runs = try_join_all((0..times).map(|_| self.runner.run_steps(&steps, &options)));
        let traces = self.budget.stop.run_until_cancelled(runs).await;
        traces.ok_or(Spent)?.map_err(|failure| {
            self.failure = Some(failure);
            Spent
        })
    }

    fn options(&self, manner: Manner) -> RunOptions {
        let mut options = self.options.clone();
        options.fresh = manner != Manner::Reusing;
        if manner == Manner::Hasty {
            let shorter = |usual: Duration| (usual / HASTE).max(LEAST_HASTE).min(usual);
            options.timeout = shorter(options.timeout);
            options.call_timeout = shorter(options.call_timeout);
            options.client.is_patient = false;
        } else if manner == Manner::Patient || self.is_always_patient {
            let longer = |usual: Duration| usual.saturating_mul(PATIENCE);
            options.timeout = longer(options.timeout).max(LEAST_PATIENCE);
            options.call_timeout = longer(options.call_timeout).max(LEAST_PATIENCE);
            options.client.is_patient = true;
        }
        options
    }
}
