//! A case over a pipe, to a process or to a task of ours.

use super::link::{Link, Outgoing, Source};
use super::watch::Watch;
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
/// The share of a time-out for which a server that is still running at the end is heard out.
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
        watch: &mut Watch<'_>,
        outgoing: &Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let step = outgoing.step();
        if !self.is_open() || step.is_some_and(|step| matches!(step.action, Action::Http { .. })) {
            return Ok(None);
        }
        let exchange = record_lines(watch, outgoing);
        let plain = Frame::default();
        let frame = step.map_or(&plain, |step| &step.frame);
        let (bytes, mut queued) = (outgoing.message.bytes(), 0);
        for &cut in &frame.split {
            if let Some(piece) = bytes.get(queued..cut).filter(|piece| !piece.is_empty()) {
                if let Some(exchange) = exchange.filter(|_| queued == 0) {
                    watch.journal.record(Event::Split { exchange });
                }
                self.queue(piece);
                queued = cut;
                flush(self, watch).await?;
                wait_until_read(self, watch).await?;
                watch.clock.restart();
            }
        }
        self.queue(&bytes[queued..]);
        self.queue(if frame.crlf { b"\r\n" } else { b"\n" });
        Ok(exchange)
    }

    async fn close_input(&mut self, watch: &mut Watch<'_>) -> Result<(), Failure> {
        if close(self, watch).await? {
            let end = Instant::now() + watch.clock.patience();
            watch.linger(self, end, |_| false).await?;
            if !watch.is_deaf {
                watch.journal.record(Event::Lingered);
            }
        }
        Ok(())
    }

    async fn finish(&mut self, watch: &mut Watch<'_>) -> Result<(), Failure> {
        if !watch.is_over() && close(self, watch).await? {
            let drain = (watch.options.timeout / DRAIN_SHARE).clamp(SHORTEST_DRAIN, LONGEST_DRAIN);
            watch.linger(self, Instant::now() + drain, |_| false).await?;
        }
        Ok(())
    }
}

/// Raw bytes with line feeds in them are several messages to the server. Gives the last.
fn record_lines(watch: &mut Watch<'_>, outgoing: &Outgoing<'_>) -> Option<Exchange> {
    let (step, message) = (outgoing.index(), &outgoing.message);
    if memchr::memchr(b'\n', message.bytes()).is_none() {
        return Some(watch.sent(step, message.clone(), None));
    }
    let mut last = None;
    for line in message.bytes().split(|byte| *byte == b'\n') {
        last = Some(watch.sent(step, Arc::new(Message::parse(line.to_vec())), None));
    }
    last
}

/// Pauses until the server has read what was written, or has had its time to.
async fn wait_until_read(pipe: &mut Pipe, watch: &mut Watch<'_>) -> Result<(), Failure> {
    let end = Instant::now() + watch.options.timeout;
    loop {
        watch.linger(pipe, Instant::now() + SPLIT_PAUSE, |_| false).await?;
        if watch.is_deaf || !pipe.has_unread_input() || Instant::now() >= end {
            return Ok(());
        }
    }
}

/// Waits until the server is up and all is written, or it has had its time to read it.
async fn flush(pipe: &mut Pipe, watch: &mut Watch<'_>) -> Result<(), Failure> {
    watch.await_startup(pipe).await?;
    let end = Instant::now() + watch.clock.patience();
    watch.linger(pipe, end, Pipe::is_flushed).await
}

/// Whether it was this call that closed the server's input.
async fn close(pipe: &mut Pipe, watch: &mut Watch<'_>) -> Result<bool, Failure> {
    if pipe.is_open() && watch.journal.next_exchange() > 0 {
        flush(pipe, watch).await?;
        let usual = watch.options.client.pause_before_closing;
        let pause = if watch.expects_crash { TIME_TO_CRASH } else { usual };
        if !pause.is_zero() {
            watch.linger(pipe, Instant::now() + pause, |_| false).await?;
        }
    }
    let closes = pipe.is_open() && !watch.is_deaf;
    if closes {
        watch.journal.record(Event::InputClosed);
        pipe.close_input();
    }
    Ok(closes)
}
