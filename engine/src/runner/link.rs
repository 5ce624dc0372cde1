//! The sending side of a connection to the server, which stdio and HTTP each implement.

use super::observer::Observer;
use super::source::Source;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_model::{Exchange, Message};
use std::sync::Arc;

/// One thing to send, with its holes filled.
#[derive(Clone)]
pub struct Outgoing<'a> {
    pub cause: Cause<'a>,
    pub message: Arc<Message>,
    /// These replace the HTTP headers that we would derive. A value of `None` removes the header.
    pub headers: Vec<(String, Option<String>)>,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Step(usize, &'a Step),
    /// We answer a request from the server. On HTTP, this is the exchange whose stream carried it.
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

pub trait Link: Source {
    /// How many exchanges may wait for an answer at once.
    const MAX_IN_FLIGHT: usize;

    /// Returns `None` if the step has no meaning on this transport, or the execution is over.
    fn send(
        &mut self,
        observer: &mut Observer<'_>,
        outgoing: &Outgoing<'_>,
    ) -> impl Future<Output = Result<Option<Exchange>, Failure>> + Send;

    fn close_stream(
        &mut self,
        _watch: &mut Observer<'_>,
        _exchange: Exchange,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Opens a GET that resumes the exchange's stream after this event id.
    fn resume_stream(
        &mut self,
        _watch: &mut Observer<'_>,
        _exchange: Exchange,
        _event_id: &str,
    ) -> impl Future<Output = Result<Option<Exchange>, Failure>> + Send {
        async { Ok(None) }
    }

    /// Whether the exchange's response has yet to end.
    fn is_open(&self, _exchange: Exchange) -> bool {
        false
    }

    fn close_input(
        &mut self,
        _watch: &mut Observer<'_>,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Whether the server asked for this exchange to be sent again later.
    fn is_throttled(&self, _exchange: Exchange) -> bool {
        false
    }

    /// Ends the conversation, and takes in whatever the server still says.
    fn finish(
        &mut self,
        observer: &mut Observer<'_>,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}
