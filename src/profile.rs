//! All that the generator knows of a server and of what the user allows.

use crate::script::Step;
use mcp_lockstep_model::{Credential, Facts};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Profile {
    pub transport: Transport,
    pub facts: Arc<Facts>,
    /// The revisions to speak: served by the server and chosen by the user. Never empty.
    pub revisions: Vec<Revision>,
    /// The listed tools that may be called.
    pub callable: BTreeSet<String>,
    /// Paths in the fixture, each starting with `{fixture}`, sorted.
    pub fixture_paths: Vec<String>,
    pub client_info: Option<Value>,
    pub client_capabilities: Option<Value>,
    /// Runs in each case, as soon as the case's opening allows requests.
    pub setup: Vec<Step>,
    /// The bad credentials worth trying; empty for a server that asks for none.
    pub bad_credentials: Vec<Credential>,
    pub oversized: bool,
    /// Cases run in fresh processes that are slow to start, so long cases pay.
    pub costly_starts: bool,
    /// Tags of steps that keep ending cases in a known way, and so are made rare.
    pub muted: BTreeSet<&'static str>,
}
