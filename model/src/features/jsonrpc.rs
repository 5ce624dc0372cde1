//! JSON-RPC itself: what counts as a message, which request a response answers, and batches.

use super::Feature;
use crate::lenient::Fidelity;
use crate::tracker::lifecycle::Phase;
use crate::tracker::{
    Arrival, Awaited, Call, Dropped, Form, History, Http, Observation, Reply, Stray,
};
use crate::verdicts::{Breach, Excuse, SharedCause, Verdicts, frozen_keys};
use crate::wire::names::{INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use crate::wire::{IdDamage, Message, quote};
use mcp_lockstep_spec::{Revision, Transport, rules};
use serde_json::Value;
use std::collections::BTreeSet;

const ECHOED_BYTES: Excuse = Excuse {
    key: "echoed-bytes",
    reason: "A message was not UTF-8, but may have echoed bytes of ours that were not either.",
};
const OTHER_JSONRPC: Excuse = Excuse {
    key: "other-jsonrpc-version",
    reason: "The answer to a message that was not JSON-RPC 2.0 was not JSON-RPC 2.0 either.",
};

frozen_keys! {
    enum Cause {
        NoMessage = "no message",
        PrintedByHandler = "no message, from a handler",
        NotUtf8 = "not UTF-8",
        Batch = "batch",
        WrongVersion = "jsonrpc",
        ResultAndError = "both",
        NoResultOrError = "neither",
        MalformedCode = "code",
        MalformedMessage = "message",
        IdTypeChanged = "type changed",
        IdRounded = "rounded",
        OtherId = "other id",
        SecondReply = "second reply",
        NotificationAnswered = "answered",
        InvalidAccepted = "accepted",
        BatchUnserved = "unserved",
    }
}

/// How many kinds of stray output are remembered.
const MOST_OPENINGS: usize = 64;

#[derive(Default)]
pub struct JsonRpc {
    /// The first word of each stray line that came outside any call of a tool, prompt or resource.
    openings: BTreeSet<String>,
}

impl Feature for JsonRpc {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Received { message, arrival } => {
                check_framing(history, arrival, message, &mut self.openings, out)
            }
            Observation::Notified(incoming) | Observation::Requested(incoming, _) => {
                out.check(&rules::JSONRPC_ENVELOPE, version_breach(incoming.json))
            }
            Observation::Responded { json, call } => check_response(json, call, out),
            Observation::Http(_, Http::RefusedById) => out.held(&rules::JSONRPC_REPLY_ID),
            Observation::Stray(stray) => report_stray(stray, out),
            Observation::RefusedMalformed(error) => check_code_for_malformed(error, out),
            Observation::Answered(reply) => check_admission(reply, out),
            Observation::TimedOut(_, Awaited::BatchReply) => {
                out.broke(&rules::JSONRPC_BATCH, unserved_batch("got no reply").timed_out())
            }
            Observation::Dropped(_, Dropped::BatchIncomplete) => {
                out.broke(&rules::JSONRPC_BATCH, unserved_batch("was not answered in full"))
            }
            _ => {}
        }
    }
}

fn check_framing(
    history: &History,
    arrival: Arrival,
    message: &Message,
    openings: &mut BTreeSet<String>,
    out: &mut Verdicts<'_>,
) {
    let rule = match history.transport {
        Transport::Stdio => &rules::STDIO_ONLY_MESSAGES,
        Transport::Http | Transport::Sse => &rules::JSONRPC_ENVELOPE,
    };
    let is_utf8 = message.fidelity() != Fidelity::NotUtf8;
    if message.json().is_none() || !message.parts().iter().all(Message::is_jsonrpc) {
        let is_blank = message.bytes().trim_ascii().is_empty();
        let what = if is_blank { "a blank line".to_owned() } else { quote(message.text()) };
        let summary = format!("the server sent something that is no message: {what}");
        out.broke(rule, Breach::new(cause_of_stray(history, arrival, message, openings), summary));
    } else if !is_utf8 && history.channels[arrival.channel].unreadable.is_empty() {
        out.broke(rule, Breach::new(Cause::NotUtf8, "the server sent a message that is not UTF-8"));
    } else if message.is_batch() && !may_batch(history, arrival) {
        out.broke(
            rule,
            Breach::new(Cause::Batch, "the server sent a batch in a revision that has none"),
        );
    } else {
        if !is_utf8 {
            out.excuse(ECHOED_BYTES);
        }
        out.held(rule);
    }
}

/// A banner comes in every run, so a baseline that accepts it would accept a tool's stray print too.
/// That has a cause of its own, unless it begins like a line that is printed anyway.
fn cause_of_stray(
    history: &History,
    arrival: Arrival,
    message: &Message,
    openings: &mut BTreeSet<String>,
) -> Cause {
    let is_in_handler = !history.concerns_of(history.open_calls(arrival.channel)).is_empty();
    let text = quote(message.text());
    let opening = text.split(|c: char| !c.is_alphabetic()).find(|word| word.len() > 1);
    let opening = opening.unwrap_or_default();
    if is_in_handler && !openings.is_empty() && !openings.contains(opening) {
        return Cause::PrintedByHandler;
    }
    if !is_in_handler && openings.len() < MOST_OPENINGS {
        openings.insert(opening.to_owned());
    }
    Cause::NoMessage
}

fn may_batch(history: &History, arrival: Arrival) -> bool {
    arrival.subject.revision.is_none_or(|revision| revision == Revision::V2025_03_26)
        || history.calls.iter().any(|call| call.message.json().is_some_and(Value::is_array))
}

fn version_breach(json: &Value) -> Option<Breach> {
    (json["jsonrpc"] != "2.0").then(|| {
        Breach::new(
            Cause::WrongVersion,
            format!("a message's jsonrpc member is {}, not \"2.0\"", quote(&json["jsonrpc"])),
        )
    })
}

fn envelope_breach(response: &Value) -> Option<Breach> {
    let (cause, problem) = match (response.get("result"), response.get("error")) {
        (Some(_), Some(_)) => (Cause::ResultAndError, "both result and error"),
        (None, None) => (Cause::NoResultOrError, "neither result nor error"),
        (_, Some(error)) if !error["code"].as_f64().is_some_and(|code| code.fract() == 0.0) => {
            (Cause::MalformedCode, "an error without an integer code")
        }
        (_, Some(error)) if !error["message"].is_string() => {
            (Cause::MalformedMessage, "an error without a message")
        }
        _ => return version_breach(response),
    };
    Some(Breach::new(cause, format!("a response has {problem}: {}", quote(response))))
}

fn check_response(json: &Value, call: Option<&Call>, out: &mut Verdicts<'_>) {
    if call.is_some() {
        out.held(&rules::JSONRPC_REPLY_ID);
        out.held(&rules::JSONRPC_SINGLE_REPLY);
    }
    let breach = envelope_breach(json);
    // An answer to a message of another JSON-RPC version may be in that version.
    if call.is_none_or(|call| call.form < Form::Invalid || call.json()["jsonrpc"] == "2.0") {
        out.check(&rules::JSONRPC_ENVELOPE, breach);
    } else if breach.is_some() {
        out.excuse(OTHER_JSONRPC);
    }
}

fn report_stray(stray: Stray<'_>, out: &mut Verdicts<'_>) {
    match stray {
        Stray::WrongId { sent, received, damage } => {
            let cause = match damage {
                Some(IdDamage::TypeChanged) => Cause::IdTypeChanged,
                Some(IdDamage::Rounded) => Cause::IdRounded,
                None => Cause::OtherId,
            };
            let (sent, received) = (quote(sent), quote(received));
            let summary = format!("the request with id {sent} was answered with id {received}");
            let breach = Breach::new(cause, summary).allowing(format!("a response with id {sent}"));
            out.broke(&rules::JSONRPC_REPLY_ID, breach);
        }
        Stray::WithoutId { call, quoted } => {
            let summary = format!("{} was answered without its id: {quoted}", call.name());
            out.broke(&rules::JSONRPC_REPLY_ID, Breach::new(Cause::OtherId, summary).timed_out());
        }
        Stray::Unrequested(json) => {
            let summary = format!("a response answers no request: {}", quote(json));
            out.broke(&rules::JSONRPC_REPLY_ID, Breach::new(Cause::OtherId, summary));
        }
        Stray::Repeated(call) => {
            let summary = format!("{} was answered twice", call.name());
            out.broke(&rules::JSONRPC_SINGLE_REPLY, Breach::new(Cause::SecondReply, summary));
        }
        Stray::BatchRefused(error) => {
            let outcome = format!("got the error {}", quote(error));
            out.broke(&rules::JSONRPC_BATCH, unserved_batch(&outcome));
        }
        Stray::ToNotification(None) => out.held(&rules::JSONRPC_NOTIFICATION_SILENCE),
        Stray::ToNotification(Some((event, quoted))) => {
            let summary = format!("a notification was answered: {quoted}");
            let breach = Breach::new(Cause::NotificationAnswered, summary).allowing("no response");
            out.shown_by(event).broke(&rules::JSONRPC_NOTIFICATION_SILENCE, breach);
        }
    }
}

fn check_code_for_malformed(error: &Value, out: &mut Verdicts<'_>) {
    let Some(code) = error["code"].as_i64() else { return };
    let is_standard =
        [PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, METHOD_NOT_FOUND].contains(&code);
    out.require(&rules::JSONRPC_ERROR_CODE, is_standard, || {
        let summary = format!("a malformed message got the error {}", quote(error));
        Breach::new(SharedCause::WrongCode, summary).allowing("error -32700 or -32600, or silence")
    });
}

/// Batches and invalid requests.
fn check_admission(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let call = reply.call;
    if call.message.is_batch() && reply.is_decisive() {
        out.require(&rules::JSONRPC_BATCH, !reply.is_batch_refused(), || {
            unserved_batch(&reply.outcome())
        });
    } else if call.message.is_batch()
        && call.form == Form::Doubtful
        && (call.is_modern() || call.phases.is(Phase::Ready))
    {
        out.require(&rules::JSONRPC_BATCH_REMOVED, reply.result.is_none(), || {
            Breach::new(SharedCause::Served, "a batch was served in a revision that has none")
        });
    } else if call.form == Form::Invalid && !call.ambiguous {
        out.require(&rules::JSONRPC_INVALID_REQUEST, reply.result.is_none(), || {
            Breach::new(
                Cause::InvalidAccepted,
                format!("an invalid request was served: {}", call.name()),
            )
        });
    }
}

fn unserved_batch(outcome: &str) -> Breach {
    Breach::new(Cause::BatchUnserved, format!("after agreeing to 2025-03-26, a batch {outcome}"))
        .allowing("a response to each request in the batch")
}
