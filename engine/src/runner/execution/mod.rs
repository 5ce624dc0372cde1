//! Runs a script's steps over a link.

mod expectations;
mod polling;
mod resumption;
mod retries;

use super::answers::{self, Answers};
use super::follow_up::{FollowUp, FreshIds, Next};
use super::guide::Guide;
use super::holes::HoleFiller;
use super::link::{Cause, Link, Outgoing};
use super::observer::Observer;
use crate::target::files_in;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Step};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Event, Exchange, Limit, Message};
use mcp_lockstep_spec::Transport;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// A guide is told of a call that takes longer than this.
const TOO_SLOW_TO_EXPLORE: Duration = Duration::from_secs(2);

pub struct Execution<'a, L> {
    steps: &'a [&'a Step],
    observer: Observer<'a>,
    link: L,
    answers: Answers,
    labels: HashMap<String, Exchange>,
    /// The last exchange of each step that was begun.
    exchanges: Vec<Option<Exchange>>,
    fresh_ids: Option<FreshIds>,
    last_refusals: HashMap<&'static str, usize>,
    /// While this is set, a request that belongs to a task is not answered.
    holds_task_requests: bool,
}

impl<'a, L: Link> Execution<'a, L> {
    pub fn new(steps: &'a [&'a Step], observer: Observer<'a>, link: L) -> Self {
        Self {
            steps,
            last_refusals: expectations::last_refusals(steps),
            answers: Answers { fixture: observer.server.fixture(), ..Answers::default() },
            observer,
            link,
            labels: HashMap::new(),
            exchanges: Vec::with_capacity(steps.len()),
            fresh_ids: None,
            holds_task_requests: false,
        }
    }

    /// After the script's own steps, runs those that `guide` chooses.
    pub async fn run(mut self, guide: Option<&mut (dyn Guide + '_)>) -> Result<Trace, Failure> {
        for step in self.steps {
            if !self.run_step(step).await? {
                break;
            }
        }
        if let Some(guide) = guide {
            self.follow_guide(guide).await?;
        }
        self.answer_requests().await?;
        self.wait_for_room(0).await?;
        self.link.finish(&mut self.observer).await?;
        self.observer.server.is_suspect |=
            self.observer.is_over() || self.observer.monitor().is_turning_away();
        Ok(self.into_trace())
    }

    /// False if the case ended before the step could be sent.
    async fn run_step(&mut self, step: &Step) -> Result<bool, Failure> {
        let index = self.exchanges.len();
        self.pause_before(index, step).await?;
        if self.observer.is_over() {
            return Ok(false);
        }
        let exchange = self.perform(index, step).await?;
        if exchange.is_none() && step.message().is_some() && self.observer.is_over() {
            // The case ended while this step was waiting for its turn.
            return Ok(false);
        }
        if let Some(read) = exchange.filter(|_| step.label.is_some() || step.has_expectation()) {
            self.observer.log.keep_whole(read);
        }
        self.exchanges.push(exchange);
        self.labels.extend(step.label.clone().zip(exchange));
        Ok(true)
    }

    async fn follow_guide(&mut self, guide: &mut (dyn Guide + '_)) -> Result<(), Failure> {
        while !self.observer.is_over()
            && let Some(step) = guide.next_step()
        {
            let began = Instant::now();
            if self.run_step(&step).await? {
                let exchange = self.exchanges.last().copied().flatten();
                let reply = exchange.and_then(|it| self.observer.log.answer(it).reply);
                let was_slow =
                    began.elapsed() > TOO_SLOW_TO_EXPLORE + self.observer.options.client.pace;
                guide.learn(&reply.unwrap_or_default(), was_slow, self.answers.fixture.as_deref());
            }
        }
        Ok(())
    }

    async fn pause_before(&mut self, index: usize, step: &Step) -> Result<(), Failure> {
        let (client, Some(previous)) = (self.observer.options.client, index.checked_sub(1)) else {
            return Ok(());
        };
        let mut pause = client.pace;
        if index + 1 == self.steps.len() {
            pause = pause.max(client.pause_before_last);
        }
        if step.observe && self.steps.get(previous).is_some_and(|it| !it.observe) {
            pause = pause.max(client.pause_before_observing);
        }
        self.pause(pause).await
    }

    /// Unless the pause is zero, waits for every answer and then that long.
    async fn pause(&mut self, pause: Duration) -> Result<(), Failure> {
        if !pause.is_zero() {
            self.wait_for_room(0).await?;
            self.observer.listen_until(&mut self.link, Instant::now() + pause, |_| false).await?;
        }
        Ok(())
    }

    async fn perform(&mut self, index: usize, step: &Step) -> Result<Option<Exchange>, Failure> {
        if let Action::Close(label) = &step.action {
            if let Some(&exchange) = self.labels.get(label.as_str()) {
                self.link.close_stream(&mut self.observer, exchange).await?;
            }
            return Ok(None);
        }
        if !self.labels.is_empty() {
            for label in step.needs() {
                if let Some(&exchange) = self.labels.get(label) {
                    self.wait(exchange, true).await?;
                }
            }
        }
        for (method, template) in &step.answers {
            let result = self.filler().value(template);
            self.answers.scripted.extend(result.map(|result| (method.clone(), result)));
        }
        let waits = step.wait || !self.observer.options.client.pace.is_zero();
        match (&step.action, self.outgoing(index, step)) {
            (Action::Await(label), _) => {
                let awaited = self.labels.get(label.as_str()).copied();
                if let Some(exchange) = awaited {
                    self.wait_for_expected(step, exchange).await?;
                }
                Ok(awaited)
            }
            (Action::CloseInput, _) => {
                self.link.close_input(&mut self.observer).await.map(|()| None)
            }
            (_, None) => Ok(None),
            (_, Some(outgoing)) if step.until => self.repeat(step, outgoing).await,
            (_, Some(outgoing)) if step.poll => self.poll(step, outgoing).await,
            (_, Some(outgoing))
                if waits && self.observer.options.client.pause_before_repeating.is_some() =>
            {
                self.ask_twice(step, outgoing).await
            }
            (_, Some(outgoing)) if step.follow || waits => self.ask_or_follow(step, outgoing).await,
            (_, Some(outgoing)) => self.send(&outgoing).await,
        }
    }

    fn filler(&self) -> HoleFiller<'_> {
        HoleFiller {
            log: &self.observer.log,
            labels: &self.labels,
            fixture: self.answers.fixture.as_deref(),
        }
    }

    fn is_stdio(&self) -> bool {
        self.observer.log.transport == Transport::Stdio
    }

    fn outgoing<'s>(&self, index: usize, step: &'s Step) -> Option<Outgoing<'s>> {
        let filler = self.filler();
        let message = match &step.action {
            Action::Send(template) => filler.message(template)?,
            Action::Raw(bytes) => filler.raw(bytes),
            _ => Message::default(),
        };
        Some(Outgoing {
            cause: Cause::Step(index, step),
            message: Arc::new(message),
            headers: if self.is_stdio() { Vec::new() } else { filler.headers(step)? },
        })
    }

    async fn send(&mut self, outgoing: &Outgoing<'_>) -> Result<Option<Exchange>, Failure> {
        self.answer_requests().await?;
        self.wait_for_room(L::MAX_IN_FLIGHT - 1).await?;
        if self.observer.is_over() {
            return Ok(None);
        }
        self.link.send(&mut self.observer, outgoing).await
    }

    async fn follow(
        &mut self,
        step: &Step,
        mut outgoing: Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let (mut follow_up, mut last) = (FollowUp::default(), None);
        while let Some(exchange) = self.ask(step, &outgoing).await? {
            last = Some(exchange);
            let reply = self.observer.monitor().reply(exchange);
            let Some((request, reply)) = outgoing.message.json().zip(reply) else {
                break;
            };
            match follow_up.next(request, reply, &self.answers, self.observer.shared.limits.pages) {
                Next::Request(request) => {
                    outgoing.message = self.renumbered(request);
                    self.pause(self.observer.options.client.pace).await?;
                }
                Next::Done => break,
                Next::TooManyPages => {
                    self.observer.log.record(Event::LimitReached { limit: Limit::Pages });
                    break;
                }
            }
        }
        Ok(last)
    }

    fn renumbered(&mut self, mut request: Value) -> Arc<Message> {
        let ids = self.fresh_ids.get_or_insert_with(|| FreshIds::beside(self.steps));
        ids.renumber(&mut request);
        Arc::new(Message::from_json(request))
    }

    /// With `reply_suffices`, the end of an SSE stream is left to be read beside the next step.
    async fn wait(&mut self, exchange: Exchange, reply_suffices: bool) -> Result<(), Failure> {
        let reply_suffices = reply_suffices && self.observer.log.transport == Transport::Http;
        // The server may hold back its reply until we answer a request that it sent earlier.
        self.answer_requests().await?;
        while self.observer.is_owed(exchange) {
            if reply_suffices && self.observer.monitor().reply(exchange).is_some() {
                break;
            }
            self.observer.await_answer(&mut self.link, exchange).await?;
            self.answer_requests().await?;
        }
        Ok(())
    }

    /// Waits until at most this many exchanges are unanswered.
    async fn wait_for_room(&mut self, in_flight: usize) -> Result<(), Failure> {
        while self.observer.deadlines.owed().len() > in_flight && !self.observer.is_over() {
            self.observer.deadlines.review(&self.observer.log.monitor);
            // Giving up on the newest gives up on them all, so a hang costs one deadline.
            let Some(newest) = self.observer.deadlines.owed().last() else {
                break;
            };
            self.observer.await_answer(&mut self.link, newest).await?;
            self.answer_requests().await?;
        }
        Ok(())
    }

    async fn answer_requests(&mut self) -> Result<(), Failure> {
        while let Some((stream, asked)) = self.next_request() {
            let requests: Vec<_> = answers::requests_in(&asked).collect();
            for request in requests {
                if self.observer.is_over() {
                    return Ok(());
                }
                let outgoing = Outgoing {
                    cause: Cause::Request(stream),
                    message: Arc::new(Message::from_json(self.answers.response(request))),
                    headers: Vec::new(),
                };
                self.link.send(&mut self.observer, &outgoing).await?;
            }
        }
        Ok(())
    }

    fn into_trace(self) -> Trace {
        let steps = self.steps.iter().enumerate();
        let unmet = steps.filter_map(|(index, step)| self.unmet(index, step)).collect();
        let copy = self.answers.fixture.as_deref().filter(|_| self.observer.options.reads_fixture);
        let files = copy.map(files_in).unwrap_or_default();
        let unchecked = self.unchecked_expectations();
        let Observer { log, deadlines, server, was_still_working, .. } = self.observer;
        let transport = log.transport;
        let (events, mut judgement) = log.finish();
        judgement.skips.extend(unchecked);
        Trace {
            transport,
            events,
            judgement,
            steps_run: self.exchanges.len(),
            unmet,
            slowest_answer: deadlines.slowest_answer,
            slowest_call: deadlines.slowest_call,
            slow_calls: deadlines.slow_calls,
            was_still_working,
            startup: deadlines.startup.unwrap_or_default(),
            fixture: self.answers.fixture,
            files,
            url: server.url.clone(),
        }
    }
}
