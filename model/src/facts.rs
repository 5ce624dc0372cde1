//! What a server showed of itself in other processes and sessions.

use crate::Event;
use mcp_lockstep_spec::{Revision, Transport};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The revisions that the server served, and what it offered in each.
    pub offers: BTreeMap<Revision, Offer>,
    /// The versions that `server/discover` or a -32022 error listed.
    pub advertised: BTreeSet<String>,
    /// `serverInfo`.
    pub server: Option<Value>,
    /// It issues `Mcp-Session-Id`.
    pub sessions: bool,
    /// The MCP endpoint's URL, which its OAuth metadata has to name. Set by the caller.
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    pub capabilities: Value,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
    /// The list methods that were followed to their last page.
    pub listed: BTreeSet<String>,
}

impl Facts {
    /// Adds what a trace shows. A revision whose lists were never asked for gets an offer with
    /// capabilities alone.
    pub fn learn(&mut self, _transport: Transport, _events: &[Event]) {
        todo!()
    }

    pub fn serves(&self, revision: Revision) -> bool {
        self.offers.contains_key(&revision)
    }
}
