//! How an HTTP exchange ends, or fails to.

use super::http::{WRONG_TYPE, focus, is_fully_answered};
use super::http_body::refuse;
use super::{death, lost_replies, silence, subscriptions};
use crate::call::Wait;
use crate::client::http::{Request, Verb};
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts};
use crate::{Ending, Exchange, Violation};
use mcp_lockstep_spec::{Revision, Transport, rules};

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
            let owed = ledger.channels[channel]
                .open
                .iter()
                .copied()
                .find(|index| ledger.calls[*index].wait == Wait::Owed);
            owed.into_iter().for_each(|index| dropped(ledger, out, index));
            ledger.abandon_open(channel);
            ledger.channels[channel].muddled = true;
        }
        Ending::Finished | Ending::Broken(_) => {
            judge_end(ledger, out, exchange, request, *ending == Ending::Finished);
            if let Some(owed) = first_owed(ledger, exchange).filter(|_| request.is_stream) {
                lost_replies::remember(ledger, owed);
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

fn first_owed(ledger: &Ledger, exchange: Exchange) -> Option<usize> {
    ledger.calls_of(exchange).find(|index| ledger.calls[*index].wait == Wait::Owed)
}

fn judge_end(
    ledger: &Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    request: &Request,
    is_orderly: bool,
) {
    let calls = ledger.calls_of(exchange);
    for call in ledger.calls[calls.clone()].iter().filter(|_| is_orderly) {
        subscriptions::judge_stream_end(call, out);
    }
    if request.is_stream && is_fully_answered(&ledger.calls[calls]) {
        out.held(&rules::HTTP_STREAM_REPLY);
        if request.has_session_id {
            out.held(&rules::HTTP_SESSION_DROPPED);
        }
        return out.held(&rules::HTTP_STREAM_CLOSES);
    }
    let Some(index) = first_owed(ledger, exchange) else {
        return;
    };
    let call = &ledger.calls[index];
    out.subject = call.subject();
    let is_reported = |violation: &Violation| {
        violation.exchange == Some(exchange) || violation.cause == WRONG_TYPE
    };
    if (request.resumable && !call.is_modern())
        || (call.extreme && !is_orderly)
        || out.judgement.violations.iter().any(is_reported)
    {
        // It may be resumed, was cut off for its size, or has been reported as what it got instead.
    } else if request.is_stream && !call.is_modern() {
        lost_replies::judge(call, out, is_orderly);
    } else if is_orderly && call.message.is_batch() {
        out.broke(&rules::JSONRPC_BATCH, super::errors::unserved_batch("was not answered in full"));
    } else {
        dropped(ledger, out, index);
    }
}

fn dropped(ledger: &Ledger, out: &mut Verdicts, index: usize) {
    if !ledger.channels[ledger.calls[index].channel].memory.refused_last
        || ledger.transport == Transport::Http
    {
        out.subject = ledger.calls[index].subject();
        let (rule, breach) = silence::unanswered(
            ledger,
            index,
            death::DROPPED,
            "got no reply before the response ended",
        );
        out.broke(rule, breach);
    }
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
        && !request.has_spoken
        && ledger.transport == Transport::Sse
    {
        out.subject.revision = Some(Revision::V2024_11_05);
        out.broke(
            &rules::HTTP_SSE_ENDPOINT,
            Breach::new("no endpoint", "the stream never named its endpoint").timed_out(),
        );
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
    }
}
