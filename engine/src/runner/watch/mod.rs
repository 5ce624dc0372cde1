//! Listens to the server, and turns what it does or fails to do into events.

mod flood;
mod startup;

use super::clock::{Clock, Work};
use super::journal::{Journal, Room};
use super::link::Source;
use super::{RunOptions, Shared, answers};
use crate::target::{Exit, Server};
use crate::transport::Signal;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::{Event, Exchange, HttpRequest, Limit, Message, Monitor, SseFields};
use mcp_lockstep_spec::Transport;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, Sleep};

/// What a case may hold before it needs the run's one permit for bulk.
const FREE_BYTES: usize = 6 << 20;
/// For an exit to follow the end of the server's output, or a broken connection.
const EXIT_AFTER_CLOSE: Duration = Duration::from_secs(2);
const EXIT_AFTER_LOSS: Duration = Duration::from_millis(500);
/// For the last output to follow an exit.
const OUTPUT_AFTER_EXIT: Duration = Duration::from_millis(50);
/// A server that lets this many deadlines pass in a row is not asked again.
const MAX_SILENCES: usize = 3;

pub struct Watch<'a> {
    pub shared: &'a Shared,
    pub options: &'a RunOptions,
    pub server: &'a mut Server,
    pub journal: Journal,
    pub clock: Clock,
    /// Messages with requests that we have yet to answer, and the exchanges that carried them.
    pub asked: VecDeque<(Option<Exchange>, Arc<Message>)>,
    /// Nothing more is read.
    pub is_deaf: bool,
    /// The last message may be fatal, so the server gets time to die of it before its input closes.
    pub expects_crash: bool,
    /// The client has given up before the script's end, though the server is still there.
    pub has_given_up: bool,
    /// When the server last reported progress.
    last_progress: Option<Instant>,
    /// A deadline passed while the server was still reporting progress.
    pub was_still_working: bool,
    /// Moved only when it fires early or is needed sooner, and so not for every message.
    timer: Pin<Box<Sleep>>,
    bulk: Option<SemaphorePermit<'a>>,
}

enum RunEvent {
    Signal(Signal),
    Exit(Exit),
    TimeUp,
}

impl<'a> Watch<'a> {
    pub fn new(
        shared: &'a Shared,
        transport: Transport,
        options: &'a RunOptions,
        server: &'a mut Server,
    ) -> Self {
        Self {
            shared,
            options,
            server,
            journal: Journal::new(transport, options.facts.clone(), options.client.may_abridge),
            clock: Clock::new(options),
            asked: VecDeque::new(),
            is_deaf: false,
            expects_crash: false,
            has_given_up: false,
            last_progress: None,
            was_still_working: false,
            timer: Box::pin(tokio::time::sleep(options.timeout)),
            bulk: None,
        }
    }

    pub fn monitor(&self) -> &Monitor {
        &self.journal.monitor
    }

    pub fn is_over(&self) -> bool {
        self.is_deaf
            || self.has_given_up
            || self.clock.silences >= MAX_SILENCES
            || self.monitor().is_over()
    }

    pub fn sent(
        &mut self,
        step: Option<usize>,
        message: Arc<Message>,
        http: Option<Box<HttpRequest>>,
    ) -> Exchange {
        let exchange = self.journal.next_exchange();
        self.journal.record(Event::Sent { exchange, step, message: message.clone(), http });
        let work = Work::of(step, &message, self.monitor().runs_authors_code(exchange));
        let is_owed = self.monitor().owed(exchange);
        self.clock.sent(exchange, work, is_owed);
        exchange
    }

    pub fn is_owed(&self, exchange: Exchange) -> bool {
        !self.is_over() && self.monitor().owed(exchange) && self.clock.due(exchange).is_some()
    }

    /// Waits for news on an exchange that is owed something, and records a deadline that passes.
    pub async fn attend(
        &mut self,
        link: &mut impl Source,
        exchange: Exchange,
    ) -> Result<(), Failure> {
        if self.is_starting(link) {
            return self.attend_startup(link).await;
        }
        if let Some(due) = self.clock.due(exchange)
            && !self.listen(link, due).await?
        {
            self.server.is_suspect = true;
            let lately = self.clock.patience() / 2;
            self.was_still_working |= self.last_progress.is_some_and(|at| at.elapsed() < lately);
            let stops = self.options.client.stops_at_hang
                && matches!(self.clock.most_work(), Work::Call(_));
            for exchange in self.clock.expire(exchange) {
                self.journal.record(Event::Deadline { exchange });
                self.has_given_up |= stops && self.journal.last_showed_violation();
            }
        }
        Ok(())
    }

    /// Waits until nothing is owed on an exchange. The server's own requests wait meanwhile.
    pub async fn settle(
        &mut self,
        link: &mut impl Source,
        exchange: Exchange,
    ) -> Result<(), Failure> {
        while self.is_owed(exchange) {
            self.attend(link, exchange).await?;
        }
        Ok(())
    }

    /// Listens until `end`, or until the link is `done`.
    pub async fn linger<S: Source>(
        &mut self,
        link: &mut S,
        end: Instant,
        done: impl Fn(&S) -> bool,
    ) -> Result<(), Failure> {
        while !self.is_deaf && !done(link) && self.listen(link, end).await? {}
        Ok(())
    }

    /// Takes in the next burst of news. False if there is none by `end`.
    pub async fn listen(&mut self, link: &mut impl Source, end: Instant) -> Result<bool, Failure> {
        let mut next = match poll_fn(|context| self.poll_news(context, link, end)).await {
            RunEvent::Signal(signal) => Some(signal),
            RunEvent::Exit(exit) => return self.record_exit(link, exit).await.map(|()| true),
            RunEvent::TimeUp => return Ok(false),
        };
        while let Some(signal) = next.filter(|_| !self.is_deaf) {
            if let Some(exit) = self.take(link, signal).await? {
                self.record_exit(link, exit).await?;
            }
            next = link.buffered();
        }
        self.clock.review(&self.journal.monitor);
        Ok(true)
    }

    fn poll_news(
        &mut self,
        context: &mut Context<'_>,
        link: &mut impl Source,
        end: Instant,
    ) -> Poll<RunEvent> {
        if let Poll::Ready(signal) = link.poll_signal(context) {
            return Poll::Ready(RunEvent::Signal(signal));
        }
        if let Poll::Ready(exit) = self.server.poll_exit(context) {
            return Poll::Ready(RunEvent::Exit(exit));
        }
        let set = self.timer.deadline();
        if set > end || (set < end && self.timer.is_elapsed()) {
            self.timer.as_mut().reset(end);
        }
        // Unconstrained, since a flood of bytes uses up the task's turn before the timer is asked.
        let timer = std::pin::pin!(tokio::task::unconstrained(self.timer.as_mut()));
        match timer.poll(context) {
            Poll::Ready(()) if self.timer.deadline() >= end => Poll::Ready(RunEvent::TimeUp),
            Poll::Ready(()) => self.poll_news(context, link, end),
            Poll::Pending => Poll::Pending,
        }
    }

    /// Gives the server's exit, if that is what lies behind the signal.
    async fn take(
        &mut self,
        link: &mut impl Source,
        signal: Signal,
    ) -> Result<Option<Exit>, Failure> {
        match signal {
            Signal::Data { exchange, bytes, sse } => {
                self.receive(link, exchange, bytes, sse).await?
            }
            Signal::Event(event) => self.record(link, event)?,
            Signal::Bulk => self.make_room().await,
            Signal::TooLong(exchange) => self.outlast_flood(link, exchange, "message size").await,
            Signal::Flushed | Signal::Dropped(_) => {}
            Signal::Unreadable(cause) => return Err(Failure::Untestable(cause)),
            Signal::Closed => {
                let exit = self.server.exit_within(EXIT_AFTER_CLOSE).await;
                return Ok(Some(exit.unwrap_or_else(|| Exit {
                    status: "closed its stdout".to_owned(),
                    stderr: self.server.stderr(),
                })));
            }
            Signal::Lost(event) => {
                if let Some(exit) = self.server.exit_within(EXIT_AFTER_LOSS).await {
                    return Ok(Some(exit));
                }
                self.server.is_suspect = true;
                self.clock.restart();
                self.record(link, event)?;
            }
        }
        Ok(None)
    }

    fn record(&mut self, link: &mut impl Source, event: Event) -> Result<(), Failure> {
        self.is_deaf |= matches!(event, Event::Overflow { .. });
        self.journal.record(event);
        let last = self.journal.last();
        last.map_or(Ok(()), |event| link.notice(event, self.monitor()))
    }

    async fn receive(
        &mut self,
        link: &mut impl Source,
        exchange: Option<Exchange>,
        bytes: Vec<u8>,
        sse: Option<SseFields>,
    ) -> Result<(), Failure> {
        match self.journal.admit(&bytes, &self.shared.limits) {
            Room::Enough if self.journal.total > FREE_BYTES => self.make_room().await,
            Room::Enough => {}
            Room::Full => {
                self.is_deaf = true;
                return self.record(link, Event::LimitReached { limit: Limit::CaseSize });
            }
            Room::Flooded => {
                self.outlast_flood(link, None, "output between answers").await;
                return Ok(());
            }
        }
        let message = Arc::new(Message::parse(bytes));
        if message.json().is_some_and(|json| json["method"] == "notifications/progress") {
            self.last_progress = Some(Instant::now());
        }
        let requests = answers::requests_in(&message).count();
        if requests > 0 {
            self.journal.count_requests(requests);
            self.asked.push_back((exchange, message.clone()));
        }
        self.record(link, Event::Received { exchange, message, sse })
    }

    async fn make_room(&mut self) {
        if self.bulk.is_none() {
            self.bulk = self.shared.bulk.acquire().await.ok();
            self.clock.restart();
        }
    }

    /// The exit follows all that the server wrote.
    async fn record_exit(&mut self, link: &mut impl Source, exit: Exit) -> Result<(), Failure> {
        let end = Instant::now() + OUTPUT_AFTER_EXIT;
        while !self.is_deaf && !link.has_ended() && Instant::now() < end {
            let next = tokio::time::timeout_at(end, poll_fn(|context| link.poll_signal(context)));
            match next.await {
                Ok(Signal::Lost(_) | Signal::Closed) => {}
                Ok(signal) => _ = self.take(link, signal).await?,
                Err(_) => break,
            }
        }
        if let Some(last) = link.remainder() {
            self.take(link, last).await?;
        }
        let Exit { status, stderr } = exit;
        if self.clock.startup.is_none() && link.has_read() == Some(false) {
            let what = format!("ended with {status} before it read any input");
            return Err(self.server.untestable(&what));
        }
        self.journal.record(Event::Exit { status, stderr: self.shared.banner.strip(&stderr) });
        self.is_deaf = true;
        Ok(())
    }
}
