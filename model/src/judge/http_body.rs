//! The body or the events of an HTTP response.

use super::http_refusal::refuse;
use super::incoming::{self, Arrival};
use super::{events, reply};
use crate::call::ID_IN_FLIGHT;
use crate::client::http::Verb;
use crate::id::Id;
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Exchange, Excuse, Message, SseFields};
use mcp_lockstep_spec::{Transport, rules};
use std::sync::Arc;

const SHARED_ID: Excuse = Excuse {
    key: "response-to-a-shared-id",
    reason: "A response came on the GET stream, but its id was in flight twice, which left the \
             server no one stream for it.",
};
const BODY_NOT_PRESCRIBED: Excuse = Excuse {
    key: "body-not-prescribed",
    reason: "The server accepted a message that it could read in several ways, and answered with \
             a body that is not JSON.",
};

pub fn received(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    message: &Arc<Message>,
    sse: Option<&SseFields>,
) {
    let Some(request) =
        ledger.web.requests.get_mut(&exchange).filter(|request| request.verb != Verb::Other)
    else {
        return;
    };
    request.resumable |=
        sse.is_some_and(|fields| fields.id.as_ref().is_some_and(|id| !id.is_empty()));
    out.subject = request.subject;
    let (verb, channel, is_success, resumes) =
        (request.verb, request.channel, request.is_success(), request.resumes);
    if !is_success {
        return refuse(ledger, out, exchange, Some(message));
    }
    if sse.is_some_and(|fields| !events::judge(ledger, out, exchange, fields, message)) {
        return;
    }
    let calls = &ledger.calls[ledger.calls_of(exchange)];
    let mut arrival = Arrival { channel, post: Some(exchange), subject: out.subject };
    match verb {
        Verb::Get if ledger.transport == Transport::Sse => {
            arrival = incoming::on_pipe(ledger, channel)
        }
        Verb::Get if sse.is_some() => {
            let has_response = message.parts().iter().any(|part| {
                part.get("result").is_some()
                    || (part.get("error").is_some() && !part["id"].is_null())
            });
            let is_shared = has_response && has_shared_id(ledger, channel, message);
            if is_shared && !resumes {
                out.excuse(SHARED_ID);
            }
            let is_excused = resumes || !has_response || is_shared;
            out.require(&rules::HTTP_GET_NO_RESPONSE, is_excused, || {
                Breach::new(
                    "response",
                    format!("a response came on the GET stream: {}", quote(message.text())),
                )
            });
            if has_response {
                return settle_from_get(ledger, out, channel, message);
            }
            arrival.post = None;
            // No step opened the client's own stream, so the latest is the likeliest cause.
            let latest = || incoming::on_pipe(ledger, channel).subject.step;
            arrival.subject.step = arrival.subject.step.or_else(latest);
        }
        Verb::Post if ledger.transport == Transport::Sse => return,
        Verb::Post if calls.iter().any(|call| call.id.is_some()) => {
            arrival.subject.revision = calls.first().and_then(|call| call.revision);
            if sse.is_none()
                && message.json().is_none()
                && calls.iter().any(|call| !call.is_clear())
            {
                return out.excuse(BODY_NOT_PRESCRIBED);
            }
        }
        Verb::Post => {
            let is_accepted = ledger
                .web
                .requests
                .get(&exchange)
                .is_some_and(|request| request.status == Some(202));
            if is_accepted && calls.iter().all(|call| call.is_clear_and_well_formed()) {
                out.broke(
                    &rules::HTTP_ACCEPTED,
                    Breach::new(
                        "body",
                        format!("HTTP 202 came with a body: {}", quote(message.text())),
                    ),
                );
            }
            return;
        }
        _ => return,
    }
    incoming::judge(ledger, out, arrival, message);
}

/// A response on the wrong stream still answers its request.
fn settle_from_get(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    channel: usize,
    message: &Arc<Message>,
) {
    let id = Id::in_message(message, 0);
    let open = ledger.channels[channel]
        .open
        .iter()
        .copied()
        .find(|index| id.is_some() && ledger.calls[*index].id == id);
    if let Some(index) = open {
        reply::settle(ledger, out, index, Some((message, 0)));
    }
}

/// A client that has one id in flight twice leaves the server no one stream for the response.
fn has_shared_id(ledger: &Ledger, channel: usize, response: &Message) -> bool {
    let users = Id::in_message(response, 0).and_then(|id| ledger.channels[channel].by_id.get(&id));
    users.into_iter().flatten().any(|index| ledger.calls[*index].oddities.contains(&ID_IN_FLIGHT))
}
