//! Runs the cases of `diff` on both servers, with as many control runs as each needs.

use super::comparison_log::ComparisonLog;
use super::exploration::Exploration;
use super::harness_error::HarnessError;
use crate::property::{Evaluator, Outcome, Reference, Run};
use crate::triage::{CaseResult, Origin};
use futures_util::future::try_join_all;
use mcp_lockstep_core::diff::AFTER_DIVERGENCE;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::generate;
use mcp_lockstep_core::links::Links;
use mcp_lockstep_core::profile::Trigger;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_core::unfinished::Unfinished;
use std::borrow::Cow;
use std::sync::Arc;

/// A case gets a second pair of runs if the first differ, and a third if the second shows noise.
const MOST_PAIRS: u32 = 3;

pub struct Comparer<'a> {
    pub origin: Origin,
    /// For the target.
    pub evaluator: Evaluator,
    pub reference: &'a Reference,
    pub log: &'a ComparisonLog,
    pub may_shrink: bool,
    /// Whether a tool that writes may be called in this run.
    pub may_write: bool,
    pub finished: &'a (dyn Fn(CaseResult) + Sync),
}

impl Comparer<'_> {
    pub async fn run(&self, script: Arc<Script>) -> Result<(), HarnessError> {
        self.run_to_the_end(script, None, Links::default()).await
    }

    /// Explores the reference's tools, and then sends the target the same script. Its handles name
    /// the steps that they came from, so the target gets its own.
    pub async fn explore(&self, exploration: Exploration<'_>) -> Result<(), HarnessError> {
        let opening = Script::default();
        let [_, run] = self.pair(&opening, 0);
        let (script, links, trace) = exploration.session(run.runner, &run.options).await?;
        self.run_to_the_end(Arc::new(script), Some(trace), links).await
    }

    /// In the tour, the steps after a divergence get a case of their own.
    async fn run_to_the_end(
        &self,
        script: Arc<Script>,
        mut explored: Option<Trace>,
        mut links: Links,
    ) -> Result<(), HarnessError> {
        let mut next = Some(script);
        while let Some(script) = next {
            let compared = self.compare(&script, explored.take(), std::mem::take(&mut links)).await;
            let (case, rest) = compared.map_err(|failure| (failure, Script::clone(&script)))?;
            (self.finished)(case);
            next = rest.map(Arc::new);
        }
        Ok(())
    }

    /// `explored` is the trace of a run on the reference that has been made already.
    async fn compare(
        &self,
        script: &Arc<Script>,
        explored: Option<Trace>,
        links: Links,
    ) -> Result<(CaseResult, Option<Script>), Failure> {
        let mut first = self.pair(script, 0);
        // An HTTP server may serve many cases, as long as none of them writes.
        let is_fresh = self.may_write || self.origin.is_replayed();
        first.iter_mut().for_each(|run| run.options.to_mut().fresh = is_fresh);
        let missing = &first[..2 - usize::from(explored.is_some())];
        let mut traces = try_join_all(missing.iter().map(Run::execute)).await?;
        traces.extend(explored);
        let mut comparison = self.reference.compare(&traces);
        for index in 1..MOST_PAIRS {
            let is_quiet = comparison.varied.is_empty() && comparison.intermittent.is_empty();
            if self.log.knows_all(&comparison) || (index > 1 && is_quiet) {
                break;
            }
            traces.extend(try_join_all(self.pair(script, index).iter().map(Run::execute)).await?);
            comparison = self.reference.compare(&traces);
        }
        // Where nothing varies, one run on each server is enough for each step of shrinking.
        let is_noisy = self.log.record(&mut comparison, script, &traces, &self.reference.facts);
        let property = Arc::new(self.reference.agreement(if is_noisy { 2 } else { 1 }));

        let steps_run = traces[..2].iter().map(|trace| trace.steps_run).min().unwrap_or_default();
        let done = comparison.diverged_at.map_or(steps_run, |step| steps_run.min(step + 1));
        let rest = (self.origin == Origin::Exploration).then(|| rest_of(script, done)).flatten();
        let carried_on = rest.iter().flat_map(|rest| &rest.steps);
        let carried_on = carried_on.filter(|step| script.steps[done..].contains(step)).count();
        comparison.excuse(AFTER_DIVERGENCE, (script.steps.len() - done).saturating_sub(carried_on));

        let verdicts = self.reference.verdicts(&comparison, &first[0].steps, &traces[0]);
        let unfinished = traces[..2].iter().find_map(|trace| Unfinished::of(script, trace));
        let judgement = &mut traces[0].judgement;
        (judgement.excuses, judgement.skips) = (comparison.excuses, comparison.notes);
        judgement.unverified.clear();
        judgement.held.clear();
        let case = CaseResult {
            origin: self.origin.clone(),
            script: script.clone(),
            property,
            outcome: Outcome::new(traces, verdicts),
            unfinished,
            client: self.evaluator.options.client,
            may_shrink: self.may_shrink,
            links,
        };
        Ok((case, rest))
    }

    fn pair<'r>(&'r self, script: &'r Script, index: u32) -> [Run<'r>; 2] {
        let Evaluator { runner, options, .. } = &self.evaluator;
        let steps = script.steps.iter().map(Cow::Borrowed).collect();
        self.reference.pair(Run { steps, runner, options: Cow::Borrowed(options) }, index)
    }
}

/// The steps from `done` on, behind a new opening. Those that are like the one at which the servers
/// parted are left out, since each would cost two more server starts to show the same again.
fn rest_of(script: &Script, done: usize) -> Option<Script> {
    let last = Trigger::of(script.steps.get(done.checked_sub(1)?)?);
    let mut kept = script.clone();
    kept.steps.truncate(done);
    kept.steps.extend(script.steps[done..].iter().filter(|it| Trigger::of(it) != last).cloned());
    generate::remainder(&kept, done, &[], false)?
        .rest
        .filter(|it| it.steps.len() < script.steps.len())
}
