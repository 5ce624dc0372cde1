//! Judges events as they come, and tells a running client what it should wait for.

use super::dispatch::Dispatcher;
use crate::tracker::{Call, Form, Tracker};
use crate::verdicts::{Judgement, Violation};
use crate::wire::{Event, Exchange, Facts, names};
use mcp_lockstep_spec::Transport;
use serde_json::Value;
use std::sync::Arc;

pub struct Monitor {
    pub(super) tracker: Tracker,
    pub(super) features: Dispatcher,
}

impl Monitor {
    pub fn new(transport: Transport, facts: Arc<Facts>) -> Self {
        Self {
            features: Dispatcher::new(transport, facts.clone()),
            tracker: Tracker::new(transport, facts),
        }
    }

    /// Judges the next event, and returns the violations that are new with it.
    pub fn observe(&mut self, event: &Event) -> &[Violation] {
        self.tracker.track(&event.borrow_from_shelf(), &mut self.features);
        let violations = self.features.end_event(&self.tracker.history);
        self.tracker.history.shelve_old_calls();
        violations
    }

    /// Whether a client should still wait on this exchange: for a reply, an HTTP head or the end
    /// of a body. A GET stream is owed only its head, a subscription only its acknowledgement, and
    /// unreadable stdio input or a cancelled request nothing.
    pub fn owed(&self, exchange: Exchange) -> bool {
        let history = &self.tracker.history;
        !history.is_server_gone && (history.is_pending(exchange) || self.features.awaits(exchange))
    }

    /// Whether the exchange is a well-formed request that puts a tool, a prompt or a resource to
    /// work, which may fairly take long.
    pub fn runs_authors_code(&self, exchange: Exchange) -> bool {
        self.tracker.history.calls_of(exchange).iter().any(|call| {
            let names_work = call.target().is_some_and(|target| !names::is_made_up(target));
            call.form == Form::Legal
                && call.id.is_some()
                && call.revision.is_some()
                && (names_work || matches!(call.method(), "completion/complete" | "tasks/result"))
        })
    }

    /// The JSON-RPC response to the exchange's (first) request.
    pub fn reply(&self, exchange: Exchange) -> Option<&Value> {
        self.tracker.history.calls_of(exchange).iter().find_map(Call::reply)
    }

    /// Whether the server is gone or no longer answers, so that further steps would show nothing.
    pub fn is_over(&self) -> bool {
        self.tracker.history.has_stopped()
    }

    /// Whether the exchange's HTTP session lost a response, so that only another request can show
    /// whether the session has ended.
    pub fn session_may_have_ended(&self, exchange: Exchange) -> bool {
        let history = &self.tracker.history;
        let request = history.http.requests.get(&exchange).filter(|_| !history.is_server_gone);
        request.is_some_and(|request| history.channels[request.channel].may_have_ended())
    }

    /// If the server closed the exchange's stream before the response and expects the client back:
    /// the event id to resume from, and the milliseconds to wait first if it named any.
    pub fn resumption_point(&self, exchange: Exchange) -> Option<(&str, Option<u64>)> {
        let history = &self.tracker.history;
        let request = history.http.requests.get(&exchange).filter(|it| it.was_closed_early)?;
        let id = request.last_event_id.as_deref().filter(|_| !history.is_fully_answered(exchange));
        Some((id?, request.retry))
    }

    /// Whether the server has turned a request away with an HTTP status, and served none since.
    pub fn is_turning_away(&self) -> bool {
        self.tracker.history.http.outage.is_some()
    }

    /// Whether this request was turned away, and is so plain that a retry has to be served.
    /// A deadline on it says that the client has tried for long enough.
    pub fn is_worth_retrying(&self, exchange: Exchange) -> bool {
        self.tracker.history.turned_away(exchange).is_some()
    }

    /// Saves memory by shortening the long strings in these exchanges' answers, once they are judged.
    pub fn abridge_answers(&mut self, exchanges: impl IntoIterator<Item = Exchange>) {
        let history = &mut self.tracker.history;
        for exchange in exchanges {
            for index in history.indexes_of(exchange) {
                history.calls[index].answer.iter_mut().for_each(|(answer, _)| answer.abridge());
            }
        }
    }

    pub fn finish(mut self) -> Judgement {
        self.tracker.resolve_strays(&mut self.features);
        self.tracker.end(&mut self.features);
        self.features.collector.finish()
    }

    pub(super) fn observe_all(&mut self, events: &[Event]) {
        for event in events {
            self.observe(event);
        }
    }
}

/// Judges a saved trace exactly as it would have been judged live.
pub fn judge(transport: Transport, facts: Arc<Facts>, events: &[Event]) -> Judgement {
    let mut monitor = Monitor::new(transport, facts);
    monitor.observe_all(events);
    monitor.finish()
}
