//! Confirms a failure on a live server, and shrinks it.

use crate::failure::Failure;
use crate::runner::{RunOptions, Runner};
use crate::script::Script;
use crate::trace::Trace;
use mcp_lockstep_model::Violation;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// The failure to keep.
#[derive(Clone, Debug)]
pub enum Goal {
    Violation(Violation),
    /// The `expect` of this step goes unmet.
    Unmet(usize),
}

#[derive(Clone, Debug)]
pub struct Budget {
    /// Runs of candidates, confirmation included.
    pub runs: usize,
    pub time: Duration,
    /// How many runs from scratch the result gets.
    pub confirmations: u32,
    pub stop: CancellationToken,
}

#[derive(Clone, Debug)]
pub struct Reduced {
    /// The original, if nothing smaller failed.
    pub script: Script,
    /// A run of `script` that failed, and the goal as that run shows it.
    pub trace: Trace,
    pub goal: Goal,
    /// Failed this many times of this many, from scratch.
    pub reproduced: (u32, u32),
    /// The failure rested on a deadline, and the answer came when we waited longer.
    pub only_slow: bool,
    /// No pass could simplify it further within the budget.
    pub minimal: bool,
}

/// `trace` is a run of `script` that shows `goal`.
pub async fn reduce(
    _runner: &Runner,
    _options: &RunOptions,
    _script: &Script,
    _trace: &Trace,
    _goal: &Goal,
    _budget: &Budget,
) -> Result<Reduced, Failure> {
    todo!()
}
