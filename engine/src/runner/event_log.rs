//! The events of one case, judged as they come and kept within the limits on memory.

use crate::settings::Limits;
use mcp_lockstep_core::script::Answer;
use mcp_lockstep_core::trace;
use mcp_lockstep_model::{
    Event, Exchange, Facts, Judgement, Message, Monitor, judge, outside_strings,
};
use mcp_lockstep_spec::Transport;
use std::collections::HashSet;
use std::sync::Arc;

/// What it costs in memory to keep a message, and each value and object once they are parsed.
const MESSAGE_COST: usize = 256;
const VALUE_COST: usize = 128;
const OBJECT_COST: usize = 320;
/// A request also has to be answered, so that about a thousand make a flood.
const REQUEST_COST: usize = 32 << 10;
/// A trace that costs more keeps only the bytes of its messages.
const SHELVED_BEYOND: usize = 512 << 10;
/// The latest events stay parsed, since they are the ones that are read again.
const EVENTS_KEPT_PARSED: usize = 256;
/// How much of a flood stays in the trace, as evidence.
const FLOOD_MESSAGES_KEPT: usize = 8;
const FLOOD_BYTES_KEPT: usize = 64 << 10;

pub struct EventLog {
    pub transport: Transport,
    facts: Arc<Facts>,
    pub monitor: Monitor,
    events: Vec<Event>,
    /// Where each exchange begins in `events`.
    openings: Vec<usize>,
    /// The cost of all that the server has sent.
    pub total: usize,
    /// The cost of what is still held of that.
    held: usize,
    may_abridge: bool,
    /// The exchanges whose answers a script has yet to read, and the events that showed violations.
    needed_exchanges: HashSet<Exchange>,
    needed_events: HashSet<usize>,
    /// The cost of what the server has sent since it last answered a step.
    cost_since_answer: usize,
    /// How many steps still wait for an answer.
    unanswered_steps: usize,
    last_step: Option<usize>,
    /// The index of the first event after the latest answer to a step.
    first_since_answer: usize,
    capacity: Capacity,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Capacity {
    Enough,
    /// Legitimate answers to very many steps add up to more than one execution may hold.
    Full,
    /// Too much has come without an answer to a step.
    Flooded,
}

impl EventLog {
    pub fn new(transport: Transport, facts: Arc<Facts>, may_abridge: bool) -> Self {
        Self {
            transport,
            monitor: Monitor::new(transport, facts.clone()),
            facts,
            events: Vec::new(),
            openings: Vec::new(),
            total: 0,
            held: 0,
            may_abridge,
            needed_exchanges: HashSet::new(),
            needed_events: HashSet::new(),
            cost_since_answer: 0,
            unanswered_steps: 0,
            last_step: None,
            first_since_answer: 0,
            capacity: Capacity::Enough,
        }
    }

    pub fn next_exchange(&self) -> Exchange {
        self.openings.len()
    }

    pub fn record(&mut self, event: Event) {
        if !self.monitor.observe(&event).is_empty() {
            self.needed_events.insert(self.events.len());
        }
        match &event {
            Event::Sent { step, exchange, .. } => {
                self.openings.push(self.events.len());
                // All the pages of a list are one step's, and so count as one answer.
                if step.is_some() && *step != self.last_step {
                    self.last_step = *step;
                    self.unanswered_steps += usize::from(self.monitor.owed(*exchange));
                }
            }
            Event::Received { message, .. }
                if self.unanswered_steps > 0
                    && message.json().is_some_and(|json| json.get("method").is_none()) =>
            {
                self.unanswered_steps -= 1;
                (self.cost_since_answer, self.first_since_answer) = (0, self.events.len() + 1);
            }
            _ => {}
        }
        self.events.push(event);
        if let Some(old) = self.events.iter_mut().nth_back(EVENTS_KEPT_PARSED) {
            old.shelve();
        }
    }

    pub fn last_showed_violation(&self) -> bool {
        self.needed_events.contains(&self.events.len().wrapping_sub(1))
    }

    /// Keeps the answer to this exchange from being abridged.
    pub fn keep_whole(&mut self, exchange: Exchange) {
        self.needed_exchanges.insert(exchange);
    }

    pub fn last(&self) -> Option<&Event> {
        self.events.last()
    }

    /// The step that opened an exchange, and what it sent.
    pub fn opening(&self, exchange: Exchange) -> Option<(usize, &Message)> {
        match &self.events[*self.openings.get(exchange)?] {
            Event::Sent { step, message, .. } => Some(((*step)?, message)),
            _ => None,
        }
    }

    pub fn answer(&self, exchange: Exchange) -> Answer {
        let opening = self.openings.get(exchange);
        opening.map_or_else(Answer::default, |&at| trace::answer_in(&self.events[at..]))
    }

    pub fn count_requests(&mut self, requests: usize) {
        self.cost_since_answer += requests * REQUEST_COST;
    }

    /// Adds a message's cost before it is parsed, and returns whether there is room to parse it.
    pub fn admit(&mut self, bytes: &[u8], limits: &Limits) -> Capacity {
        let cost = cost(bytes);
        self.total += cost;
        self.cost_since_answer += cost;
        if self.cost_since_answer > limits.message_bytes.saturating_mul(2) {
            self.capacity = Capacity::Flooded;
        } else if self.held + cost > limits.case_bytes {
            self.make_room();
            // Without room to spare, each further message would have us go through them all again.
            if self.held + cost > limits.case_bytes - limits.case_bytes / 8 {
                self.capacity = Capacity::Full;
            }
        }
        self.held += cost;
        self.capacity
    }

    /// Frees memory by dropping the parsed form of judged messages, and truncating long answers.
    fn make_room(&mut self) {
        let is_step = |event: &Event| matches!(event, Event::Sent { step: Some(_), .. });
        let latest = self.events.iter().rposition(is_step).unwrap_or(0);
        if self.may_abridge {
            let id_of =
                |message: &Message| Some(message.borrow_from_shelf().json()?.get("id")?.clone());
            let needed = self.needed_exchanges.iter().filter_map(|it| self.opening(*it));
            let needed_ids: HashSet<_> = needed.filter_map(|(_, request)| id_of(request)).collect();
            for (index, event) in self.events[..latest].iter_mut().enumerate() {
                if let Event::Received { message, .. } = event
                    && !self.needed_events.contains(&index)
                    && !id_of(message).is_some_and(|id| needed_ids.contains(&id))
                {
                    message.abridge();
                }
            }
            let earlier = 0..self.openings.partition_point(|opening| *opening < latest);
            self.monitor.abridge_answers(earlier.filter(|it| !self.needed_exchanges.contains(it)));
        }
        self.events.iter_mut().for_each(Event::shelve);
        let size = |event: &Event| match event {
            Event::Received { message, .. } => MESSAGE_COST + message.bytes().len(),
            _ => 0,
        };
        self.held = self.events.iter().map(size).sum();
    }

    pub fn finish(self) -> (Vec<Event>, Judgement) {
        let (mut events, mut judgement) = (self.events, self.monitor.finish());
        if self.capacity == Capacity::Flooded && trim_flood(&mut events, self.first_since_answer) {
            judgement = judge(self.transport, self.facts, &events);
        }
        // Several traces may wait for triage, long after their cases gave up the permit for bulk.
        if self.total > SHELVED_BEYOND {
            events.iter_mut().for_each(Event::shelve);
        }
        (events, judgement)
    }
}

/// Keeps only the beginning of a flood and the overflow that ended it, since traces are kept for a
/// long time. Returns whether anything was dropped.
fn trim_flood(events: &mut Vec<Event>, began: usize) -> bool {
    let (mut messages, mut bytes) = (0, 0);
    let is_excess = |event: &Event| {
        if let Event::Received { message, .. } = event {
            (messages, bytes) = (messages + 1, bytes + message.bytes().len());
        }
        messages > FLOOD_MESSAGES_KEPT || bytes > FLOOD_BYTES_KEPT
    };
    let excess = events.iter().skip(began).position(is_excess);
    let overflow = events.iter().rposition(|event| matches!(event, Event::Overflow { .. }));
    let Some((excess, overflow)) = excess.zip(overflow) else {
        return false;
    };
    events.truncate(overflow + 1);
    events.drain((began + excess).min(overflow)..overflow);
    events.shrink_to_fit();
    true
}

/// Roughly the memory that these bytes take once parsed, which can be a hundred times their length.
fn cost(bytes: &[u8]) -> usize {
    let of_structure = outside_strings(bytes).map(|byte| match byte {
        b',' | b'[' => VALUE_COST,
        b'{' => OBJECT_COST,
        _ => 0,
    });
    MESSAGE_COST + bytes.len() + of_structure.sum::<usize>()
}
