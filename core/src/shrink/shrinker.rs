//! The best script so far, and the test that a candidate has to pass to replace it.

use super::constraints::{self, ToolCalls};
use super::tracked_step::TrackedStep;
use super::{complexity, dependencies};
use mcp_lockstep_spec::Revision;
use std::collections::HashSet;

/// The oracle has run out of time or runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfBudget;

/// Decides whether a candidate still shows the failure.
pub trait Oracle: Send {
    /// Whether these steps still fail. If they do, they become the best so far.
    fn fails(
        &mut self,
        steps: &[TrackedStep],
    ) -> impl Future<Output = Result<bool, OutOfBudget>> + Send;
}

pub struct Shrinker<O> {
    pub oracle: O,
    pub(super) best: Vec<TrackedStep>,
    original_calls: ToolCalls,
    /// The handshake revision that counts as simplest.
    pub(super) preferred: Revision,
    /// Digests of the candidates that did not fail.
    passed: HashSet<u64>,
}

impl<O: Oracle> Shrinker<O> {
    /// `failing` is assumed to fail, without asking the oracle.
    pub fn new(failing: Vec<TrackedStep>, preferred: Revision, oracle: O) -> Self {
        Self {
            oracle,
            original_calls: ToolCalls::of(&failing),
            best: failing,
            preferred,
            passed: HashSet::new(),
        }
    }

    pub fn best(&self) -> &[TrackedStep] {
        &self.best
    }

    /// Starts again from `failing`, and forgets which candidates passed.
    pub fn restart(&mut self, failing: Vec<TrackedStep>) {
        self.best = failing;
        self.passed.clear();
    }

    /// Runs the candidate if it is simpler and allowed. Returns whether it became the best.
    pub(super) async fn attempt(
        &mut self,
        candidate: Vec<TrackedStep>,
    ) -> Result<bool, OutOfBudget> {
        let candidate = dependencies::normalize(candidate);
        let worth_a_run = !candidate.is_empty()
            && complexity::is_simpler(&candidate, &self.best, self.preferred)
            && (constraints::keeps_handshake(&candidate)
                || !constraints::keeps_handshake(&self.best))
            && self.original_calls.covers(&candidate);
        if !worth_a_run {
            return Ok(false);
        }
        let digest = complexity::digest(&candidate);
        if self.passed.contains(&digest) {
            return Ok(false);
        }
        let fails = self.oracle.fails(&candidate).await?;
        if fails {
            self.best = candidate;
        } else {
            self.passed.insert(digest);
        }
        Ok(fails)
    }
}
