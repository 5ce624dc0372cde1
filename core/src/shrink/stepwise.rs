//! Runs the passes one candidate at a time, for a caller that owns the test loop, as proptest does.
//!
//! The passes are async functions that ask an [`Oracle`]. Here the oracle hands each candidate to
//! the caller and suspends the passes until the caller has said whether it fails.

use super::{Oracle, OutOfBudget, Pass, Shrinker, TrackedStep, track};
use crate::script::Script;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mcp_lockstep_spec::Revision;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::Poll;

/// A shrink that is suspended between candidates.
pub struct Stepwise {
    /// None once the passes have reached their fixed point.
    passes: Option<BoxFuture<'static, ()>>,
    candidates: Receiver<Vec<TrackedStep>>,
    verdicts: Sender<bool>,
}

/// The oracle that asks the owner of a [`Stepwise`].
struct Caller {
    candidates: Sender<Vec<TrackedStep>>,
    verdicts: Receiver<bool>,
}

impl Stepwise {
    /// `preferred` is the handshake revision that counts as simplest.
    pub fn new(failing: &Arc<Script>, preferred: Revision) -> Self {
        let (candidate_sender, candidates) = channel();
        let (verdicts, verdict_receiver) = channel();
        let caller = Caller { candidates: candidate_sender, verdicts: verdict_receiver };
        let mut shrinker = Shrinker::new(track(failing, None), preferred, caller);
        // This oracle has no budget to run out of.
        let passes = async move { _ = shrinker.run_to_fixed_point(&Pass::ALL).await };
        Self { passes: Some(passes.boxed()), candidates, verdicts }
    }

    /// The next steps to test, or none when shrinking is over. [`Self::report`] has to be called
    /// before the next call.
    pub fn next_candidate(&mut self) -> Option<Vec<TrackedStep>> {
        if self.passes.as_mut()?.now_or_never().is_some() {
            self.passes = None;
        }
        self.candidates.try_recv().ok()
    }

    /// Says whether the last candidate failed.
    pub fn report(&mut self, failed: bool) {
        // Nobody listens once the passes have ended.
        self.verdicts.send(failed).ok();
    }
}

impl Oracle for Caller {
    async fn fails(&mut self, steps: &[TrackedStep]) -> Result<bool, OutOfBudget> {
        self.candidates.send(steps.to_vec()).map_err(|_| OutOfBudget)?;
        let verdicts = &mut self.verdicts;
        // No waker is needed, since `next_candidate` polls again.
        let verdict = std::future::poll_fn(move |_| match verdicts.try_recv() {
            Ok(failed) => Poll::Ready(failed),
            Err(_) => Poll::Pending,
        });
        Ok(verdict.await)
    }
}
