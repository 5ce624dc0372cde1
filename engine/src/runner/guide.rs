//! Lets a caller choose each step of a run from the answers so far.

use mcp_lockstep_core::script::Step;
use serde_json::Value;

pub trait Guide: Send {
    /// Forgets any earlier attempt, and gives the steps that open the session.
    fn begin(&mut self) -> Vec<Step>;

    /// None ends the run.
    fn next_step(&mut self) -> Option<Step>;

    /// `reply` is null if none came. `fixture` is the path of this process's copy.
    fn learn(&mut self, reply: &Value, was_slow: bool, fixture: Option<&str>);
}
