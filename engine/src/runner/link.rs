//! What a case needs of its transport.

use super::watch::Watch;
use crate::transport::Signal;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_model::{Event, Exchange, Message, Monitor};
use std::sync::Arc;
use std::task::{Context, Poll};

/// One thing to send, with its holes filled.
#[derive(Clone)]
pub struct Outgoing<'a> {
    pub cause: Cause<'a>,
    pub message: Arc<Message>,
    /// Replace derived HTTP headers; none leaves one out.
    pub headers: Vec<(String, Option<String>)>,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Step(usize, &'a Step),
    /// We answer a request that the server sent, on HTTP in this exchange's stream.
    Request(Option<Exchange>),
}

impl<'a> Outgoing<'a> {
    pub fn index(&self) -> Option<usize> {
        match self.cause {
            Cause::Step(index, _) => Some(index),
            Cause::Request(_) => None,
        }
    }

    pub fn step(&self) -> Option<&'a Step> {
        match self.cause {
            Cause::Step(_, step) => Some(step),
            Cause::Request(_) => None,
        }
    }
}

/// The side of a link that the server drives.
pub trait Source: Send {
    fn poll_signal(&mut self, context: &mut Context<'_>) -> Poll<Signal>;

    /// A signal that needs no more reading.
    fn buffered(&mut self) -> Option<Signal>;

    /// Whether no more signals can come without more being sent.
    fn has_ended(&self) -> bool;

    /// What there is of a message that the server never finished.
    fn remainder(&mut self) -> Option<Signal> {
        None
    }

    /// Whether the server has taken any input, if that can be known.
    fn has_read(&self) -> Option<bool> {
        Some(true)
    }

    /// Learns from an event that `monitor` has just judged.
    fn notice(&mut self, _event: &Event, _monitor: &Monitor) -> Result<(), Failure> {
        Ok(())
    }
}

pub trait Link: Source {
    /// How many exchanges may be owed something at once.
    const MAX_IN_FLIGHT: usize;

    /// None if it means nothing on this transport, or the case is over.
    fn send(
        &mut self,
        watch: &mut Watch<'_>,
        outgoing: &Outgoing<'_>,
    ) -> impl Future<Output = Result<Option<Exchange>, Failure>> + Send;

    fn close_stream(
        &mut self,
        _watch: &mut Watch<'_>,
        _exchange: Exchange,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    fn close_input(
        &mut self,
        _watch: &mut Watch<'_>,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Whether the server asked for this exchange to be sent again later.
    fn is_throttled(&self, _exchange: Exchange) -> bool {
        false
    }

    /// Ends the conversation, and takes in whatever the server still says.
    fn finish(&mut self, watch: &mut Watch<'_>)
    -> impl Future<Output = Result<(), Failure>> + Send;
}
