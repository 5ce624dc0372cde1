//! What is known of one stdio process or one HTTP session.

use super::call::Call;
use super::listings::Listings;
use super::request::{ExtraGet, SeenEvent};
use super::task::Task;
use crate::tracker::lifecycle::{Duty, Phase, Phases};
use crate::wire::{Exchange, Facts, Id, Message};
use fnv::{FnvHashMap, FnvHashSet};
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// stdio, or one stream of HTTP+SSE: all replies share it.
    #[default]
    Pipe,
    Session,
    /// The handshake traffic of an HTTP server that issues no session ids.
    Sessionless,
    /// All 2026-07-28 traffic on HTTP.
    Stateless,
}

/// Which era's traffic a pipe has carried. A server need not serve both in one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Era {
    #[default]
    Untouched,
    Legacy,
    Modern,
    Mixed,
}

#[derive(Default)]
pub struct Channel {
    pub kind: Kind,
    pub era: Era,
    /// The phases possible if nothing in flight has been processed.
    pub settled: Phases,
    /// How many `initialize` requests have been served.
    pub handshakes: usize,
    pub handshakes_in_flight: usize,
    pub deletes_in_flight: usize,
    /// A DELETE got 202, which promises the end without saying when, and no 404 has shown it yet.
    pub is_ending: bool,
    pub initialized_sent: bool,
    pub revision: Option<Revision>,
    /// From the `initialize` result.
    pub capabilities: Option<Value>,
    /// From each `initialize` that was sent.
    pub client_capabilities: Vec<Value>,
    pub listings: Listings,
    /// The tasks that were created here, by id.
    pub tasks: FnvHashMap<String, Task>,

    /// The client has broken a rule here.
    pub had_illegal_input: bool,
    /// The phase can no longer be known.
    pub is_state_unknown: bool,
    /// The worst input so far that a server may answer with an error without an id.
    pub unanswerable: Option<Unanswerable>,
    /// The messages that we sent and could not read ourselves.
    pub unreadable: Vec<Arc<Message>>,

    /// Unanswered requests, as indexes of calls.
    pub open: BTreeSet<usize>,
    pub by_id: FnvHashMap<Id, Vec<usize>>,
    /// The latest call to have been answered.
    pub last_answered: Option<usize>,

    // The rest serves only the tracker's own decisions.
    /// Ids, without their type, that were cancelled before any request used them.
    pub(in crate::tracker) cancelled_ahead: FnvHashSet<String>,
    pub(in crate::tracker) last_notification: Option<usize>,
    /// A script has opened a GET stream.
    pub(in crate::tracker) has_listened: bool,
    /// A script's latest extra GET, until a later request shows whether the session outlived it.
    pub(in crate::tracker) extra_get: Option<(Exchange, ExtraGet)>,
    /// By event id.
    pub(in crate::tracker) events: FnvHashMap<String, SeenEvent>,
    /// The last thing that the server did was to refuse a step of the lifecycle.
    pub(in crate::tracker) refused_last: bool,
    pub(in crate::tracker) deadlines: MissedDeadlines,
    pub(in crate::tracker) strays: Vec<PendingStray>,
    pub(in crate::tracker) losses: Vec<LostReply>,
}

/// Input whose id a server need not be able to read, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unanswerable {
    /// JSON-RPC prescribes the error code.
    Malformed,
    /// Any error code will do.
    Unusual,
}

#[derive(Default)]
pub struct MissedDeadlines {
    /// How many have passed since the last answer, each on a call sent after the one before passed.
    pub in_a_row: usize,
    /// The first call that was sent after the latest of them passed.
    pub first_call_after: Option<usize>,
    /// The server is taken to have stopped, and has answered nothing since.
    pub has_hung: bool,
}

/// A response that answers a notification, or else an open request under the wrong id. What
/// becomes of that request tells which.
pub struct PendingStray {
    pub notification: usize,
    pub requests: Vec<usize>,
    pub event: usize,
    pub quoted: String,
}

/// A request whose HTTP exchange ended or fell silent without its response.
pub struct LostReply {
    pub call: usize,
    pub manner: Manner,
    /// How many calls had been sent by then.
    pub sent_by_then: usize,
}

/// How a response was lost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// Its event stream ended properly.
    Closed,
    /// The same, after an event id from which the client could have resumed.
    ClosedForResumption,
    /// Its connection broke off.
    Broken,
    /// Its deadline passed while the response stayed open.
    Silent,
}

impl Channel {
    pub fn new(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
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

    /// Notes input after which the server may send an error without an id.
    pub fn note_unanswerable(&mut self, input: Unanswerable) {
        self.unanswerable = self.unanswerable.max(Some(input));
    }

    /// Whether the session has lost a response, and has answered no later request.
    pub fn may_have_ended(&self) -> bool {
        let is_latest = |loss: &LostReply| self.last_answered < Some(loss.sent_by_then);
        self.kind == Kind::Session && !self.is_state_unknown && self.losses.iter().any(is_latest)
    }

    /// The table's duty, where the transport gives the server a handshake state to keep.
    pub fn duty(&self, call: &Call, facts: &Facts) -> Duty {
        let has_state = self.kind == Kind::Pipe || (self.kind == Kind::Session && facts.sessions);
        let may_be_locked = self.era == Era::Mixed && call.phases.may_be_unopened();
        match call.phases.duty(call.input) {
            Duty::Refuse(_) if !has_state => Duty::Either,
            Duty::Serve(_) if may_be_locked || (!has_state && call.input.is_initialize()) => {
                Duty::Either
            }
            Duty::Serve(rule)
                if rule.id == rules::LIFECYCLE_EARLY_PING.id && facts.newest_legacy().is_none() =>
            {
                Duty::Either
            }
            duty => duty,
        }
    }
}

/// A value for each channel, made when it is first needed.
#[derive(Default)]
pub struct PerChannel<T>(Vec<T>);

impl<T: Default> PerChannel<T> {
    pub fn of(&mut self, channel: usize) -> &mut T {
        if channel >= self.0.len() {
            self.0.resize_with(channel + 1, T::default);
        }
        &mut self.0[channel]
    }
}
