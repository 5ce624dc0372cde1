//! How an HTTP exchange ends, or fails to.

use super::http::{WRONG_TYPE, focus, is_fully_answered};
use super::http_refusal::refuse;
use super::lost_replies::{self, Manner};
use super::{death, events, silence, subscriptions};
use crate::call::Wait;
use crate::client::http::{Request, Verb};
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts};
use crate::{Ending, Exchange, Excuse, Violation};
use mcp_lockstep_spec::{Transport, rules};

const RESUMABLE: Excuse = Excuse {
    key: "closed-for-resumption",
    reason: "The server closed a stream after an event id and before its response, as it may. \
             Streams are not resumed, so that response was never seen.",
};
const CUT_OFF: Excuse = Excuse {
    key: "connection-cut",
    reason: "The server cut the connection of a message that was owed no reply, or was so large \
             that it may be refused.",
};
const CLOSED_AFTER_REFUSAL: Excuse = Excuse {
    key: "stream-closed-after-refusal",
    reason: "The server closed its HTTP+SSE stream after it had refused a step of the lifecycle.",
};
const HELD_UP: Excuse = Excuse {
    key: "status-held-up",
    reason: "An HTTP request that was owed no reply did not finish in time. Other work or illegal \
             input may have held it up, or no rule says that it has to finish.",
};

pub fn ended(ledger: &mut Ledger, out: &mut Verdicts, exchange: Exchange, ending: &Ending) {
    let Some(request) = ledger.web.requests.get_mut(&exchange) else {
        return;
    };
    let was_given_up = std::mem::replace(&mut request.is_done, true);
    let Some(request) = focus(ledger, out, exchange) else {
        return;
    };
    let (channel, is_refusal) =
        (request.channel, request.status.is_some() && !request.is_success());
    match ending {
        Ending::Unreachable(_) if ledger.web.reached => {
            death::exit(ledger, out, death::VANISHED, "")
        }
        _ if is_refusal => refuse(ledger, out, exchange, None),
        Ending::Finished if ledger.transport == Transport::Sse && request.verb == Verb::Post => {
            return;
        }
        Ending::Finished | Ending::Broken(_)
            if ledger.transport == Transport::Sse && request.verb == Verb::Get =>
        {
            if *ending == Ending::Finished && request.is_stream && !request.names_endpoint {
                events::no_endpoint(out, "the stream ended before it named its endpoint", false);
            }
            let owed = ledger.channels[channel]
                .open
                .iter()
                .copied()
                .find(|index| ledger.calls[*index].wait == Wait::Owed);
            owed.into_iter().for_each(|index| dropped(ledger, out, index, ENDED));
            ledger.abandon_open(channel);
            ledger.channels[channel].muddled = true;
        }
        Ending::Finished | Ending::Broken(_) => {
            let is_orderly = *ending == Ending::Finished;
            if let Some((call, manner)) = judge_end(ledger, out, exchange, request, is_orderly) {
                lost_replies::remember(ledger, call, manner);
            }
        }
        Ending::ClosedByClient | Ending::Unreachable(_) => {}
    }
    if was_given_up && *ending == Ending::Finished {
        out.retract(|violation| violation.timed_out && violation.exchange == Some(exchange));
    }
    for index in ledger.calls_of(exchange) {
        ledger.calls[index].wait = Wait::Abandoned;
    }
}

const ENDED: &str = "got no reply before the response ended";
const BROKE_OFF: &str = "got no reply before the connection broke off";

fn first_owed(ledger: &Ledger, exchange: Exchange) -> Option<usize> {
    ledger.calls_of(exchange).find(|index| ledger.calls[*index].wait == Wait::Owed)
}

/// Returns the call that was left without its response, if the session's fate may explain that.
fn judge_end(
    ledger: &Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    request: &Request,
    is_orderly: bool,
) -> Option<(usize, Manner)> {
    let calls = ledger.calls_of(exchange);
    for call in ledger.calls[calls.clone()].iter().filter(|_| is_orderly) {
        subscriptions::judge_stream_end(call, out);
    }
    if request.is_stream && is_fully_answered(&ledger.calls[calls.clone()]) {
        out.held(&rules::HTTP_STREAM_REPLY);
        if request.has_session_id {
            out.held(&rules::HTTP_SESSION_DROPPED);
        }
        out.held(&rules::HTTP_STREAM_CLOSES);
        return None;
    }
    let Some(index) = first_owed(ledger, exchange) else {
        // A server may well cut the stream of a request that was cancelled.
        let is_cut = |index: &usize| {
            let call = &ledger.calls[*index];
            !is_orderly && call.answer.is_none() && call.wait != Wait::Abandoned
        };
        let cut = calls.into_iter().find(is_cut)?;
        out.excuse(CUT_OFF);
        return Some((cut, Manner::Broken));
    };
    let call = &ledger.calls[index];
    out.subject = call.subject();
    let is_reported = |violation: &Violation| {
        violation.exchange == Some(exchange) || violation.cause == WRONG_TYPE
    };
    let manner = if is_orderly { Manner::Closed } else { Manner::Broken };
    if request.resumable && !call.is_modern() {
        out.leave_unverified(&rules::HTTP_STREAM_REPLY, RESUMABLE);
        return Some((index, if is_orderly { Manner::ClosedForResumption } else { manner }));
    } else if call.extreme && !is_orderly && request.status.is_none() {
        out.excuse(CUT_OFF);
    } else if !is_orderly {
        dropped(ledger, out, index, BROKE_OFF);
    } else if out.judgement.violations.iter().any(is_reported) {
        // It has been reported as what it got instead.
    } else if request.is_stream && !call.is_modern() {
        lost_replies::judge_closed_stream(call, out);
    } else if call.message.is_batch() {
        out.broke(&rules::JSONRPC_BATCH, super::errors::unserved_batch("was not answered in full"));
    } else {
        dropped(ledger, out, index, ENDED);
    }
    (request.is_stream || !is_orderly).then_some((index, manner))
}

/// If the server proves to have died, this violation is withdrawn in favour of the crash.
fn dropped(ledger: &Ledger, out: &mut Verdicts, index: usize, what_happened: &str) {
    let call = &ledger.calls[index];
    if ledger.transport == Transport::Sse && ledger.channels[call.channel].memory.refused_last {
        return out.excuse(CLOSED_AFTER_REFUSAL);
    }
    out.subject = call.subject();
    let (rule, breach) = silence::unanswered(ledger, index, death::DROPPED, what_happened);
    // Before 2026-07-28, a stream is only recommended to carry its response.
    let is_stream = ledger.web.requests.get(&call.exchange).is_some_and(|it| it.is_stream);
    let is_owed_for_certain = !is_stream || call.is_modern();
    out.broke(if is_owed_for_certain { rule } else { &rules::SERVER_KEEPS_SERVING }, breach);
}

/// A deadline on an exchange whose requests, if it had any, are judged as silence.
pub fn deadline(ledger: &mut Ledger, out: &mut Verdicts, exchange: Exchange) {
    let Some(request) = ledger.web.requests.get_mut(&exchange) else {
        return;
    };
    request.is_done = true;
    let Some(request) = focus(ledger, out, exchange) else {
        return;
    };
    let calls = &ledger.calls[ledger.calls_of(exchange)];
    if request.is_stream && is_fully_answered(calls) {
        out.broke(
            &rules::HTTP_STREAM_CLOSES,
            Breach::new("open", "the event stream stayed open after the response").timed_out(),
        );
        ledger.web.streams_linger = true;
    } else if request.verb == Verb::Get
        && request.is_stream
        && !request.names_endpoint
        && ledger.transport == Transport::Sse
    {
        events::no_endpoint(out, "the stream never named its endpoint", true);
    } else if let [call] = calls
        && call.is_notification()
        && request.status.is_none()
        && silence::slow_calls(ledger).next().is_none()
        && ledger.calls.iter().all(|call| !call.illegal && !call.is_awaited())
    {
        out.broke(
            &rules::HTTP_ACCEPTED,
            Breach::new("no answer", format!("the POST of {} was never answered", call.name()))
                .timed_out(),
        );
    } else if let Some(owed) = first_owed(ledger, exchange) {
        lost_replies::remember(ledger, owed, Manner::Silent);
    } else if calls.iter().all(|call| call.id.is_none()) {
        out.excuse(HELD_UP);
    }
}
