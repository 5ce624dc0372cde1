//! Hands each event to the ledger and the judges.

use crate::auth;
use crate::call::{Call, Form};
use crate::event::PAGE_LIMIT;
use crate::judge::{
    death, http, http_body, http_end, incoming, limits, recovery, reply, silence, split_lines,
    strays,
};
use crate::ledger::{Ledger, MAIN};
use crate::verdicts::Verdicts;
use crate::{Ending, Event, Exchange, Facts, Judgement, Ruling, Violation, client, ruling};
use crate::{Limit, concerns, names};
use mcp_lockstep_spec::{Transport, rules};
use serde_json::Value;
use std::sync::Arc;

pub struct Monitor {
    ledger: Ledger,
    out: Verdicts,
    auth: auth::Evidence,
    is_gone: bool,
}

impl Monitor {
    pub fn new(transport: Transport, facts: Arc<Facts>) -> Self {
        Self {
            out: Verdicts::new(transport, facts.clone()),
            ledger: Ledger::new(transport, facts),
            auth: auth::Evidence::default(),
            is_gone: false,
        }
    }

    /// Judges the next event, and returns the violations that are new with it.
    pub fn observe(&mut self, event: &Event) -> &[Violation] {
        let (index, event) = (self.out.event, event.borrow_from_shelf());
        self.dispatch(&event);
        self.out.settle_since(index, |violation| concerns::of_violation(violation, &self.ledger));
        self.auth.observe(index, &event);
        self.ledger.shelve_old_calls();
        self.out.event = index + 1;
        let violations = &self.out.judgement.violations;
        &violations[violations.partition_point(|violation| violation.event < index)..]
    }

    fn dispatch(&mut self, event: &Event) {
        let (ledger, out) = (&mut self.ledger, &mut self.out);
        match event {
            Event::Sent { exchange, step, message, http } => {
                client::sent(ledger, *exchange, *step, message, http.as_deref());
                let calls = &ledger.calls[ledger.calls_of(*exchange)];
                for call in calls.iter().filter(|call| call.is_notification()) {
                    reply::record_transition(call, out);
                }
                out.judgement.messages += u64::from(step.is_some() && !self.is_gone);
            }
            Event::Split { exchange } => split_lines::written_in_parts(ledger, *exchange),
            Event::Head { exchange, status, headers } => {
                http::head(ledger, out, *exchange, *status, headers);
                recovery::head(ledger, out, *exchange, headers);
            }
            Event::Received { exchange: Some(exchange), message, sse } => {
                http_body::received(ledger, out, *exchange, message, sse.as_ref())
            }
            Event::Received { exchange: None, message, .. } => {
                incoming::judge(ledger, out, incoming::on_pipe(ledger, MAIN), message)
            }
            Event::StreamEnd { exchange, ending } => {
                if !self.is_gone {
                    http_end::ended(ledger, out, *exchange, ending);
                }
                self.is_gone |= matches!(ending, Ending::Unreachable(_));
            }
            Event::Deadline { .. } if self.is_gone || ledger.input_closed => {}
            Event::Deadline { exchange } => {
                recovery::deadline(ledger, out, *exchange);
                http_end::deadline(ledger, out, *exchange);
                silence::deadline(ledger, out, *exchange);
                ledger.channels[MAIN].memory.changes.deadline(*exchange, out);
            }
            Event::InputClosed => ledger.input_closed = true,
            Event::Lingered => death::after_input_closed(ledger, out, false),
            Event::Exit { status, stderr } => {
                self.is_gone = true;
                if ledger.input_closed {
                    death::exit_after_input_closed(ledger, out, status, stderr);
                } else {
                    death::exit(ledger, out, status, stderr);
                }
            }
            Event::LimitReached { limit } => {
                limits::reached(ledger, out, *limit);
                self.is_gone |= *limit != Limit::Pages;
            }
            Event::Overflow { exchange, limit } => {
                limits::overflow(ledger, out, *exchange, limit);
                self.is_gone |= limit != PAGE_LIMIT;
            }
        }
    }

    /// Whether a client should still wait on this exchange: for a reply, an HTTP head or the end
    /// of a body. A GET stream is owed only its head, a subscription only its acknowledgement, and
    /// unreadable stdio input or a cancelled request nothing.
    pub fn owed(&self, exchange: Exchange) -> bool {
        let ledger = &self.ledger;
        !self.is_gone
            && match ledger.web.requests.get(&exchange) {
                Some(request) => http::is_pending(ledger, exchange, request),
                None => {
                    ledger.calls[ledger.calls_of(exchange)].iter().any(Call::is_awaited)
                        || ledger.channels[MAIN].memory.changes.is_awaited(exchange)
                }
            }
    }

    /// Whether the exchange is a well-formed request that puts a tool, a prompt or a resource to
    /// work, which may fairly take long.
    pub fn runs_authors_code(&self, exchange: Exchange) -> bool {
        self.ledger.calls[self.ledger.calls_of(exchange)].iter().any(|call| {
            let names_work = call.target().is_some_and(|target| !names::is_made_up(target));
            call.form == Form::Legal
                && call.id.is_some()
                && call.revision.is_some()
                && (names_work || call.method() == "completion/complete")
        })
    }

    /// The JSON-RPC response to the exchange's (first) request.
    pub fn reply(&self, exchange: Exchange) -> Option<&Value> {
        self.ledger.calls[self.ledger.calls_of(exchange)].iter().find_map(Call::reply)
    }

    /// The server is gone or no longer answers, so further steps would show nothing.
    pub fn is_over(&self) -> bool {
        self.is_gone || self.ledger.web.is_down || silence::has_stopped(&self.ledger)
    }

    /// Whether the exchange's HTTP session lost a response, so that only another request can show
    /// whether the session has ended.
    pub fn session_may_have_ended(&self, exchange: Exchange) -> bool {
        !self.is_gone && http::session_may_have_ended(&self.ledger, exchange)
    }

    /// Whether the server has turned a request away with an HTTP status, and served none since.
    pub fn is_turning_away(&self) -> bool {
        self.ledger.web.outage.is_some()
    }

    /// Whether this is such a request, and so plain that it has to be served if it is tried again.
    /// A deadline on it says that the client has tried for long enough.
    pub fn is_worth_retrying(&self, exchange: Exchange) -> bool {
        recovery::overdue(&self.ledger, exchange).is_some()
    }

    pub fn finish(mut self) -> Judgement {
        self.close();
        auth::judge(&self.auth, &self.ledger.facts, &mut self.out);
        self.out.settle_since(0, |_| Default::default());
        self.out.judgement
    }

    /// Lets go of most of each large answer to these exchanges, which have been judged.
    pub fn abridge_answers(&mut self, exchanges: impl IntoIterator<Item = Exchange>) {
        for exchange in exchanges {
            for index in self.ledger.calls_of(exchange) {
                self.ledger.calls[index].answer.iter_mut().for_each(|(answer, _)| answer.abridge());
            }
        }
    }

    /// Rules that only forbid have held once the whole trace has been seen.
    fn close(&mut self) {
        strays::finish(&self.ledger, &mut self.out);
        let Some(last) = self.ledger.calls.iter().rfind(|call| call.answer.is_some()) else {
            return;
        };
        self.out.subject = last.subject();
        for rule in [
            &rules::SERVER_BOUNDED_OUTPUT,
            &rules::MODERN_NO_SERVER_REQUESTS,
            &rules::LOGGING_UNREQUESTED,
        ] {
            let is_broken =
                self.out.judgement.violations.iter().any(|violation| violation.rule.id == rule.id);
            if !is_broken && last.revision.is_some() {
                self.out.held(rule);
            }
        }
    }

    pub(crate) fn calls(&self) -> &[Call] {
        &self.ledger.calls
    }

    fn observe_all(&mut self, events: &[Event]) {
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

pub fn rulings(transport: Transport, facts: Arc<Facts>, events: &[Event]) -> Vec<Ruling> {
    let mut monitor = Monitor::new(transport, facts);
    monitor.out.tested = Some(Default::default());
    monitor.observe_all(events);
    auth::judge(&monitor.auth, &monitor.ledger.facts, &mut monitor.out);
    ruling::of_trace(events, &monitor.ledger, &mut monitor.out)
}
