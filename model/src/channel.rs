//! What the model knows of one stdio process or one HTTP session.

use crate::id::Id;
use crate::judge::Memory;
use crate::lifecycle::{Phase, Phases};
use crate::verdicts::Subject;
use crate::{Facts, Message};
use fnv::{FnvHashMap, FnvHashSet};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// stdio, or one stream of HTTP+SSE: all replies share it.
    Pipe,
    Session,
    /// The handshake traffic of an HTTP server that issues no session ids.
    Sessionless,
    /// All 2026-07-28 traffic on HTTP.
    Stateless,
}

/// Which era's traffic a pipe has carried. A server need not serve both in one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    Untouched,
    Legacy,
    Modern,
    Mixed,
}

pub struct Channel {
    pub kind: Kind,
    pub era: Era,
    /// The phases possible if nothing in flight has been processed.
    pub settled: Phases,
    pub handshakes_in_flight: usize,
    pub deletes_in_flight: usize,
    /// A DELETE got 202, which promises the end without saying when, and no 404 has shown it yet.
    pub is_ending: bool,
    /// A GET that got 404. That says that the session has ended, unless a later POST is served.
    pub unrouted_get: Option<Subject>,
    pub handshakes: usize,
    pub initialized_sent: bool,
    pub revision: Option<Revision>,
    /// From the `initialize` result.
    pub capabilities: Option<Value>,
    /// From each `initialize` that was sent.
    pub client_capabilities: Vec<Value>,
    /// The client has broken a rule here.
    pub tainted: bool,
    /// The phase can no longer be known.
    pub muddled: bool,
    /// Unanswered requests, as indexes of calls.
    pub open: BTreeSet<usize>,
    pub by_id: FnvHashMap<Id, Vec<usize>>,
    pub by_progress_token: FnvHashMap<Id, Vec<usize>>,
    /// Ids, without their type, that were cancelled before any request used them.
    pub cancelled_ahead: FnvHashSet<String>,
    /// The latest call to have been answered.
    pub last_answered: Option<usize>,
    pub last_notification: Option<usize>,
    /// The worst form of input so far that a server may answer with an error without an id.
    pub excuse: Option<NamelessError>,
    pub unreadable: Vec<Arc<Message>>,
    pub memory: Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NamelessError {
    /// JSON-RPC prescribes the error code.
    Malformed,
    /// Any error code will do.
    Unusual,
}

impl Channel {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            era: Era::Untouched,
            settled: Phases::only(Phase::Fresh),
            handshakes_in_flight: 0,
            deletes_in_flight: 0,
            is_ending: false,
            unrouted_get: None,
            handshakes: 0,
            initialized_sent: false,
            revision: None,
            capabilities: None,
            client_capabilities: Vec::new(),
            tainted: false,
            muddled: false,
            open: BTreeSet::new(),
            by_id: FnvHashMap::default(),
            by_progress_token: FnvHashMap::default(),
            cancelled_ahead: FnvHashSet::default(),
            last_answered: None,
            last_notification: None,
            excuse: None,
            unreadable: Vec::new(),
            memory: Memory::default(),
        }
    }

    /// The phases possible now, whichever calls in flight have been processed.
    pub fn phases(&self) -> Phases {
        let mut phases = self.settled;
        if self.handshakes_in_flight > 0 {
            phases = phases.union(self.after_handshake());
        }
        if self.deletes_in_flight > 0 {
            phases = phases.with(Phase::Ended);
        }
        phases
    }

    /// An `initialized` that went out before the result came may or may not have counted.
    pub fn after_handshake(&self) -> Phases {
        let greeted = Phases::only(Phase::Greeted);
        if self.initialized_sent { greeted.with(Phase::Ready) } else { greeted }
    }

    /// The revision that governs what the server says on its own account.
    pub fn server_revision(&self, facts: &Facts) -> Option<Revision> {
        // What comes before the first answer may have been written before the server knew the era.
        let opened_modern = self.era == Era::Modern && self.last_answered.is_some();
        if facts.is_modern_only() || (facts.is_modern() && opened_modern) {
            Some(Revision::MODERN)
        } else {
            self.revision.filter(|_| self.era != Era::Mixed)
        }
    }

    /// The server's capabilities in this revision, once they are known.
    pub fn capabilities<'a>(
        &'a self,
        revision: Option<Revision>,
        facts: &'a Facts,
    ) -> Option<&'a Value> {
        let capabilities = match revision? {
            revision if revision.is_modern() => &facts.offers.get(&revision)?.capabilities,
            _ => self.capabilities.as_ref()?,
        };
        capabilities.is_object().then_some(capabilities)
    }

    pub fn excuse(&mut self, excuse: NamelessError) {
        self.excuse = self.excuse.max(Some(excuse));
    }
}
