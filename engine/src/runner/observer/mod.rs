//! Listens to the server, and turns what it does or fails to do into events.

mod flood;
mod startup;

use super::answers;
use super::deadlines::{Deadlines, Work};
use super::event_log::{Capacity, EventLog};
use super::options::RunOptions;
use super::shared::Shared;
use super::source::Source;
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

/// An execution that has received more than this must hold the run's single bulk permit.
const BULK_THRESHOLD: usize = 6 << 20;
/// How long to wait for an exit after the server's output ends, and after a connection breaks.
const EXIT_AFTER_CLOSE: Duration = Duration::from_secs(2);
const EXIT_AFTER_LOSS: Duration = Duration::from_millis(500);
/// How long to wait for remaining output after an exit.
const OUTPUT_AFTER_EXIT: Duration = Duration::from_millis(50);
/// A server that lets this many deadlines pass in a row is not asked again.
const MAX_MISSED_DEADLINES: usize = 3;

pub struct Observer<'a> {
    pub shared: &'a Shared,
    pub options: &'a RunOptions,
    pub server: &'a mut Server,
    pub log: EventLog,
    pub deadlines: Deadlines,
    /// Messages with requests that we have yet to answer, and the exchanges that carried them.
    pub asked: VecDeque<(Option<Exchange>, Arc<Message>)>,
    pub has_stopped_reading: bool,
    /// The last message may be fatal, so the server gets time to die of it before its input closes.
    pub expects_crash: bool,
    /// The client has given up before the script's end, though the server is still there.
    pub has_given_up: bool,
    /// When the server last reported progress.
    last_progress: Option<Instant>,
    /// A deadline passed while the server was still reporting progress.
    pub was_still_working: bool,
    /// Reset only when it fires early or is needed sooner, which avoids a reset for each message.
    timer: Pin<Box<Sleep>>,
    bulk: Option<SemaphorePermit<'a>>,
}

enum Wakeup {
    Signal(Signal),
    Exit(Exit),
    TimeUp,
}

impl<'a> Observer<'a> {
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
            log: EventLog::new(transport, options.facts.clone(), options.client.may_abridge),
            deadlines: Deadlines::new(options),
            asked: VecDeque::new(),
            has_stopped_reading: false,
            expects_crash: false,
            has_given_up: false,
            last_progress: None,
            was_still_working: false,
            timer: Box::pin(tokio::time::sleep(options.timeout)),
            bulk: None,
        }
    }

    pub fn monitor(&self) -> &Monitor {
        &self.log.monitor
    }

    pub fn is_over(&self) -> bool {
        self.has_stopped_reading
            || self.has_given_up
            || self.deadlines.missed_in_a_row >= MAX_MISSED_DEADLINES
            || self.monitor().is_over()
    }

    pub fn sent(
        &mut self,
        step: Option<usize>,
        message: Arc<Message>,
        http: Option<Box<HttpRequest>>,
    ) -> Exchange {
        let exchange = self.log.next_exchange();
        self.log.record(Event::Sent { exchange, step, message: message.clone(), http });
        let work = Work::of(step, &message, self.monitor().runs_authors_code(exchange));
        let is_owed = self.monitor().owed(exchange);
        self.deadlines.sent(exchange, work, is_owed);
        exchange
    }

    pub fn is_owed(&self, exchange: Exchange) -> bool {
        !self.is_over() && self.monitor().owed(exchange) && self.deadlines.due(exchange).is_some()
    }

    /// Waits for the next output while an exchange is unanswered, and records a missed deadline.
    pub async fn await_answer(
        &mut self,
        link: &mut impl Source,
        exchange: Exchange,
    ) -> Result<(), Failure> {
        if self.is_starting(link) {
            return self.listen_during_startup(link).await;
        }
        if let Some(due) = self.deadlines.due(exchange)
            && !self.listen(link, due).await?
        {
            self.server.is_suspect = true;
            let lately = self.deadlines.current_timeout() / 2;
            self.was_still_working |= self.last_progress.is_some_and(|at| at.elapsed() < lately);
            let stops = self.options.client.stops_at_hang
                && matches!(self.deadlines.most_work(), Work::Call(_));
            for exchange in self.deadlines.expire(exchange) {
                self.log.record(Event::Deadline { exchange });
                self.has_given_up |= stops && self.log.last_showed_violation();
            }
        }
        Ok(())
    }

    /// Waits until an exchange is answered or given up. Meanwhile the server's requests are queued.
    pub async fn await_end(
        &mut self,
        link: &mut impl Source,
        exchange: Exchange,
    ) -> Result<(), Failure> {
        while self.is_owed(exchange) {
            self.await_answer(link, exchange).await?;
        }
        Ok(())
    }

    /// Listens until `end`, or until the link is `done`.
    pub async fn listen_until<S: Source>(
        &mut self,
        link: &mut S,
        end: Instant,
        done: impl Fn(&S) -> bool,
    ) -> Result<(), Failure> {
        while !self.has_stopped_reading && !done(link) && self.listen(link, end).await? {}
        Ok(())
    }

    /// Handles everything that arrives next. Returns false if nothing has arrived by `end`.
    pub async fn listen(&mut self, link: &mut impl Source, end: Instant) -> Result<bool, Failure> {
        let mut next = match poll_fn(|context| self.poll_wakeup(context, link, end)).await {
            Wakeup::Signal(signal) => Some(signal),
            Wakeup::Exit(exit) => return self.record_exit(link, exit).await.map(|()| true),
            Wakeup::TimeUp => return Ok(false),
        };
        while let Some(signal) = next.filter(|_| !self.has_stopped_reading) {
            if let Some(exit) = self.handle(link, signal).await? {
                self.record_exit(link, exit).await?;
            }
            next = link.buffered();
        }
        self.deadlines.review(&self.log.monitor);
        Ok(true)
    }

    fn poll_wakeup(
        &mut self,
        context: &mut Context<'_>,
        link: &mut impl Source,
        end: Instant,
    ) -> Poll<Wakeup> {
        if let Poll::Ready(signal) = link.poll_signal(context) {
            return Poll::Ready(Wakeup::Signal(signal));
        }
        if let Poll::Ready(exit) = self.server.poll_exit(context) {
            return Poll::Ready(Wakeup::Exit(exit));
        }
        let set = self.timer.deadline();
        if set > end || (set < end && self.timer.is_elapsed()) {
            self.timer.as_mut().reset(end);
        }
        // Unconstrained, since a flood of bytes uses up the task's turn before the timer is asked.
        let timer = std::pin::pin!(tokio::task::unconstrained(self.timer.as_mut()));
        match timer.poll(context) {
            Poll::Ready(()) if self.timer.deadline() >= end => Poll::Ready(Wakeup::TimeUp),
            Poll::Ready(()) => self.poll_wakeup(context, link, end),
            Poll::Pending => Poll::Pending,
        }
    }

    /// Handles one signal. Returns the server's exit if that is what caused the signal.
    async fn handle(
        &mut self,
        link: &mut impl Source,
        signal: Signal,
    ) -> Result<Option<Exit>, Failure> {
        match signal {
            Signal::Data { exchange, bytes, sse } => {
                self.receive(link, exchange, bytes, sse).await?
            }
            Signal::Event(event) => self.record(link, event)?,
            Signal::Bulk => self.acquire_bulk_permit().await,
            Signal::TooLong(exchange) => self.drain_flood(link, exchange, "message size").await,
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
                self.deadlines.restart();
                self.record(link, event)?;
            }
        }
        Ok(None)
    }

    fn record(&mut self, link: &mut impl Source, event: Event) -> Result<(), Failure> {
        self.has_stopped_reading |= matches!(event, Event::Overflow { .. });
        self.log.record(event);
        let last = self.log.last();
        last.map_or(Ok(()), |event| link.notice(event, self.monitor()))
    }

    async fn receive(
        &mut self,
        link: &mut impl Source,
        exchange: Option<Exchange>,
        bytes: Vec<u8>,
        sse: Option<SseFields>,
    ) -> Result<(), Failure> {
        match self.log.admit(&bytes, &self.shared.limits) {
            Capacity::Enough if self.log.total > BULK_THRESHOLD => self.acquire_bulk_permit().await,
            Capacity::Enough => {}
            Capacity::Full => {
                self.has_stopped_reading = true;
                return self.record(link, Event::LimitReached { limit: Limit::CaseSize });
            }
            Capacity::Flooded => {
                self.drain_flood(link, None, "output between answers").await;
                return Ok(());
            }
        }
        let message = Arc::new(Message::parse(bytes));
        if message.json().is_some_and(|json| json["method"] == "notifications/progress") {
            self.last_progress = Some(Instant::now());
        }
        let requests = answers::requests_in(&message).count();
        if requests > 0 {
            self.log.count_requests(requests);
            self.asked.push_back((exchange, message.clone()));
        }
        self.record(link, Event::Received { exchange, message, sse })
    }

    async fn acquire_bulk_permit(&mut self) {
        if self.bulk.is_none() {
            self.bulk = self.shared.bulk.acquire().await.ok();
            self.deadlines.restart();
        }
    }

    /// Reads the server's remaining output, so that the exit is the last event in the trace.
    async fn record_exit(&mut self, link: &mut impl Source, exit: Exit) -> Result<(), Failure> {
        let end = Instant::now() + OUTPUT_AFTER_EXIT;
        while !self.has_stopped_reading && !link.has_ended() && Instant::now() < end {
            let next = tokio::time::timeout_at(end, poll_fn(|context| link.poll_signal(context)));
            match next.await {
                Ok(Signal::Lost(_) | Signal::Closed) => {}
                Ok(signal) => _ = self.handle(link, signal).await?,
                Err(_) => break,
            }
        }
        if let Some(last) = link.remainder() {
            self.handle(link, last).await?;
        }
        let Exit { status, stderr } = exit;
        if self.deadlines.startup.is_none() && link.has_read() == Some(false) {
            let what = format!("ended with {status} before it read any input");
            return Err(self.server.untestable(&what));
        }
        self.log.record(Event::Exit { status, stderr: self.shared.banner.strip(&stderr) });
        self.has_stopped_reading = true;
        Ok(())
    }
}
