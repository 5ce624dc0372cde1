//! Runs one assignment, on a task of its own beside the event loop.

use super::comparison::Comparer;
use super::comparison_log::ComparisonLog;
use super::exploration::Exploration;
use super::harness_error::HarnessError;
use super::job::Mode;
use super::schedule::{self, Assignment, Recipe};
use crate::property::{Conformance, for_script};
use crate::runner::Client;
use crate::triage::{CaseResult, Origin, Triage};
use mcp_lockstep_core::generate::{self, Goal};
use mcp_lockstep_core::links::Links;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::tools::listing::Listing;
use mcp_lockstep_core::unfinished::Unfinished;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// A script may end with the very step that kills the server, just after its answer.
const TIME_TO_DIE: Duration = Duration::from_millis(150);

#[derive(Clone)]
pub struct Worker {
    pub mode: Mode,
    pub triage: Arc<Triage>,
    /// See [`Exploration::shares_store`].
    pub shares_store: Arc<AtomicBool>,
    pub comparisons: Arc<ComparisonLog>,
}

impl Worker {
    /// Hands each case to `finished` as it ends. Only an exploration has more than one.
    pub async fn run(
        &self,
        assignment: Assignment,
        profile: &Profile,
        finished: &(dyn Fn(CaseResult) + Sync),
    ) -> Result<(), HarnessError> {
        let Assignment { origin, recipe, trace, pace } = assignment;
        let is_replayed = origin.is_replayed();
        let client = Client {
            is_patient: is_replayed || origin == Origin::SlowCalls,
            stops_at_hang: is_replayed || origin.is_tour(),
            pace: pace.max(self.triage.evaluator.options.client.pace),
            pause_before_closing: if is_replayed { TIME_TO_DIE } else { Duration::ZERO },
            may_abridge: true,
            ..Client::default()
        };
        let mut evaluator = self.triage.evaluator.with(|options| options.client = client);
        let writes =
            |name: &String| Listing::find(&profile.facts, name).is_some_and(|it| !it.is_reader());
        let comparer = |reference, may_shrink| Comparer {
            origin: origin.clone(),
            evaluator: evaluator.clone(),
            reference,
            log: &self.comparisons,
            may_shrink,
            may_write: !profile.setup.is_empty() || profile.callable.iter().any(writes),
            finished,
        };
        let against = self.triage.against.as_ref();
        let explore = async |seed, index, goal| {
            let (origin, shares_store) = (origin.clone(), &*self.shares_store);
            let evaluator = evaluator.with(|options| options.client.may_abridge = false);
            let exploration =
                Exploration { origin, evaluator, profile, seed, index, goal, shares_store };
            match against {
                Some(reference) => comparer(reference, true).explore(exploration).await,
                None => exploration.run(finished).await,
            }
        };
        let script = match recipe {
            Recipe::Ready(script) => script,
            Recipe::Kept(sequence) => {
                let script = sequence.script().map_err(|failure| (failure, Script::default()))?;
                Arc::new(generate::permitted(&script, profile))
            }
            Recipe::ReachEachTool => return explore(0, 0, Goal::ReachEachTool).await,
            Recipe::Drawn { seed, index } => match Goal::of_case(index, profile) {
                Some(goal) => return explore(seed, index, goal).await,
                None => Arc::new(match against.map(|it| it.runner.transport()) {
                    Some(other) => {
                        let is_same = other == evaluator.runner.transport();
                        generate::paired::case(seed, index, profile, is_same)
                    }
                    None => generate::case(seed, index, profile),
                }),
            },
        };
        let may_vary = origin.file().is_none()
            || (self.mode != Mode::Replay && schedule::obeys(&script, profile));
        let reference =
            if self.mode == Mode::Replay { self.triage.reference_for(&script) } else { against };
        if let Some(reference) = reference {
            return comparer(reference, may_vary).run(script).await;
        }
        evaluator.property = for_script(&script.header);
        let outcome = match trace {
            Some(trace) => Conformance::outcome(trace),
            None => {
                let outcome = evaluator.evaluate(&Vec::from_iter(&script.steps)).await;
                outcome.map_err(|failure| (failure, Script::clone(&script)))?
            }
        };
        let trace = outcome.trace();
        let may_shrink = may_vary && (origin.file().is_none() || trace.unmet.is_empty());
        let unfinished = Unfinished::of(&script, trace);
        let (property, links) = (evaluator.property, Links::default());
        finished(CaseResult {
            origin,
            script,
            property,
            outcome,
            unfinished,
            client,
            may_shrink,
            links,
        });
        Ok(())
    }
}
