//! Follows a server that turns requests away with an HTTP status, until it serves one again.

use crate::tracker::lifecycle::Phase;
use crate::tracker::observation::{Http, Observation, Observer};
use crate::tracker::state::{Call, Form, History, Outage, Request};
use crate::verdicts::Excuse;
use crate::wire::names::TURNED_AWAY;
use crate::wire::{Exchange, Headers};

/// No limit on size is lower than this.
const SMALL_BYTES: usize = 1024;

const NEEDS_TIME: Excuse = Excuse {
    key: "needs-time",
    reason: "The server asked for time with Retry-After, or a gateway gave up on a call that may \
             still be running, so no prompt recovery is asked of it.",
};

/// For the response to a POST.
pub fn head(history: &mut History, to: &mut dyn Observer, exchange: Exchange, headers: &Headers) {
    let request = &history.http.requests[&exchange];
    let is_turned_away = request.status.is_some_and(|status| TURNED_AWAY.contains(&status));
    let asks_for_time = !request.is_success() && headers.get("retry-after").is_some();
    if is_turned_away || asks_for_time {
        let has_outlasted_gateway = request.status == Some(504)
            && history.calls_of(exchange).iter().any(|call| call.target().is_some());
        let fresh = Outage { first: exchange, last: exchange, is_excused: false };
        let outage = history.http.outage.get_or_insert(fresh);
        outage.last = exchange;
        if asks_for_time || has_outlasted_gateway {
            outage.is_excused = true;
            to.excuse(NEEDS_TIME);
        }
    } else if request.is_success()
        && history.http.outage.take_if(|it| it.first < exchange).is_some()
    {
        to.observe(history, request.subject, Observation::Http(request, Http::Recovered));
    }
}

/// The client has tried again for as long as it waits for any answer.
pub fn deadline(history: &mut History, to: &mut dyn Observer, exchange: Exchange) {
    let (Some((request, call)), Some(outage)) =
        (history.turned_away(exchange), history.http.outage)
    else {
        return;
    };
    let first = history.http.requests.get(&outage.first).unwrap_or(request);
    to.observe(
        history,
        call.subject(),
        Observation::Http(request, Http::StillTurnedAway { call, first }),
    );
    history.http.is_down = true;
}

impl History {
    /// The request, if it was turned away though nothing about it can be the cause.
    pub fn turned_away(&self, exchange: Exchange) -> Option<(&Request, &Call)> {
        self.http.outage.filter(|outage| outage.last == exchange && !outage.is_excused)?;
        let request = self.http.requests.get(&exchange)?;
        let [call] = self.calls_of(exchange) else {
            return None;
        };
        let revision = match call.input.is_initialize() {
            true => call.asked_revision(),
            false => call.revision.filter(|_| call.is_modern() || call.phases.is(Phase::Ready)),
        };
        let is_servable = revision.is_some_and(|revision| self.facts.serves(revision))
            && request.flaws.is_empty()
            && call.id.is_some()
            && call.form == Form::Legal
            && !call.illegal
            && call.is_plain()
            && self.slow_calls().next().is_none()
            && call.message.bytes().len() <= SMALL_BYTES;
        is_servable.then_some((request, call))
    }
}
