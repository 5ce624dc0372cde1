//! The body or the events of an HTTP response.

use super::http::is_excused;
use super::incoming::{self, Arrival};
use super::reply;
use crate::call::ID_IN_FLIGHT;
use crate::call::Wait;
use crate::channel::Kind;
use crate::client::http::Verb;
use crate::id::Id;
use crate::ledger::Ledger;
use crate::lifecycle::Phase;
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Exchange, Message, SseFields};
use mcp_lockstep_spec::{Revision, Transport, rules};
use std::sync::Arc;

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
    let is_first = !std::mem::replace(&mut request.has_spoken, true);
    request.resumable |= sse.is_some_and(|fields| fields.id.is_some());
    out.subject = request.subject;
    let (verb, channel, is_success, resumes) =
        (request.verb, request.channel, request.is_success(), request.resumes);
    if !is_success {
        return refuse(ledger, out, exchange, Some(message));
    }
    if let Some(fields) = sse
        && !judge_event(
            ledger,
            out,
            channel,
            fields,
            is_first && verb == Verb::Get,
            resumes,
            message,
        )
    {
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
            let is_excused = resumes || !has_response || has_shared_id(ledger, channel, message);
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
        }
        Verb::Post if ledger.transport == Transport::Sse => return,
        Verb::Post if calls.iter().any(|call| call.id.is_some()) => {
            arrival.subject.revision = calls.first().and_then(|call| call.revision);
            if sse.is_none()
                && message.json().is_none()
                && calls.iter().any(|call| !call.is_clear())
            {
                return;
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

/// Judges an event's fields, and says whether its data is meant as a message.
fn judge_event(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    channel: usize,
    fields: &SseFields,
    opens_stream: bool,
    resumes: bool,
    data: &Message,
) -> bool {
    let name = fields.event.as_deref().filter(|name| !name.is_empty()).unwrap_or("message");
    if ledger.transport == Transport::Sse && opens_stream {
        out.subject.revision = Some(Revision::V2024_11_05);
        out.require(
            &rules::HTTP_SSE_ENDPOINT,
            name == "endpoint" && !data.bytes().is_empty(),
            || {
                Breach::new(
                    "no endpoint",
                    format!(
                        "the stream began with the event {}, not with its endpoint",
                        quote(name)
                    ),
                )
            },
        );
    }
    let channel = &mut ledger.channels[channel];
    if let Some(id) = fields.id.as_ref().filter(|id| {
        !id.is_empty()
            && channel.kind == Kind::Session
            && ledger.facts.sessions
            && !resumes
            && !channel.muddled
    }) {
        out.require(&rules::HTTP_EVENT_ID, channel.memory.event_ids.insert(id.clone()), || {
            Breach::new(
                "repeated",
                format!(
                    "the event id {} was used twice in one session",
                    quote(format_args!("{id:?}"))
                ),
            )
        });
    }
    name == "message" && !data.bytes().trim_ascii().is_empty()
}

/// An error status answers each request of the POST, whatever its body holds.
pub fn refuse(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    body: Option<&Arc<Message>>,
) {
    for index in ledger.calls_of(exchange) {
        if !ledger.is_open(index) {
            continue;
        }
        let call = &ledger.calls[index];
        let is_error = |part: &serde_json::Value| part["error"]["code"].is_number();
        let errors = body
            .into_iter()
            .flat_map(|body| body.parts().iter().enumerate())
            .filter(|(_, part)| is_error(part));
        let own = errors.max_by_key(|(_, part)| part["id"] == call.json()["id"]).map(|(at, _)| at);
        let status = ledger
            .web
            .requests
            .get(&exchange)
            .and_then(|request| request.status)
            .unwrap_or_default();
        let is_due_an_error = call.wait == Wait::Owed
            && !call.illegal
            && !call.extreme
            && !call.message.is_batch()
            && !call.is_modern();
        let is_unexplained = own.is_none()
            && !is_excused(status)
            && is_due_an_error
            && !ledger.channels[call.channel].tainted;
        if is_unexplained
            && call.phases.is(Phase::Ready)
            && body.is_none_or(|body| body.json().is_none())
        {
            out.subject = call.subject();
            let summary = format!("{} got HTTP {status} with no JSON-RPC response", call.name());
            out.broke(&rules::HTTP_CONTENT_TYPE, Breach::new("bare status", summary));
            ledger.calls[index].ambiguous = true;
        }
        // An intermediary may refuse mismatched headers with a status alone.
        let call = &mut ledger.calls[index];
        call.ambiguous |= ledger.web.relayed && own.is_none() && call.mismatch.is_some();
        reply::settle(ledger, out, index, body.zip(own));
    }
}
