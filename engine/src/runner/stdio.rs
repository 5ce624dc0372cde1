//! Sends a script's steps over a pipe, to a child process or to a server in this process.

use super::link::{Link, Outgoing};
use super::observer::Observer;
use super::source::Source;
use crate::transport::Signal;
use crate::transport::pipe::Pipe;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Frame};
use mcp_lockstep_model::{Event, Exchange, Message};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::time::Instant;

/// Lets the server read one piece of a split message before the next is written.
const SPLIT_PAUSE: Duration = Duration::from_millis(1);
/// After closing its input, we read a server's remaining output for the timeout divided by this.
const DRAIN_SHARE: u32 = 8;
const SHORTEST_DRAIN: Duration = Duration::from_millis(150);
const LONGEST_DRAIN: Duration = Duration::from_millis(500);
const TIME_TO_CRASH: Duration = Duration::from_secs(1);

impl Source for Pipe {
    fn poll_signal(&mut self, context: &mut Context<'_>) -> Poll<Signal> {
        self.poll_signal(context)
    }

    fn buffered(&mut self) -> Option<Signal> {
        self.buffered()
    }

    fn has_ended(&self) -> bool {
        self.has_ended()
    }

    fn remainder(&mut self) -> Option<Signal> {
        self.remainder()
    }

    fn has_read(&self) -> Option<bool> {
        self.has_read()
    }
}

impl Link for Pipe {
    const MAX_IN_FLIGHT: usize = 1024;

    async fn send(
        &mut self,
        observer: &mut Observer<'_>,
        outgoing: &Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let step = outgoing.step();
        if !self.is_open() || step.is_some_and(|step| matches!(step.action, Action::Http { .. })) {
            return Ok(None);
        }
        let exchange = record_lines(observer, outgoing);
        let plain = Frame::default();
        let frame = step.map_or(&plain, |step| &step.frame);
        let (bytes, mut queued) = (outgoing.message.bytes(), 0);
        for &cut in &frame.split {
            if let Some(piece) = bytes.get(queued..cut).filter(|piece| !piece.is_empty()) {
                if let Some(exchange) = exchange.filter(|_| queued == 0) {
                    observer.log.record(Event::Split { exchange });
                }
                self.queue(piece);
                queued = cut;
                flush(self, observer).await?;
                wait_until_read(self, observer).await?;
                observer.deadlines.restart();
            }
        }
        self.queue(&bytes[queued..]);
        self.queue(if frame.crlf { b"\r\n" } else { b"\n" });
        Ok(exchange)
    }

    async fn close_input(&mut self, observer: &mut Observer<'_>) -> Result<(), Failure> {
        if close(self, observer).await? {
            let end = Instant::now() + observer.deadlines.current_timeout();
            observer.listen_until(self, end, |_| false).await?;
            if !observer.has_stopped_reading {
                observer.log.record(Event::Lingered);
            }
        }
        Ok(())
    }

    async fn finish(&mut self, observer: &mut Observer<'_>) -> Result<(), Failure> {
        if !observer.is_over() && close(self, observer).await? {
            let drain =
                (observer.options.timeout / DRAIN_SHARE).clamp(SHORTEST_DRAIN, LONGEST_DRAIN);
            observer.listen_until(self, Instant::now() + drain, |_| false).await?;
        }
        Ok(())
    }
}

/// Records what is sent. Raw bytes with line feeds in them are several messages to the server, and
/// the exchange of the last one is returned.
fn record_lines(observer: &mut Observer<'_>, outgoing: &Outgoing<'_>) -> Option<Exchange> {
    let (step, message) = (outgoing.index(), &outgoing.message);
    if memchr::memchr(b'\n', message.bytes()).is_none() {
        return Some(observer.sent(step, message.clone(), None));
    }
    let mut last = None;
    for line in message.bytes().split(|byte| *byte == b'\n') {
        last = Some(observer.sent(step, Arc::new(Message::parse(line.to_vec())), None));
    }
    last
}

/// Waits until the server has read what was written, or the timeout has passed.
async fn wait_until_read(pipe: &mut Pipe, observer: &mut Observer<'_>) -> Result<(), Failure> {
    let end = Instant::now() + observer.options.timeout;
    loop {
        observer.listen_until(pipe, Instant::now() + SPLIT_PAUSE, |_| false).await?;
        if observer.has_stopped_reading || !pipe.has_unread_input() || Instant::now() >= end {
            return Ok(());
        }
    }
}

/// Waits until the server has started and everything is written, or the timeout has passed.
async fn flush(pipe: &mut Pipe, observer: &mut Observer<'_>) -> Result<(), Failure> {
    observer.await_startup(pipe).await?;
    let end = Instant::now() + observer.deadlines.current_timeout();
    observer.listen_until(pipe, end, Pipe::is_flushed).await
}

/// Closes the server's input. Returns false if it was already closed, or the server has gone.
async fn close(pipe: &mut Pipe, observer: &mut Observer<'_>) -> Result<bool, Failure> {
    if pipe.is_open() && observer.log.next_exchange() > 0 {
        flush(pipe, observer).await?;
        let usual = observer.options.client.pause_before_closing;
        let pause = if observer.expects_crash { TIME_TO_CRASH } else { usual };
        if !pause.is_zero() {
            observer.listen_until(pipe, Instant::now() + pause, |_| false).await?;
        }
    }
    let closes = pipe.is_open() && !observer.has_stopped_reading;
    if closes {
        observer.log.record(Event::InputClosed);
        pipe.close_input();
    }
    Ok(closes)
}
