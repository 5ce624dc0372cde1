//! Follows a conversation, and turns its events into observations for the features.
//!
//! The tracker matches each response to its request, keeps the lifecycle's phases and the HTTP
//! sessions, and decides each observation's standing. It reports no violation itself.

mod answers;
mod exits;
mod http;
mod incoming;
pub mod lifecycle;
mod observation;
mod outgoing;
mod silence;
mod state;
mod tasks;

pub use answers::Tracker;
pub use exits::VANISHED;
pub use observation::{
    Awaited, DECLINED, Dropped, GENERAL_CODE, Http, INEXACT, Incoming, NO_CURRENT_LISTING,
    OTHER_FLAW, Obligation, Observation, Observer, Presence, Reply, Standing, Stray, Subscription,
    UNATTRIBUTED,
};
pub use state::{
    Arrival, Call, Channel, ExtraGet, Flaw, Form, History, Kind, Listing, MAIN, Manner, Oddity,
    PerChannel, Request, Task, Verb,
};

pub use tasks::support as task_support;

use crate::verdicts::Subject;
use crate::wire::{Ending, Event, Limit, PAGE_LIMIT};
use mcp_lockstep_spec::Transport;

impl Tracker {
    /// Enters the event in the history, and tells the observer what it shows.
    pub fn track(&mut self, event: &Event, to: &mut dyn Observer) {
        let history = &mut self.history;
        match event {
            Event::Sent { exchange, step, message, http } => {
                let calls = outgoing::sent(history, *exchange, *step, message, http.as_deref());
                let subject = Subject { exchange: Some(*exchange), step: *step, revision: None };
                to.observe(history, subject, Observation::Sent(&history.calls[calls]));
            }
            Event::Split { exchange } => {
                for index in history.indexes_of(*exchange) {
                    history.calls[index].oddities.push(Oddity::WrittenInParts);
                }
            }
            Event::Head { exchange, status, headers } => {
                http::head(history, to, *exchange, *status, headers)
            }
            Event::Received { exchange: Some(exchange), message, sse } => {
                http::body(self, to, *exchange, message, sse.as_ref())
            }
            Event::Received { exchange: None, message, .. } => {
                let arrival = history.arrival_on_pipe(MAIN);
                incoming::received(self, to, arrival, message)
            }
            Event::StreamEnd { .. } if history.is_server_gone => {}
            Event::StreamEnd { exchange, ending } => {
                if matches!(ending, Ending::Unreachable(_)) && history.http.has_responded {
                    exits::vanished(history, to, *exchange);
                }
                http::ended(self, to, *exchange, ending);
                self.history.is_server_gone = matches!(ending, Ending::Unreachable(_));
            }
            Event::Deadline { .. } if history.is_server_gone || history.is_input_closed => {}
            Event::Deadline { exchange } => {
                http::deadline(history, to, *exchange);
                silence::deadline(history, to, *exchange);
                to.observe(history, Subject::default(), Observation::Deadline(*exchange));
            }
            Event::InputClosed => history.is_input_closed = true,
            Event::Lingered => to.observe(history, Subject::default(), Observation::Lingered),
            Event::Exit { status, stderr } => {
                history.is_server_gone = true;
                exits::exited(history, to, status, stderr);
            }
            Event::LimitReached { limit } => limit_reached(history, to, *limit),
            Event::Overflow { limit, .. } if limit == PAGE_LIMIT => {
                limit_reached(history, to, Limit::Pages)
            }
            Event::Overflow { exchange, limit } => {
                history.is_server_gone = true;
                let own = exchange.and_then(|exchange| history.calls_of(exchange).first());
                let call = own.or(history.calls.last());
                let subject = call.map(Call::subject).unwrap_or_default();
                to.observe(history, subject, Observation::Overflowed { call, limit });
            }
        }
        if self.history.transport != Transport::Stdio {
            to.observe(&self.history, Subject::default(), Observation::HttpEvent(event));
        }
    }

    /// Decides what the responses were for that only the end of the trace can explain.
    pub fn resolve_strays(&self, to: &mut dyn Observer) {
        incoming::resolve_strays(&self.history, to);
    }

    pub fn end(&self, to: &mut dyn Observer) {
        let last = self.history.calls.iter().rfind(|call| call.answer.is_some());
        let subject = last.map(Call::subject).unwrap_or_default();
        to.observe(&self.history, subject, Observation::TraceEnded);
    }
}

fn limit_reached(history: &mut History, to: &mut dyn Observer, limit: Limit) {
    history.is_server_gone |= limit != Limit::Pages;
    let subject = history.calls.last().map(Call::subject).unwrap_or_default();
    to.observe(history, subject, Observation::LimitReached(limit));
}
