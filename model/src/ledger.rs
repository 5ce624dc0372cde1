//! Everything that the client has sent, by connection.

use crate::call::{Call, Wait};
use crate::channel::{Channel, Kind};
use crate::client::http::Web;
use crate::{Exchange, Facts};
use fnv::FnvHashMap;
use mcp_lockstep_spec::Transport;
use std::ops::Range;
use std::sync::Arc;

/// On stdio the only channel, and on HTTP the one for 2026-07-28.
pub const MAIN: usize = 0;
/// On HTTP, the channel for handshake traffic that has no session.
pub const SESSIONLESS: usize = 1;

/// The latest calls stay parsed, since they are the ones that are read again.
const CALLS_KEPT_PARSED: usize = 128;

pub struct Ledger {
    pub transport: Transport,
    pub facts: Arc<Facts>,
    pub calls: Vec<Call>,
    pub channels: Vec<Channel>,
    pub calls_by_exchange: FnvHashMap<Exchange, Range<usize>>,
    pub web: Web,
    pub input_closed: bool,
    /// How many calls have had their turn to be shelved.
    shelved: usize,
}

impl Ledger {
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
            web: Web::default(),
            input_closed: false,
            shelved: 0,
        }
    }

    pub fn add_channel(&mut self, kind: Kind) -> usize {
        self.channels.push(Channel::new(kind));
        self.channels.len() - 1
    }

    pub fn calls_of(&self, exchange: Exchange) -> Range<usize> {
        self.calls_by_exchange.get(&exchange).cloned().unwrap_or_default()
    }

    pub fn is_open(&self, index: usize) -> bool {
        self.channels[self.calls[index].channel].open.contains(&index)
    }

    pub fn open_calls(&self, channel: usize) -> impl Iterator<Item = &Call> {
        self.channels[channel].open.iter().map(|index| &self.calls[*index])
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
