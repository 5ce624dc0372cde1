//! The receiving side of a connection to the server.

use crate::transport::Signal;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::{Event, Monitor};
use std::task::{Context, Poll};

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
