//! What the status and headers of a response do to its session.

use super::{outage, streams};
use crate::tracker::lifecycle::{Input, Phase, Phases};
use crate::tracker::observation::{Dropped, Http, Observation, Observer};
use crate::tracker::state::{Call, Channel, Form, History, Kind, LostReply, Manner, Verb};
use crate::verdicts::Excuse;
use crate::wire::names::{EVENT_STREAM, SESSION_HEADER};
use crate::wire::{Exchange, Headers};

const ANSWER_TURNED_AWAY: Excuse = Excuse {
    key: "answer-turned-away",
    reason: "The server refused our answer to one of its requests. The calls in flight may have \
             depended on that answer, so they were not waited for.",
};

const SESSION_ENDED: Excuse = Excuse {
    key: "session-ended-by-server",
    reason: "The server ended a session, as it may at any time. The tour sends the steps that \
             were left in a new one.",
};

pub fn head(
    history: &mut History,
    to: &mut dyn Observer,
    exchange: Exchange,
    status: u16,
    headers: &Headers,
) {
    let Some(request) = history.http.requests.get_mut(&exchange) else {
        return;
    };
    request.status = Some(status);
    request.is_stream = headers.is_type(EVENT_STREAM);
    history.http.has_responded = true;
    history.http.has_intermediary |= is_relayed(headers);
    // The status of the client's own GET is left to the steps that test GET.
    let Some(request) = history.http.mcp_request(exchange).filter(|it| !it.is_listener) else {
        return;
    };
    to.observe(
        history,
        request.subject,
        Observation::Http(request, Http::Head { status, headers }),
    );
    let (verb, channel, is_success) = (request.verb, request.channel, request.is_success());
    let is_in_session = history.is_in_session(request);
    if is_in_session {
        streams::head(history, to, exchange, status);
    }
    if status == 404 && verb == Verb::Post {
        history.channels[channel].is_ending = false;
    }
    if is_in_session && status == 404 && verb != Verb::Get {
        explain_lost_replies(history, to, channel, verb == Verb::Post);
    }
    if verb == Verb::Delete {
        deleted(&mut history.channels[channel], status);
    } else if is_in_session && verb == Verb::Post {
        let request = &history.http.requests[&exchange];
        to.observe(
            history,
            request.subject,
            Observation::Http(request, Http::SessionUsed { status }),
        );
        if status == 404 {
            to.excuse(SESSION_ENDED);
            history.channels[channel].is_state_unknown = true;
            history.abandon_open(channel);
        }
    }
    if is_success {
        note_session_id(history, to, exchange, headers);
        if history.calls_of(exchange).iter().any(completes_handshake) {
            let channel = &mut history.channels[channel];
            channel.settled = channel.settled.after(Input::Initialized);
        }
    } else if history.calls_of(exchange).iter().any(is_response) {
        if history.open_calls(channel).any(Call::is_awaited) {
            to.excuse(ANSWER_TURNED_AWAY);
        }
        history.abandon_open(channel);
    }
    if verb == Verb::Post {
        outage::head(history, to, exchange, headers);
    }
}

/// Whether the response shows that an intermediary stands before the server.
fn is_relayed(headers: &Headers) -> bool {
    const PROXIES: [&str; 5] = ["nginx", "openresty", "envoy", "cloudflare", "awselb"];
    let software = headers.get("server").unwrap_or_default().to_lowercase();
    headers.get("via").is_some() || PROXIES.iter().any(|proxy| software.contains(proxy))
}

fn completes_handshake(call: &Call) -> bool {
    call.input == Input::Initialized
        && call.is_clear_and_well_formed()
        && !call.phases.may_be_unopened()
}

/// Whether the client was answering a request of the server's.
fn is_response(call: &Call) -> bool {
    call.form == Form::Legal && call.method().is_empty()
}

/// The session has got a 404, which may explain each lost reply after which it served nothing new.
///
/// Only a POST proves that the session is gone, since a server with no route for DELETE answers
/// 404 too. Without that proof, no verdict that fails the gate is given or withdrawn.
fn explain_lost_replies(
    history: &mut History,
    to: &mut dyn Observer,
    channel: usize,
    is_proven: bool,
) {
    let channel = &mut history.channels[channel];
    let last_answered = channel.last_answered;
    let is_explained = |loss: &mut LostReply| {
        last_answered < Some(loss.sent_by_then) && (is_proven || loss.manner == Manner::Closed)
    };
    let losses: Vec<_> = channel.losses.extract_if(.., is_explained).collect();
    // It ended with that request, so no other session is to blame.
    channel.is_state_unknown |= !losses.is_empty();
    for LostReply { call, manner, .. } in losses {
        let dropped = Observation::Dropped(call, Dropped::WithSession(manner));
        to.observe(history, history.calls[call].subject(), dropped);
    }
}

fn deleted(channel: &mut Channel, status: u16) {
    if channel.deletes_in_flight == 0 {
        return;
    }
    channel.deletes_in_flight -= 1;
    if (200..300).contains(&status) && channel.handshakes > 0 {
        channel.is_ending =
            status == 202 && (channel.is_ending || !channel.settled.is(Phase::Ended));
        channel.settled = Phases::only(Phase::Ended);
    }
}

/// Takes note of a session that this response opens.
fn note_session_id(
    history: &mut History,
    to: &mut dyn Observer,
    exchange: Exchange,
    headers: &Headers,
) {
    let id = headers.get(SESSION_HEADER).filter(|_| !history.facts.is_modern_only());
    let opening = history.indexes_of(exchange).find(|it| history.calls[*it].input.is_initialize());
    let (Some(id), Some(index)) = (id, opening) else {
        return;
    };
    let mut channel = history.calls[index].channel;
    let holder = history.http.sessions.get(id).copied();
    if holder == Some(channel) {
        return;
    }
    if history.http.has_session_id_for(channel) {
        channel = split_session(history, index);
        history.http.requests.entry(exchange).and_modify(|request| request.channel = channel);
    }
    let is_unique = (!history.http.sessions.is_empty()).then_some(holder.is_none());
    let request = &history.http.requests[&exchange];
    to.observe(
        history,
        request.subject,
        Observation::Http(request, Http::SessionIssued { id, is_unique }),
    );
    history.channels[channel].is_state_unknown |= holder.is_some();
    history.http.sessions.insert(id.to_owned(), channel);
    history.http.last_session_change = Some(exchange);
}

/// An `initialize` inside a session that is answered with another session id has opened a new one.
fn split_session(history: &mut History, index: usize) -> usize {
    let fresh = history.add_channel(Kind::Session);
    let call = &mut history.calls[index];
    let old = &mut history.channels[call.channel];
    old.open.remove(&index);
    old.handshakes_in_flight = old.handshakes_in_flight.saturating_sub(1);
    call.channel = fresh;
    call.phases = Phases::only(Phase::Fresh);
    let channel = &mut history.channels[fresh];
    channel.open.insert(index);
    channel.client_capabilities.push(call.params()["capabilities"].clone());
    fresh
}
