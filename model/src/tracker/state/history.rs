//! Everything that the client has sent, by channel, and what has become of it.

use super::call::{Call, Wait};
use super::channel::{Channel, Kind};
use super::request::{HttpState, Request, Verb};
use crate::verdicts::Subject;
use crate::wire::{Exchange, Facts, concerns};
use fnv::FnvHashMap;
use mcp_lockstep_spec::Transport;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// On stdio the only channel, and on HTTP the one for 2026-07-28.
pub const MAIN: usize = 0;
/// On HTTP, the channel for handshake traffic that has no session.
pub const SESSIONLESS: usize = 1;
/// The latest calls stay parsed, since they are the ones that are read again.
const CALLS_KEPT_PARSED: usize = 128;

/// One deadline may be a dropped request. Two in a row are a server that has stopped.
const SILENCES_TO_GIVE_UP: usize = 2;

/// Only the tracker changes it. Features read it.
pub struct History {
    pub transport: Transport,
    pub facts: Arc<Facts>,
    pub calls: Vec<Call>,
    pub channels: Vec<Channel>,
    pub http: HttpState,
    pub is_input_closed: bool,
    /// The server has exited or cannot be reached, or the client has stopped reading its output.
    pub is_server_gone: bool,
    pub(in crate::tracker) calls_by_exchange: FnvHashMap<Exchange, Range<usize>>,
    /// How many calls have had their turn to be shelved.
    shelved: usize,
}

/// Where a message arrived.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub channel: usize,
    /// The POST whose response carried it.
    pub post: Option<Exchange>,
    pub subject: Subject,
}

impl History {
    pub fn new(transport: Transport, facts: Arc<Facts>) -> Self {
        let kinds: &[Kind] = match transport {
            Transport::Stdio => &[Kind::Pipe],
            Transport::Http | Transport::Sse => &[Kind::Stateless, Kind::Sessionless],
        };
        Self {
            transport,
            facts,
            calls: Vec::new(),
            channels: kinds.iter().copied().map(Channel::new).collect(),
            calls_by_exchange: FnvHashMap::default(),
            http: HttpState::default(),
            is_input_closed: false,
            is_server_gone: false,
            shelved: 0,
        }
    }

    pub fn add_channel(&mut self, kind: Kind) -> usize {
        self.channels.push(Channel::new(kind));
        self.channels.len() - 1
    }

    /// The indexes of the calls that the exchange sent.
    pub fn indexes_of(&self, exchange: Exchange) -> Range<usize> {
        self.calls_by_exchange.get(&exchange).cloned().unwrap_or_default()
    }

    pub fn calls_of(&self, exchange: Exchange) -> &[Call] {
        &self.calls[self.indexes_of(exchange)]
    }

    pub fn is_open(&self, index: usize) -> bool {
        self.channels[self.calls[index].channel].open.contains(&index)
    }

    pub fn open_calls(&self, channel: usize) -> impl Iterator<Item = &Call> {
        self.channels[channel].open.iter().map(|index| &self.calls[*index])
    }

    /// The unanswered calls, cancelled or not, that run the author's code. They may hold up a
    /// server which does one thing at a time.
    pub fn slow_calls(&self) -> impl Iterator<Item = &Call> {
        (0..self.channels.len())
            .flat_map(|channel| self.open_calls(channel))
            .filter(|open| open.target().is_some())
    }

    /// The exchange of the latest call. Any call with a greater one is sent after this moment.
    pub fn now(&self) -> Exchange {
        self.calls.last().map_or(0, |call| call.exchange)
    }

    /// The latest call to have been answered on any channel.
    pub fn last_answered(&self) -> Option<usize> {
        self.channels.iter().filter_map(|channel| channel.last_answered).max()
    }

    /// Whether the exchange sent requests, and each has had its response.
    pub fn is_fully_answered(&self, exchange: Exchange) -> bool {
        let calls = self.calls_of(exchange);
        calls.iter().any(|call| call.id.is_some())
            && calls.iter().all(|call| call.id.is_none() || call.answer.is_some())
    }

    /// Whether the request named a session that the server had issued, and its status tells
    /// something about that session.
    pub fn is_in_session(&self, request: &Request) -> bool {
        request.has_telling_status()
            && request.has_session_id
            && self.channels[request.channel].kind == Kind::Session
    }

    /// The tools, prompts and resources that these calls name.
    pub fn concerns_of<'a>(&self, calls: impl IntoIterator<Item = &'a Call>) -> BTreeSet<String> {
        let named = |call: &Call| concerns::of_request(call.json(), &self.facts);
        calls.into_iter().filter_map(named).collect()
    }

    /// A message on a shared stream is put down to the latest step that was sent there.
    pub fn arrival_on_pipe(&self, channel: usize) -> Arrival {
        let latest = self.calls.iter().rfind(|call| call.channel == channel && call.step.is_some());
        let revision = self.channels[channel].server_revision(&self.facts);
        let subject = Subject { revision, ..latest.map(Call::subject).unwrap_or_default() };
        Arrival { channel, post: None, subject }
    }

    /// Whether the server is gone or no longer answers.
    pub fn has_stopped(&self) -> bool {
        let is_silent = |channel: &Channel| channel.deadlines.in_a_row >= SILENCES_TO_GIVE_UP;
        self.is_server_gone || self.http.is_down || self.channels.iter().any(is_silent)
    }

    /// Whether a client should still wait on this exchange.
    pub fn is_pending(&self, exchange: Exchange) -> bool {
        let calls = self.calls_of(exchange);
        let is_awaited = calls.iter().any(Call::is_awaited);
        let Some(request) = self.http.requests.get(&exchange) else { return is_awaited };
        if request.is_done {
            return is_awaited && self.transport == Transport::Sse;
        }
        match (request.status, request.verb) {
            _ if request.is_listener => false,
            (None, _) => calls.is_empty() || calls.iter().any(|call| call.wait != Wait::Abandoned),
            _ if !request.is_stream => true,
            (_, Verb::Post) => {
                is_awaited || (self.is_fully_answered(exchange) && !self.http.streams_linger)
            }
            _ => self.transport == Transport::Sse && !request.names_endpoint,
        }
    }

    /// Lets each open request on the channel have met the phases that are possible now.
    pub fn spread_phases(&mut self, channel: usize) {
        let channel = &self.channels[channel];
        for index in &channel.open {
            let call = &mut self.calls[*index];
            call.phases = call.phases.union(channel.phases());
        }
    }

    /// Keeps a long session small in memory.
    pub fn shelve_old_calls(&mut self) {
        let old = self.calls.len().saturating_sub(CALLS_KEPT_PARSED);
        for index in std::mem::replace(&mut self.shelved, old)..old {
            if !self.is_open(index) {
                let call = &mut self.calls[index];
                call.message.shelve();
                call.answer.iter_mut().for_each(|(answer, _)| answer.shelve());
            }
        }
    }

    pub fn abandon_open(&mut self, channel: usize) {
        for index in &self.channels[channel].open {
            self.calls[*index].wait = Wait::Abandoned;
        }
    }
}
