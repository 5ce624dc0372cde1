//! Runs a case in each revision, and gathers the facts and timings that they show.

use super::{Obstacle, questions};
use crate::runner::{Client, RunOptions, Runner};
use crate::settings::{Limits, Settings};
use crate::target::FIXTURE_HOLE;
use futures_util::future::try_join_all;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Ending, Event, Facts};
use mcp_lockstep_spec::{Revision, Transport};
use std::sync::Arc;
use std::time::Duration;

/// For the first case, when nothing is known of the server's speed.
const FIRST_TIMEOUT: Duration = Duration::from_secs(10);
/// A calibrated time-out is this many times the slowest answer, within the bounds below.
const MARGIN: u32 = 10;
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
/// How much longer than other requests a call may take.
const CALL_MARGIN: u32 = 3;
/// Interpreters need this long to start, however short `--timeout` is.
const SHORTEST_STARTUP: Duration = Duration::from_secs(5);

pub struct Survey<'a> {
    pub runner: Runner,
    pub cases: Vec<(Revision, Script, Trace)>,
    settings: &'a Settings,
    client: &'a Profile,
    facts: Facts,
}

impl<'a> Survey<'a> {
    /// Asks in the newest revision of each era, and in the older ones that matter.
    pub async fn take(
        runner: &Runner,
        settings: &'a Settings,
        client: &'a Profile,
        matters: impl Fn(Revision) -> bool,
    ) -> Result<Self, Failure> {
        let mut survey = Self::new(runner.clone(), settings, client);
        // Alone, to time the server: the other cases then wait briefly if they are ignored.
        survey.ask_first().await?;
        if survey.may_be_sse() {
            let mut over_sse = Self::new(runner.over_sse(), settings, client);
            // An error will do: such a server may refuse every revision but the oldest.
            let replied = |trace: &Trace| trace.answer(0).reply.is_some();
            if over_sse.ask_first().await.is_ok() && over_sse.traces().any(replied) {
                survey = over_sse;
            }
        }
        let speaks_latest = survey.facts.serves(Revision::LATEST_LEGACY);
        let rest = Revision::ALL.into_iter().filter(|&revision| match revision {
            Revision::LATEST_LEGACY => false,
            Revision::MODERN => survey.runner.transport() != Transport::Sse,
            older => matters(older) || !speaks_latest,
        });
        let rest: Vec<_> = rest.collect();
        let options = survey.options();
        let outcome = survey.ask(&rest, &options).await;
        match outcome {
            Err(failure) if !survey.went_wrong() => Err(failure),
            _ => Ok(survey),
        }
    }

    fn new(runner: Runner, settings: &'a Settings, client: &'a Profile) -> Self {
        let given = &settings.credentials;
        let is_plain = |url: &str| !url.contains(['?', '@']);
        let anonymous = settings.target.url().is_some_and(is_plain)
            && !runner.is_remote()
            && given.token.is_none()
            && given.headers.is_empty();
        let facts = Facts { remote: runner.is_remote(), anonymous, ..Facts::default() };
        Self { runner, cases: Vec::new(), settings, client, facts }
    }

    /// What has been learned so far, with time-outs to match.
    pub fn options(&self) -> RunOptions {
        let slowest = self.traces().map(|trace| trace.slowest_answer).max();
        let calibrated =
            (slowest.unwrap_or_default() * MARGIN).clamp(SHORTEST_TIMEOUT, LONGEST_TIMEOUT);
        let (given, limit) = (self.settings.timeout, self.settings.limits.startup);
        // `--timeout` also bounds the wait for a server that has yet to speak.
        let startup = match given {
            Some(timeout) if self.facts.offers.is_empty() && limit == Limits::default().startup => {
                limit.min(timeout.max(SHORTEST_STARTUP))
            }
            _ => limit,
        };
        let call_timeout = given.unwrap_or(calibrated * CALL_MARGIN);
        RunOptions {
            facts: Arc::new(self.facts.clone()),
            timeout: given.unwrap_or(calibrated),
            call_timeout,
            hang_timeout: self.settings.limits.hang.max(call_timeout),
            startup,
            fresh: false,
            hears_refusals: false,
            reads_fixture: false,
            client: Client { pace: self.pace(), ..Client::default() },
        }
    }

    /// On HTTP all cases share `--rate`. On stdio each has a process, and so a rate, of its own.
    fn pace(&self) -> Duration {
        let rate = self.settings.rate.filter(|_| self.runner.transport() == Transport::Stdio);
        rate.and_then(|rate| Duration::from_secs(1).checked_div(rate)).unwrap_or_default()
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        let traces: Vec<_> = self.traces().collect();
        let closed = self.facts.offers.is_empty();
        closed.then(|| Obstacle::in_the_way(&traces, &self.settings.credentials))
    }

    /// The cases so far account for a server that cannot be reached, and have to be reported.
    fn went_wrong(&self) -> bool {
        let mut events = self.traces().flat_map(|trace| &trace.events);
        self.facts.offers.is_empty()
            || events.any(|it| matches!(it, Event::StreamEnd { ending: Ending::Broken(_), .. }))
    }

    fn traces(&self) -> impl Iterator<Item = &Trace> {
        self.cases.iter().map(|(_, _, trace)| trace)
    }

    /// These are the statuses after which the specification has a client try the old transport.
    fn may_be_sse(&self) -> bool {
        let mut events = self.traces().flat_map(|trace| &trace.events);
        let first_head = events.find(|event| matches!(event, Event::Head { .. }));
        matches!(first_head, Some(Event::Head { status: 400 | 404 | 405, .. }))
    }

    async fn ask_first(&mut self) -> Result<(), Failure> {
        let options = RunOptions {
            timeout: self.settings.timeout.unwrap_or(FIRST_TIMEOUT),
            ..self.options()
        };
        self.ask(&[Revision::LATEST_LEGACY], &options).await
    }

    async fn ask(&mut self, revisions: &[Revision], options: &RunOptions) -> Result<(), Failure> {
        let runs = revisions.iter().map(|it| self.cases_in(*it, options));
        for case in try_join_all(runs).await?.into_iter().flatten() {
            let (_, _, trace) = &case;
            self.facts.learn(trace.transport, &trace.events);
            // Each process has a copy of its own, and lists the files in that.
            if let Some(copy) = &trace.fixture {
                self.facts.replace_in_uris(copy, FIXTURE_HOLE);
            }
            self.cases.push(case);
        }
        Ok(())
    }

    /// One case, and another for the remaining lists whenever a list ends the server. A
    /// list that is refused is asked for again more slowly.
    async fn cases_in(
        &self,
        revision: Revision,
        options: &RunOptions,
    ) -> Result<Vec<(Revision, Script, Trace)>, Failure> {
        let mut cases = Vec::new();
        let (mut lists, mut options) = (self.lists_worth_asking(), options.clone());
        loop {
            let (script, opening) = questions::script(self.client, revision, &lists);
            let trace = match self.runner.run(&script, &options).await {
                Err(_) if !cases.is_empty() => break,
                outcome => outcome?,
            };
            let opened = trace.answer(0).reply.unwrap_or_default();
            let was_refused = |list: &&str| {
                questions::is_declared(list, &opened["result"]["capabilities"])
                    && trace.judgement.service.get(*list).is_some_and(|it| it.refusal.is_some())
            };
            if lists.iter().any(was_refused)
                && let Some(pace) = Client::pace_below(options.client.pace)
            {
                options.client.pace = pace;
                continue;
            }
            let asked = trace.steps_run.saturating_sub(opening).min(lists.len());
            lists.drain(..asked);
            lists.retain(|list| questions::is_declared(list, &opened["result"]["capabilities"]));
            cases.push((revision, script, trace));
            if asked == 0 || lists.is_empty() {
                break;
            }
        }
        Ok(cases)
    }

    /// All of them, unless the server has shown that it dies or hangs on a request for one.
    fn lists_worth_asking(&self) -> Vec<&'static str> {
        let mut events = self.traces().flat_map(|trace| &trace.events);
        let is_frail = events.any(|it| matches!(it, Event::Deadline { .. } | Event::Exit { .. }));
        let mut lists = questions::LISTS.to_vec();
        if let Some(offer) = self.facts.offers.values().next().filter(|_| is_frail) {
            lists.retain(|list| questions::is_declared(list, &offer.capabilities));
        }
        lists
    }
}
