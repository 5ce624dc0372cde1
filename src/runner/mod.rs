//! One script in, one trace out.

use crate::failure::Failure;
use crate::script::Script;
use crate::settings::Settings;
use crate::trace::Trace;
use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::Transport;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub struct Runner {}

#[derive(Clone, Debug)]
pub struct RunOptions {
    pub facts: Arc<Facts>,
    /// For an answer, counted from when the server is up.
    pub timeout: Duration,
    /// For a tool call, a prompt or a resource, which do the server's real work.
    pub call_timeout: Duration,
    /// Insists on a process that no other case has used, where we start the server.
    pub fresh: bool,
}

impl Runner {
    /// Starts nothing yet.
    pub fn new(_settings: &Settings) -> Result<Self, Failure> {
        todo!()
    }

    /// Fails only if the server cannot be started or reached at all. Dropping the future ends the case.
    pub async fn run(&self, _script: &Script, _options: &RunOptions) -> Result<Trace, Failure> {
        todo!()
    }

    pub fn transport(&self) -> Transport {
        todo!()
    }

    /// The same target, spoken to as an HTTP+SSE server.
    pub fn over_sse(&self) -> Self {
        todo!()
    }

    /// Whether the target is spared load: see [`Settings::remote`].
    pub fn is_remote(&self) -> bool {
        todo!()
    }

    /// Keeps this many processes started ahead of need. None are by default.
    pub fn keep_ahead(&self, _processes: usize) {
        todo!()
    }

    pub fn server_starts(&self) -> u64 {
        todo!()
    }

    /// Ends every process that was started, and removes their fixtures.
    pub async fn shutdown(&self) {
        todo!()
    }
}
