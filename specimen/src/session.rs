//! The state of one stdio process or one HTTP session.

use super::Config;
use super::call::{Call, Output, OutputSender, emit};
use super::client_requests::ClientRequests;
use super::history::History;
use super::store::Store;
use super::task_store::Tasks;
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;
use tokio::task::JoinHandle;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    New,
    /// `initialize` is answered, and `notifications/initialized` has yet to come.
    Initializing,
    Ready,
    /// Every request is taken as one of 2026-07-28.
    ModernOnly,
}

#[derive(Default)]
pub struct Session {
    pub config: Config,
    pub phase: Phase,
    /// The revision that the handshake agreed on.
    pub revision: Option<Revision>,
    pub client_capabilities: Value,
    /// The `_meta` of the last modern request that was admitted.
    pub last_meta: Option<Value>,
    pub log_level: Option<usize>,
    pub subscribed: BTreeSet<String>,
    /// For messages that belong to no request: stdout, or the session's GET stream.
    pub server_stream: Option<OutputSender>,
    pub client_requests: ClientRequests,
    /// The latest slow call, for a transport that serves one request at a time.
    pub running: Option<JoinHandle<()>>,
    pub history: History,
    pub tasks: Arc<Tasks>,
    /// The state of the notes application.
    pub notes: Arc<Store>,
    /// Set by a fault, after which the process ends.
    pub has_used_stale_handle: bool,
    pub warm_up_tries: u32,
    /// Set by faults, after which lists fail.
    pub store_closed: bool,
    pub requests: u64,
    /// The calls that have yet to be answered.
    pub open: Vec<Arc<Call>>,
    /// Set by a fault, after which all input is ignored.
    pub ignores_input: bool,
    /// There has been at least one request, and each was `server/discover`.
    pub is_only_discovered: bool,
    /// Set by a fault, after which no request is taken for a modern one.
    pub has_fallen_back: bool,
}

impl Session {
    pub fn new(config: Config, server_stream: Option<OutputSender>) -> Self {
        let notes = config.session_store();
        Self { config, server_stream, notes, history: History::new(), ..Self::default() }
    }

    /// Sends a message that belongs to no request.
    pub fn push(&self, message: String) {
        if let Some(sender) = &self.server_stream {
            emit(sender, Output::Message(message));
        }
    }
}
