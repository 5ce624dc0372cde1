//! What happened when one script ran.

use crate::script::Answer;
use mcp_lockstep_model::{Event, Judgement};
use mcp_lockstep_spec::Transport;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Trace {
    pub transport: Transport,
    pub events: Vec<Event>,
    pub judgement: Judgement,
    /// How many steps were begun. Fewer than the script has when the server died or hung.
    pub steps_run: usize,
    pub unmet: Vec<Unmet>,
    /// The longest wait for an answer, tool calls aside.
    pub slowest_answer: Duration,
    /// Tool calls that took long enough to be cancelled in flight, by step.
    pub slow_calls: Vec<usize>,
}

/// An `expect` that the server did not meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Unmet {
    pub step: usize,
    pub shortfall: String,
    pub answer: Answer,
}

impl Trace {
    /// What came back for a step's last exchange.
    pub fn answer(&self, _step: usize) -> Answer {
        todo!()
    }
}
