//! The head of an HTTP response, and how long a client should wait for the rest.

use super::{lost_replies, sessions};
use crate::call::{Call, Form, Wait};
use crate::channel::Kind;
use crate::client::http::{Request, Verb};
use crate::ledger::Ledger;
use crate::lifecycle::Input;
use crate::names::{EVENT_STREAM, JSON};
use crate::verdicts::{Breach, Subject, Verdicts, quote};
use crate::{Exchange, Excuse, Headers};
use mcp_lockstep_spec::{Revision, Transport, rules};

/// The cause of a response whose media type is neither of the two.
pub const WRONG_TYPE: &str = "no JSON or SSE";

const GET_NOT_FOUND: Excuse = Excuse {
    key: "get-not-found",
    reason: "A GET in a session got 404, which is right if the server has ended the session. It is \
             reported only if the session then serves a request.",
};
const ANSWER_TURNED_AWAY: Excuse = Excuse {
    key: "answer-turned-away",
    reason: "The server refused our answer to one of its requests. The calls in flight may have \
             depended on that answer, so they were not waited for.",
};

/// Statuses that a server, or a proxy before it, may give to any request.
pub fn is_excused(status: u16) -> bool {
    matches!(
        status,
        300..=399 | 401..=403 | 407 | 408 | 413 | 414 | 421 | 425 | 429 | 431 | 451 | 502..=504 | 511 | 520..=530
    )
}

/// Whether the response shows that an intermediary stands before the server.
pub fn is_relayed(headers: &Headers) -> bool {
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
        _ if request.is_listener => false,
        (None, _) => calls.is_empty() || calls.iter().any(|call| call.wait != Wait::Abandoned),
        _ if !request.is_stream => true,
        (_, Verb::Post) => is_awaited || (is_fully_answered(calls) && !ledger.web.streams_linger),
        _ => ledger.transport == Transport::Sse && !request.names_endpoint,
    }
}

pub fn is_fully_answered(calls: &[Call]) -> bool {
    calls.iter().any(|call| call.id.is_some())
        && calls.iter().all(|call| call.id.is_none() || call.answer.is_some())
}

/// The request, if it went to the MCP endpoint, made the subject of the next verdicts.
pub fn focus<'a>(
    ledger: &'a Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
) -> Option<&'a Request> {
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
    // The status of the client's own GET is left to the steps that test GET.
    let Some(request) = focus(ledger, out, exchange).filter(|it| !it.is_listener) else {
        return;
    };
    sessions::judge_flaws(request, status, ledger, out);
    let (verb, channel, is_success) = (request.verb, request.channel, request.is_success());
    let is_sound = request.flaws.is_empty() && !is_excused(status);
    let is_in_session =
        is_sound && request.has_session_id && ledger.channels[channel].kind == Kind::Session;
    let is_first_get = is_sound && request.is_first_get && !ledger.channels[channel].muddled;
    match verb {
        Verb::Post => judge_post(ledger, out, exchange, request, headers),
        _ if ledger.facts.is_modern_only() && is_sound => {
            out.require(&rules::HTTP_LEGACY_TRAFFIC, status == 405, || {
                let summary = format!(
                    "a server of 2026-07-28 alone answered GET or DELETE with HTTP {status}"
                );
                Breach::new("not 405", summary).allowing("HTTP 405")
            })
        }
        Verb::Get if is_first_get && is_in_session && status == 404 => {
            out.excuse(GET_NOT_FOUND);
            ledger.channels[channel].unrouted_get = Some(out.subject);
        }
        Verb::Get if is_first_get => judge_get(status, is_success && request.is_stream, out),
        _ => {}
    }
    if status == 404 && verb == Verb::Post {
        ledger.channels[channel].is_ending = false;
    }
    let is_gone = is_in_session && status == 404 && verb != Verb::Get;
    if is_gone && lost_replies::session_gone(ledger, out, channel, verb == Verb::Post) {
        // It ended with that request, so no other session is to blame.
        ledger.channels[channel].muddled = true;
    }
    if verb == Verb::Delete {
        sessions::deleted(ledger, out, channel, status);
    } else if is_in_session && verb == Verb::Post {
        sessions::judge_live(ledger, out, channel, exchange, status);
        let is_earlier = |get: &mut Subject| is_success && get.exchange < Some(exchange);
        if let Some(get) = ledger.channels[channel].unrouted_get.take_if(is_earlier) {
            let subject = std::mem::replace(&mut out.subject, get);
            judge_get(404, false, out);
            out.subject = subject;
        }
    }
    if is_success {
        sessions::judge_issued(ledger, out, exchange, headers);
        let mut calls = ledger.calls[ledger.calls_of(exchange)].iter();
        if calls.any(|call| {
            call.input == Input::Initialized
                && call.is_clear_and_well_formed()
                && !call.phases.may_be_unopened()
        }) {
            let channel = &mut ledger.channels[channel];
            channel.settled = channel.settled.after(Input::Initialized);
        }
    } else if is_response(ledger, exchange) {
        if ledger.open_calls(channel).any(Call::is_awaited) {
            out.excuse(ANSWER_TURNED_AWAY);
        }
        ledger.abandon_open(channel);
    }
}

fn judge_get(status: u16, opened_stream: bool, out: &mut Verdicts) {
    out.require(&rules::HTTP_GET_STREAM, status == 405 || opened_stream, || {
        Breach::new("neither", format!("GET got HTTP {status} without an event stream"))
            .allowing("an event stream, or HTTP 405")
    });
}

pub fn session_may_have_ended(ledger: &Ledger, exchange: Exchange) -> bool {
    let request = ledger.web.requests.get(&exchange);
    request.is_some_and(|request| lost_replies::may_have_ended(&ledger.channels[request.channel]))
}

/// Whether the client was answering a request of the server's.
pub fn is_response(ledger: &Ledger, exchange: Exchange) -> bool {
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
    } else if calls.iter().any(|call| !call.is_clear()) {
        // No status is prescribed for a message that a server can read in several ways.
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
