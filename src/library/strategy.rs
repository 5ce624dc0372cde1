//! The proptest strategy for scripts. It shrinks with the same passes as the `shrink` command.

use super::{Checker, Error, Script};
use mcp_lockstep_core::generate;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::{self, Action};
use mcp_lockstep_core::shrink::{self, Stepwise};
use proptest::arbitrary::any;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use std::cell::Cell;
use std::sync::Arc;

impl Script {
    /// A proptest strategy for scripts that assume nothing of the server, and call no tool.
    /// [`Checker::scripts`] makes them for one server.
    pub fn strategy() -> impl Strategy<Value = Self> {
        ScriptStrategy(Profile::generic())
    }
}

impl Checker {
    /// A proptest strategy for scripts that use what this server offers. They call only the tools
    /// that the checker allows.
    pub async fn scripts(&self) -> Result<impl Strategy<Value = Script> + use<>, Error> {
        let probed = self.probe().await?;
        probed.runner.shutdown().await;
        Ok(ScriptStrategy(probed.profile))
    }
}

/// Generates scripts for the server with this profile.
#[derive(Debug)]
struct ScriptStrategy(Profile);

/// proptest calls `simplify` after the current value failed, and `complicate` after it passed.
/// Either way, the passes learn the outcome and propose the next candidate.
struct ScriptTree {
    /// The simplest script that has failed, or the generated one before any has run.
    best: Arc<script::Script>,
    /// The script under test, while it is not `best`.
    candidate: Option<script::Script>,
    /// Whether `current` has been called since `candidate` was proposed.
    was_read: Cell<bool>,
    /// None once proptest has stopped testing candidates.
    passes: Option<Stepwise>,
}

impl Strategy for ScriptStrategy {
    type Tree = ScriptTree;
    type Value = Script;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let seed = any::<u64>().new_tree(runner)?.current();
        let best = Arc::new(generate::case(seed, 0, &self.0));
        let passes = Stepwise::new(&best, shrink::preferred_revision(&self.0.facts));
        Ok(ScriptTree { best, candidate: None, was_read: Cell::new(false), passes: Some(passes) })
    }
}

impl ValueTree for ScriptTree {
    type Value = Script;

    fn current(&self) -> Script {
        self.was_read.set(true);
        Script::generated(self.candidate.as_ref().unwrap_or(&self.best).clone())
    }

    fn simplify(&mut self) -> bool {
        if let Some((failed, passes)) = self.candidate.take().zip(self.passes.as_mut()) {
            self.best = Arc::new(failed);
            passes.report(true);
        }
        self.candidate = self.next_candidate();
        self.candidate.is_some()
    }

    fn complicate(&mut self) -> bool {
        if self.candidate.is_none() {
            return false;
        }
        match &mut self.passes {
            Some(passes) if self.was_read.get() => passes.report(false),
            // At `max_shrink_iters`, proptest calls this in a loop to get back to the last failure.
            // Going through all the remaining candidates could take minutes on a long script.
            _ => self.passes = None,
        }
        self.candidate = self.next_candidate();
        // Going back to `best` is a change too. If we denied it, a tuple of strategies would stop
        // here, and leave its later fields unshrunk.
        true
    }
}

impl ScriptTree {
    fn next_candidate(&mut self) -> Option<script::Script> {
        self.was_read.set(false);
        let passes = self.passes.as_mut()?;
        loop {
            let steps = passes.next_candidate()?;
            // A replay that sends no message does not pass, which a test would take for its failure.
            if steps.iter().any(|step| matches!(step.action, Action::Send(_) | Action::Raw(_))) {
                return Some(shrink::script(&self.best.header, &steps));
            }
            passes.report(false);
        }
    }
}
