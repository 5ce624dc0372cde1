//! One session that explores the server's tools, and the experiments that are made from it.

use super::harness_error::HarnessError;
use crate::property::{Evaluator, KeepsContract, Outcome, Property, Rigour, Run, ToolBehaviour};
use crate::runner::{Guide, RunOptions, Runner};
use crate::triage::{CaseResult, Origin};
use mcp_lockstep_core::generate::{Explorer, Goal};
use mcp_lockstep_core::links::Links;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_core::tools::call::Call;
use mcp_lockstep_core::tools::comparison::{Contract, called_tool};
use mcp_lockstep_core::tools::experiments::{self, Twin};
use mcp_lockstep_core::tools::rules_on_state;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_core::unfinished::Unfinished;
use mcp_lockstep_model::Excuse;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const SHARED_STORE: Excuse = Excuse {
    key: "shared-store",
    reason: "What one session wrote showed in another, so runs cannot be compared. Give each \
             process a store of its own: with --sandbox, or with a path under {fixture}.",
};
/// How many tools one exploration calls twice at once. Each costs three or more server starts.
const CONCURRENT_TOOLS: usize = 5;

pub struct Exploration<'a> {
    pub origin: Origin,
    pub evaluator: Evaluator,
    pub profile: &'a Profile,
    pub seed: u64,
    pub index: u64,
    pub goal: Goal,
    /// Set for the rest of the run once two sessions are seen to share their state.
    pub shares_store: &'a AtomicBool,
}

impl Exploration<'_> {
    /// Hands over each case as it ends: first the session, and then its experiments.
    pub async fn run(&self, finished: &(dyn Fn(CaseResult) + Sync)) -> Result<(), HarnessError> {
        let (runner, facts) = (&self.evaluator.runner, &self.evaluator.options.facts);
        let evaluator = self.evaluator.with(|options| options.fresh = true);
        let (session, links, mut trace) = self.session(runner, &evaluator.options).await?;

        let calls = Call::all_in(&trace, facts);
        let reads = experiments::reads_alone(&session, &calls, trace.fixture.as_deref());
        if let Some(reads) = reads.filter(|_| !self.shares_store.load(Ordering::Relaxed)) {
            let outcome = evaluate(&evaluator, &reads).await?;
            let is_shared = experiments::shows_markers(&Call::all_in(outcome.trace(), facts));
            self.shares_store.fetch_or(is_shared, Ordering::Relaxed);
        }
        let owns_state = !self.shares_store.load(Ordering::Relaxed);
        if !owns_state {
            rules_on_state().for_each(|rule| trace.judgement.leave_unverified(rule, SHARED_STORE));
        }
        // What follows a crash or a hang was never sent, and the same would end each experiment.
        let is_whole = trace.judgement.violations.iter().all(|it| !it.is_death() && !it.timed_out);
        let planned =
            if owns_state && is_whole { self.experiments(&session, &calls) } else { Vec::new() };
        finished(self.judge_session(session, trace, owns_state, links));
        for (contract, script) in planned {
            self.experiment(contract, script, finished).await?;
        }
        Ok(())
    }

    /// Lets the explorer lead one session. Gives its script, what it taught, and its trace.
    pub async fn session(
        &self,
        runner: &Runner,
        options: &RunOptions,
    ) -> Result<(Script, Links, Trace), HarnessError> {
        let mut guide = ExplorerGuide { exploration: self, explorer: None };
        let trace = runner.run_guided(&mut guide, options).await;
        let (session, links) = guide.explorer.map(Explorer::finish).unwrap_or_default();
        let trace = trace.map_err(|failure| (failure, session.clone()))?;
        Ok((session, links, trace))
    }

    fn judge_session(
        &self,
        session: Script,
        trace: Trace,
        owns_state: bool,
        links: Links,
    ) -> CaseResult {
        let property = Arc::new(ToolBehaviour::new(owns_state));
        let Evaluator { runner, options, .. } = &self.evaluator;
        let steps = session.steps.iter().map(Cow::Borrowed).collect();
        let traces = vec![trace];
        let verdicts =
            property.judge(&[Run { steps, runner, options: Cow::Borrowed(options) }], &traces);
        CaseResult { links, ..self.case(session, property, Outcome::new(traces, verdicts)) }
    }

    fn experiments(&self, session: &Script, calls: &[Call<'_>]) -> Vec<(Contract, Script)> {
        let facts = &self.evaluator.options.facts;
        let reading = experiments::read_only(session, facts).into_iter();
        let mut planned = Vec::from_iter(reading.map(|script| (Contract::ReadOnly, script)));
        planned.push((Contract::Idempotent, experiments::idempotent(session, facts)));
        // A call whose reply shows stored text, as taking a job does, has the most to go wrong.
        let mut by_tool = BTreeMap::new();
        for call in calls.iter().rev().filter(|call| call.worked && !call.is_reader()) {
            let chosen = by_tool.entry(call.name()).or_insert(call);
            if call.markers_recalled().count().min(1) >= chosen.markers_recalled().count().min(1) {
                *chosen = call;
            }
        }
        // Each session starts at another tool, so that all get their turn.
        let most = if self.goal == Goal::ReachEachTool { 2 } else { CONCURRENT_TOOLS };
        let skipped = (self.index as usize / 2 * most) % by_tool.len().max(1);
        let mut writes = Vec::from_iter(by_tool.values().cycle().skip(skipped).take(by_tool.len()));
        // A call that takes no arguments and gives stored text hands something out, so it
        // never waits for its turn.
        let hands_out = |call: &Call<'_>| {
            call.argument_values().is_empty() && call.markers_recalled().next().is_some()
        };
        let later = writes.split_off(most.min(writes.len()));
        writes.extend(later.into_iter().filter(|call| hands_out(call)).take(most));
        let twin = if self.index % 6 == 2 { Twin::Equal } else { Twin::Renamed };
        let at_once = writes
            .into_iter()
            .filter_map(|write| experiments::concurrent_writes(session, write, calls, twin));
        planned.extend(at_once.map(|script| (Contract::ConcurrentWrites, script)));
        planned
    }

    /// If the contract breaks with several tools in question, tries each half of them, so that each
    /// tool at fault gets a finding of its own.
    async fn experiment(
        &self,
        contract: Contract,
        script: Script,
        finished: &(dyn Fn(CaseResult) + Sync),
    ) -> Result<(), HarnessError> {
        let facts = &self.evaluator.options.facts;
        let with = |rigour| Evaluator {
            property: Arc::new(KeepsContract { contract, rigour }),
            ..self.evaluator.clone()
        };
        let breaks = |outcome: &Outcome| {
            outcome.violations.iter().any(|it| it.rule.id == contract.rule().id)
        };
        let is_open = |outcome: &Outcome| {
            outcome.trace().judgement.unverified.contains_key(contract.rule().id)
        };
        let mut pending = vec![script];
        while let Some(script) = pending.pop() {
            let steps = Vec::from_iter(&script.steps);
            let subjects = contract.subjects(&steps, facts).into_iter();
            let tools = subjects
                .filter_map(|index| Some(called_tool(steps[index], facts)?.name.to_owned()));
            let tools = Vec::from_iter(tools.collect::<BTreeSet<_>>());
            if tools.is_empty() || !steps.iter().any(|step| step.observe || !step.wait) {
                continue;
            }
            let mut outcome = evaluate(&with(Rigour::Quick), &script).await?;
            // Random ids alone keep one run of each order from deciding.
            if breaks(&outcome) || (contract == Contract::ConcurrentWrites && is_open(&outcome)) {
                outcome = evaluate(&with(Rigour::Controlled), &script).await?;
            }
            if contract == Contract::Idempotent && is_open(&outcome) {
                pending.extend(experiments::amounts_alone(&script, facts));
            }
            if breaks(&outcome) && tools.len() > 1 {
                let halves = tools.chunks(tools.len().div_ceil(2));
                pending.extend(
                    halves.map(|half| experiments::restricted(&script, contract, half, facts)),
                );
            } else {
                finished(self.case(script, with(Rigour::Controlled).property, outcome));
            }
        }
        Ok(())
    }

    fn case(&self, script: Script, property: Arc<dyn Property>, outcome: Outcome) -> CaseResult {
        CaseResult {
            origin: self.origin.clone(),
            unfinished: Unfinished::of(&script, outcome.trace()),
            script: Arc::new(script),
            property,
            outcome,
            client: self.evaluator.options.client,
            may_shrink: true,
            links: Links::default(),
        }
    }
}

async fn evaluate(evaluator: &Evaluator, script: &Script) -> Result<Outcome, HarnessError> {
    let outcome = evaluator.evaluate(&Vec::from_iter(&script.steps)).await;
    outcome.map_err(|failure| Box::new((failure, script.clone())))
}

struct ExplorerGuide<'a> {
    exploration: &'a Exploration<'a>,
    explorer: Option<Explorer<'a>>,
}

impl Guide for ExplorerGuide<'_> {
    fn begin(&mut self) -> Vec<Step> {
        let Exploration { profile, seed, index, goal, .. } = *self.exploration;
        self.explorer = Explorer::new(profile, seed, index, goal);
        self.explorer.as_ref().map(|it| it.steps().to_vec()).unwrap_or_default()
    }

    fn next_step(&mut self) -> Option<Step> {
        self.explorer.as_mut()?.next_step()
    }

    fn learn(&mut self, reply: &Value, was_slow: bool, fixture: Option<&str>) {
        if let Some(explorer) = &mut self.explorer {
            explorer.learn(reply, was_slow, fixture);
        }
    }
}
