//! Lines over a pair of byte streams. A write that blocks never holds up reading.

use super::{Signal, became_bulky};
use crate::platform;
use bytes::{Buf, BytesMut};
use mcp_lockstep_core::framing::lines::LineSplitter;
use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf, WriteHalf};
use tokio::process::ChildStdin;

const READ_BYTES: usize = 64 << 10;

/// The server's input.
pub trait Input: AsyncWrite + Send + Unpin {
    /// Whether the server has read any of the `written` bytes, if that can be known.
    fn has_read(&self, written: usize) -> Option<bool>;
}

impl Input for ChildStdin {
    fn has_read(&self, written: usize) -> Option<bool> {
        platform::unread_bytes(self).map(|unread| unread < written)
    }
}

impl Input for WriteHalf<DuplexStream> {
    /// A task has no start-up to wait out.
    fn has_read(&self, _written: usize) -> Option<bool> {
        Some(true)
    }
}

pub struct Pipe {
    input: Option<Box<dyn Input>>,
    unwritten: BytesMut,
    written: usize,
    output: Option<Box<dyn AsyncRead + Send + Unpin>>,
    chunk: Vec<u8>,
    lines: LineSplitter,
    /// A line was too long, so output is only counted.
    is_dropping: bool,
    signals: VecDeque<Signal>,
}

impl Pipe {
    pub fn new(
        input: impl Input + 'static,
        output: impl AsyncRead + Send + Unpin + 'static,
        line_limit: usize,
    ) -> Self {
        Self {
            input: Some(Box::new(input)),
            unwritten: BytesMut::new(),
            written: 0,
            output: Some(Box::new(output)),
            chunk: Vec::with_capacity(READ_BYTES),
            lines: LineSplitter::new(line_limit),
            is_dropping: false,
            signals: VecDeque::new(),
        }
    }

    /// All that is queued between two polls goes out in one write.
    pub fn queue(&mut self, bytes: &[u8]) {
        self.unwritten.extend_from_slice(bytes);
    }

    pub fn is_flushed(&self) -> bool {
        self.unwritten.is_empty()
    }

    pub fn is_open(&self) -> bool {
        self.input.is_some()
    }

    pub fn has_ended(&self) -> bool {
        self.output.is_none() && self.signals.is_empty()
    }

    /// Whether the server has read anything, if that can be known.
    pub fn has_read(&self) -> Option<bool> {
        self.input.as_ref()?.has_read(self.written)
    }

    /// Whether some of what was written is known to be still unread.
    pub fn has_unread_input(&self) -> bool {
        self.input.as_ref().and_then(|input| input.has_read(1)) == Some(false)
    }

    pub fn close_input(&mut self) {
        self.unwritten.clear();
        if let Some(mut input) = self.input.take() {
            // Dropping closes a real pipe, but half of an in-memory one has to be told.
            let _ = Pin::new(&mut input).poll_shutdown(&mut Context::from_waker(Waker::noop()));
        }
    }

    /// A signal that needs no more reading.
    pub fn buffered(&mut self) -> Option<Signal> {
        self.signals.pop_front()
    }

    /// What there is of a line that the server never ended.
    pub fn remainder(&mut self) -> Option<Signal> {
        self.lines.finish().map(line)
    }

    pub fn poll_signal(&mut self, context: &mut Context<'_>) -> Poll<Signal> {
        if !self.is_flushed() && self.poll_flush(context).is_ready() {
            self.signals.push_back(Signal::Flushed);
        }
        loop {
            if let Some(signal) = self.buffered() {
                return Poll::Ready(signal);
            }
            ready!(self.poll_read(context));
        }
    }

    fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let Some(input) = self.input.as_mut().filter(|_| !self.unwritten.is_empty()) {
            match ready!(Pin::new(input).poll_write(context, &self.unwritten)) {
                // The server closed its input. Its exit or its silence will show that.
                Ok(0) | Err(_) => break,
                Ok(count) => {
                    self.written += count;
                    self.unwritten.advance(count);
                }
            }
        }
        self.unwritten.clear();
        Poll::Ready(())
    }

    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some(output) = &mut self.output else {
            return Poll::Pending;
        };
        let mut chunk = ReadBuf::uninit(self.chunk.spare_capacity_mut());
        let outcome = ready!(Pin::new(output).poll_read(context, &mut chunk));
        let before = self.lines.buffered();
        let emit = |bytes| self.signals.push_back(line(bytes));
        if outcome.is_err() || chunk.filled().is_empty() {
            self.output = None;
            let last = self.remainder();
            self.signals.extend(last.into_iter().chain([Signal::Closed]));
        } else if self.is_dropping {
            self.signals.push_back(Signal::Dropped(chunk.filled().len()));
        } else if self.lines.push(chunk.filled(), emit).is_err() {
            self.is_dropping = true;
            self.signals.push_back(Signal::TooLong(None));
        } else if became_bulky(before, self.lines.buffered()) {
            self.signals.push_back(Signal::Bulk);
        }
        Poll::Ready(())
    }
}

fn line(bytes: Vec<u8>) -> Signal {
    Signal::Data { exchange: None, bytes, sse: None }
}
