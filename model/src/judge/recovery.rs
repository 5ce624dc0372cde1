//! A server may turn requests away with an HTTP status, but has to serve again afterwards.

use super::silence::{is_plain, slow_calls};
use crate::call::{Call, Form};
use crate::client::http::{Request, Verb};
use crate::ledger::Ledger;
use crate::lifecycle::Phase;
use crate::names::TURNED_AWAY;
use crate::verdicts::{Breach, Verdicts};
use crate::{Exchange, Excuse, Headers};
use mcp_lockstep_spec::rules;

/// No limit on size is lower than this.
const SMALL_BYTES: usize = 1024;

const NEEDS_TIME: Excuse = Excuse {
    key: "needs-time",
    reason: "The server asked for time with Retry-After, or a gateway gave up on a call that may \
             still be running, so no prompt recovery is asked of it.",
};

/// The requests that were turned away since the server last served one.
#[derive(Clone, Copy)]
pub struct Outage {
    first: Exchange,
    last: Exchange,
    /// The server has asked for time, or may still be at work that was meant to take long.
    is_excused: bool,
}

pub fn head(ledger: &mut Ledger, out: &mut Verdicts, exchange: Exchange, headers: &Headers) {
    let calls = &ledger.calls[ledger.calls_of(exchange)];
    let web = &mut ledger.web;
    let Some(request) = web.requests.get(&exchange).filter(|it| it.verb == Verb::Post) else {
        return;
    };
    let is_turned_away = request.status.is_some_and(|status| TURNED_AWAY.contains(&status));
    let asks_for_time = !request.is_success() && headers.get("retry-after").is_some();
    if is_turned_away || asks_for_time {
        let fresh = Outage { first: exchange, last: exchange, is_excused: false };
        let outage = web.outage.get_or_insert(fresh);
        outage.last = exchange;
        let has_outlasted_gateway =
            request.status == Some(504) && calls.iter().any(|call| call.target().is_some());
        if asks_for_time || has_outlasted_gateway {
            outage.is_excused = true;
            out.excuse(NEEDS_TIME);
        }
    } else if request.is_success() && web.outage.take_if(|it| it.first < exchange).is_some() {
        out.held(&rules::HTTP_RECOVERS);
    }
}

/// The client has tried again for as long as it waits for any answer.
pub fn deadline(ledger: &mut Ledger, out: &mut Verdicts, exchange: Exchange) {
    let (Some((request, call)), Some(outage)) = (overdue(ledger, exchange), ledger.web.outage)
    else {
        return;
    };
    let first = ledger.web.requests.get(&outage.first).unwrap_or(request);
    let mut summary = format!("{} got {} on every try", call.name(), status(request));
    if first.subject.step != request.subject.step {
        summary = format!("after one {}, {summary}", status(first));
    }
    out.subject = call.subject();
    // The step to avoid from now on is the one that began it.
    out.subject.step = first.subject.step.or(call.step);
    let breach = Breach::new("turned away", summary).allowing("a result, sooner or later");
    out.broke(&rules::HTTP_RECOVERS, breach.timed_out());
    ledger.web.is_down = true;
}

fn status(request: &Request) -> String {
    format!("HTTP {}", request.status.unwrap_or_default())
}

/// The request, if it was turned away though nothing about it can be the cause.
pub fn overdue(ledger: &Ledger, exchange: Exchange) -> Option<(&Request, &Call)> {
    ledger.web.outage.filter(|outage| outage.last == exchange && !outage.is_excused)?;
    let request = ledger.web.requests.get(&exchange)?;
    let [call] = &ledger.calls[ledger.calls_of(exchange)] else {
        return None;
    };
    let revision = match call.input.is_initialize() {
        true => call.asked_revision(),
        false => call.revision.filter(|_| call.is_modern() || call.phases.is(Phase::Ready)),
    };
    let is_servable = revision.is_some_and(|revision| ledger.facts.serves(revision))
        && request.flaws.is_empty()
        && call.id.is_some()
        && call.form == Form::Legal
        && !call.illegal
        && is_plain(call)
        && slow_calls(ledger).next().is_none()
        && call.message.bytes().len() <= SMALL_BYTES;
    is_servable.then_some((request, call))
}
