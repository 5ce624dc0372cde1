//! HTTP responses: their heads, bodies, streams and ends.

use super::incoming::{self, Arrival};
use super::{death, reply, sessions, silence, subscriptions};
use crate::call::{Call, Form, Wait};
use crate::channel::Kind;
use crate::client::http::{Request, Verb};
use crate::id::Id;
use crate::ledger::Ledger;
use crate::lifecycle::Input;
use crate::names::{EVENT_STREAM, JSON};
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Ending, Exchange, Headers, Message, SseFields};
use mcp_lockstep_spec::{Revision, Transport, rules};
use std::sync::Arc;

/// Statuses that a server, or a proxy before it, may give to any request.
pub fn is_excused(status: u16) -> bool {
    matches!(
        status,
        300..=399 | 401..=403 | 407 | 408 | 413 | 414 | 421 | 425 | 429 | 431 | 451 | 502..=504 | 511 | 520..=530
    )
}

/// Whether the response shows that an intermediary stands before the server.
fn is_relayed(headers: &Headers) -> bool {
    const PROXIES: [&str; 5] = ["nginx", "openresty", "envoy", "cloudflare", "awselb"];
    let software = headers.get("server").unwrap_or_default().to_lowercase();
    headers.get("via").is_some() || PROXIES.iter().any(|proxy| software.contains(proxy))
}

/// Whether a client should still wait on this exchange.
pub fn is_pending(ledger: &Ledger, exchange: Exchange, request: &Request) -> bool {
    let calls = &ledger.calls[ledger.calls_of(exchange)];
    let is_awaited = calls.iter().any(Call::is_awaited);
    if request.is_done {
        return is_awaited && ledger.transport == Transport::Sse;
    }
    match (request.status, request.verb) {
        (None, _) => calls.is_empty() || calls.iter().any(|call| call.wait != Wait::Abandoned),
        _ if !request.is_stream => true,
        (_, Verb::Post) => is_awaited || (is_fully_answered(calls) && !ledger.web.streams_linger),
        _ => ledger.transport == Transport::Sse && !request.has_spoken,
    }
}

fn is_fully_answered(calls: &[Call]) -> bool {
    calls.iter().any(|call| call.id.is_some())
        && calls.iter().all(|call| call.id.is_none() || call.answer.is_some())
}

/// The request, if it went to the MCP endpoint, made the subject of the next verdicts.
fn focus<'a>(ledger: &'a Ledger, out: &mut Verdicts, exchange: Exchange) -> Option<&'a Request> {
    let request =
        ledger.web.requests.get(&exchange).filter(|request| request.verb != Verb::Other)?;
    out.subject = request.subject;
    Some(request)
}

pub fn head(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    status: u16,
    headers: &Headers,
) {
    let Some(request) = ledger.web.requests.get_mut(&exchange) else {
        return;
    };
    request.status = Some(status);
    request.is_stream = headers.is_type(EVENT_STREAM);
    ledger.web.reached = true;
    ledger.web.relayed |= is_relayed(headers);
    let Some(request) = focus(ledger, out, exchange) else {
        return;
    };
    sessions::judge_flaws(request, status, ledger, out);
    let (channel, is_success) = (request.channel, request.is_success());
    let is_sound = request.flaws.is_empty() && !is_excused(status);
    let is_in_session =
        is_sound && request.has_session_id && ledger.channels[channel].kind == Kind::Session;
    match request.verb {
        Verb::Post => judge_post(ledger, out, exchange, request, headers),
        _ if ledger.facts.is_modern_only() && is_sound => {
            out.require(&rules::HTTP_LEGACY_TRAFFIC, status == 405, || {
                Breach::new(
                    "not 405",
                    format!(
                        "a server of 2026-07-28 alone answered GET or DELETE with HTTP {status}"
                    ),
                )
                .allowing("HTTP 405")
            })
        }
        Verb::Get
            if is_sound
                && request.is_first_get
                && !(is_in_session && status == 404)
                && !ledger.channels[channel].muddled =>
        {
            out.require(
                &rules::HTTP_GET_STREAM,
                status == 405 || (is_success && request.is_stream),
                || {
                    Breach::new("neither", format!("GET got HTTP {status} without an event stream"))
                        .allowing("an event stream, or HTTP 405")
                },
            );
        }
        _ => {}
    }
    if request.verb == Verb::Delete {
        sessions::deleted(ledger, out, channel, is_success);
    } else if is_in_session {
        sessions::judge_live(ledger, out, channel, exchange, status);
    }
    if is_success {
        sessions::judge_issued(ledger, out, exchange, headers);
        let mut calls = ledger.calls[ledger.calls_of(exchange)].iter();
        if calls.any(|call| {
            call.input == Input::Initialized
                && call.form == Form::Legal
                && !call.ambiguous
                && !call.phases.may_be_unopened()
        }) {
            let channel = &mut ledger.channels[channel];
            channel.settled = channel.settled.after(Input::Initialized);
        }
    } else if is_response(ledger, exchange) {
        // Any call in flight may be waiting for the answer that the server has just turned away.
        ledger.abandon_open(channel);
    }
}

/// Whether the client was answering a request of the server's.
fn is_response(ledger: &Ledger, exchange: Exchange) -> bool {
    let mut calls = ledger.calls[ledger.calls_of(exchange)].iter();
    calls.any(|call| call.form == Form::Legal && call.method().is_empty())
}

fn judge_post(
    ledger: &Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    request: &Request,
    headers: &Headers,
) {
    let calls = &ledger.calls[ledger.calls_of(exchange)];
    let (Some(first), Some(status)) = (calls.first(), request.status) else {
        return;
    };
    if calls.iter().any(|call| call.illegal) {
        out.require(&rules::HTTP_SERVER_ERROR, status != 500, || {
            Breach::new("500", format!("{} got HTTP 500", first.name()))
        });
    }
    if !request.is_success() || !request.flaws.is_empty() || ledger.transport == Transport::Sse {
        return;
    }
    if first.form == Form::Invalid && status == 202 {
        out.broke(
            &rules::JSONRPC_INVALID_REQUEST,
            Breach::new("accepted", format!("an invalid request got HTTP 202: {}", first.name())),
        );
    } else if calls.iter().any(|call| call.form > Form::BadParams || call.ambiguous) {
        // Nothing is prescribed.
    } else if calls.iter().all(|call| call.id.is_none()) {
        out.require(&rules::HTTP_ACCEPTED, status == 202, || {
            Breach::new("not 202", format!("{} got HTTP {status}", first.name()))
                .allowing("HTTP 202 with no body, or an error status")
        });
    } else if calls.iter().any(Call::is_awaited) {
        out.require(&rules::HTTP_CONTENT_TYPE, request.is_stream || headers.is_type(JSON), || {
            let named = headers.get("content-type").map_or("no Content-Type".to_owned(), quote);
            Breach::new(WRONG_TYPE, format!("{} got HTTP {status} with {named}", first.name()))
        });
        if request.is_stream {
            let is_unbuffered = headers
                .get("x-accel-buffering")
                .is_some_and(|value| value.eq_ignore_ascii_case("no"));
            out.subject.revision = first.revision.or(Some(Revision::LATEST_LEGACY));
            out.require(&rules::HTTP_NO_BUFFERING, is_unbuffered, || {
                Breach::new("missing", "an event stream lacks X-Accel-Buffering: no")
            });
        }
    }
}

const WRONG_TYPE: &str = "no JSON or SSE";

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
            out.require(&rules::HTTP_GET_NO_RESPONSE, resumes || !has_response, || {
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
                && calls.iter().any(|call| call.form > Form::BadParams || call.ambiguous)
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
            if is_accepted && calls.iter().all(|call| call.form == Form::Legal && !call.ambiguous) {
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
fn refuse(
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
            && call.phases.is(crate::lifecycle::Phase::Ready)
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
            judge_end(ledger, out, exchange, request, *ending == Ending::Finished)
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
    if request.is_stream && is_fully_answered(&ledger.calls[calls.clone()]) {
        out.held(&rules::HTTP_STREAM_REPLY);
        return out.held(&rules::HTTP_STREAM_CLOSES);
    }
    let Some(index) = calls.into_iter().find(|index| ledger.calls[*index].wait == Wait::Owed)
    else {
        return;
    };
    let call = &ledger.calls[index];
    out.subject = call.subject();
    let is_reported = |violation: &crate::Violation| {
        violation.exchange == Some(exchange) || violation.cause == WRONG_TYPE
    };
    if (request.resumable && !call.is_modern())
        || (call.extreme && !is_orderly)
        || out.judgement.violations.iter().any(is_reported)
    {
        // It may be resumed, was cut off for its size, or has been reported as what it got instead.
    } else if is_orderly && call.message.is_batch() {
        out.broke(&rules::JSONRPC_BATCH, super::errors::unserved_batch("was not answered in full"));
    } else if is_orderly && request.is_stream && !call.is_modern() {
        out.broke(
            &rules::HTTP_STREAM_REPLY,
            Breach::new(
                "no response",
                format!("the stream for {} ended without its response", call.name()),
            ),
        );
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
