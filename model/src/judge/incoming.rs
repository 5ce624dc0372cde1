//! Sorts what the server sends, and finds the request that each response answers.

use super::strays::{NAMELESS_ERROR, judge_malformed_code, unmatched};
use super::{notifications, reply, server_requests};
use crate::call::Form;
use crate::channel::Kind;
use crate::id::Id;
use crate::ledger::Ledger;
use crate::message::Fidelity;
use crate::verdicts::{Breach, Subject, Verdicts, quote};
use crate::{Exchange, Excuse, Message};
use mcp_lockstep_spec::{Revision, Transport, rules};
use serde_json::Value;
use std::sync::Arc;

const ECHOED_BYTES: Excuse = Excuse {
    key: "echoed-bytes",
    reason: "A message was not UTF-8, but may have echoed bytes of ours that were not either.",
};
const OTHER_JSONRPC: Excuse = Excuse {
    key: "other-jsonrpc-version",
    reason: "The answer to a message that was not JSON-RPC 2.0 was not JSON-RPC 2.0 either.",
};

/// Where a message arrived.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub channel: usize,
    /// The POST whose response carried it.
    pub post: Option<Exchange>,
    pub subject: Subject,
}

pub fn on_pipe(ledger: &Ledger, channel: usize) -> Arrival {
    let latest = ledger.calls.iter().rfind(|call| call.channel == channel && call.step.is_some());
    let revision = ledger.channels[channel].server_revision(&ledger.facts);
    let subject = Subject { revision, ..latest.map(|call| call.subject()).unwrap_or_default() };
    Arrival { channel, post: None, subject }
}

pub fn judge(ledger: &mut Ledger, out: &mut Verdicts, arrival: Arrival, message: &Arc<Message>) {
    out.subject = arrival.subject;
    let rule = if ledger.transport == Transport::Stdio {
        &rules::STDIO_ONLY_MESSAGES
    } else {
        &rules::JSONRPC_ENVELOPE
    };
    let is_message = message.json().is_some() && message.parts().iter().all(looks_like_message);
    let breach = if !is_message {
        let what = if message.bytes().trim_ascii().is_empty() {
            "a blank line".to_owned()
        } else {
            quote(message.text())
        };
        Some(Breach::new(
            "no message",
            format!("the server sent something that is no message: {what}"),
        ))
    } else if message.fidelity() == Fidelity::NotUtf8
        && ledger.channels[arrival.channel].unreadable.is_empty()
    {
        Some(Breach::new("not UTF-8", "the server sent a message that is not UTF-8"))
    } else if message.is_batch() && !may_batch(ledger, arrival) {
        Some(Breach::new("batch", "the server sent a batch in a revision that has none"))
    } else {
        None
    };
    if breach.is_none() && message.fidelity() == Fidelity::NotUtf8 {
        out.excuse(ECHOED_BYTES);
    }
    out.check(rule, breach);
    for (part, json) in
        message.parts().iter().enumerate().filter(|(_, json)| looks_like_message(json))
    {
        out.subject = arrival.subject;
        match json["method"].as_str() {
            None => response(ledger, out, arrival, message, part),
            Some(method) => {
                out.check(&rules::JSONRPC_ENVELOPE, version_breach(json));
                match Id::in_message(message, part) {
                    Some(id) => server_requests::judge(ledger, out, arrival, json, &id),
                    None => notifications::judge(ledger, out, arrival, method, json),
                }
            }
        }
    }
}

/// A line of a JSON log is stray output, not a damaged message.
fn looks_like_message(json: &Value) -> bool {
    let has = |member| json.get(member).is_some();
    has("jsonrpc") || (has("id") && (has("result") || has("error")))
}

fn may_batch(ledger: &Ledger, arrival: Arrival) -> bool {
    arrival.subject.revision.is_none_or(|revision| revision == Revision::V2025_03_26)
        || ledger.calls.iter().any(|call| call.message.json().is_some_and(Value::is_array))
}

fn version_breach(json: &Value) -> Option<Breach> {
    (json["jsonrpc"] != "2.0").then(|| {
        Breach::new(
            "jsonrpc",
            format!("a message's jsonrpc member is {}, not \"2.0\"", quote(&json["jsonrpc"])),
        )
    })
}

fn envelope_breach(response: &Value) -> Option<Breach> {
    let (cause, problem) = match (response.get("result"), response.get("error")) {
        (Some(_), Some(_)) => ("both", "both result and error"),
        (None, None) => ("neither", "neither result nor error"),
        (_, Some(error)) if !error["code"].as_f64().is_some_and(|code| code.fract() == 0.0) => {
            ("code", "an error without an integer code")
        }
        (_, Some(error)) if !error["message"].is_string() => {
            ("message", "an error without a message")
        }
        _ => return version_breach(response),
    };
    Some(Breach::new(cause, format!("a response has {problem}: {}", quote(response))))
}

fn response(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    message: &Arc<Message>,
    part: usize,
) {
    let json = &message.parts()[part];
    let id = Id::in_message(message, part);
    let exact = id.as_ref().and_then(|id| open_with_id(ledger, arrival, id));
    if let Some(index) = exact {
        out.subject = ledger.calls[index].subject();
        out.held(&rules::JSONRPC_REPLY_ID);
        out.held(&rules::JSONRPC_SINGLE_REPLY);
    }
    // An answer to a message of another JSON-RPC version may be in that version.
    if exact.is_none_or(|index| ledger.calls[index].json()["jsonrpc"] == "2.0") {
        out.check(&rules::JSONRPC_ENVELOPE, envelope_breach(json));
    } else if envelope_breach(json).is_some() {
        out.excuse(OTHER_JSONRPC);
    }
    let id = id.unwrap_or(Id::Null);
    // Among a batch's replies, an error without an id is for a member that had none to read.
    let is_excused =
        ledger.channels[arrival.channel].excuse.is_some() && json.get("error").is_some();
    if exact.is_none() && id == Id::Null && message.is_batch() && is_excused {
        return out.excuse(NAMELESS_ERROR);
    }
    let answered = exact.or_else(|| unmatched(ledger, out, arrival, json, id));
    if let Some(index) = answered {
        if ledger.calls[index].form == Form::Invalid && arrival.post.is_none() {
            judge_malformed_code(ledger, out, arrival, json);
        }
        reply::settle(ledger, out, index, Some((message, part)));
    }
}

fn open_with_id(ledger: &Ledger, arrival: Arrival, id: &Id) -> Option<usize> {
    let has_id =
        |index: &usize| ledger.calls[*index].id.as_ref() == Some(id) && ledger.is_open(*index);
    let own = arrival.post.and_then(|post| ledger.calls_of(post).find(has_id));
    let channel = &ledger.channels[arrival.channel];
    // Only within a session may a response travel on another request's stream.
    let shares_streams = matches!(channel.kind, Kind::Pipe | Kind::Session)
        && (id.is_valid() || arrival.post.is_none());
    let is_error_for_other = *id == Id::Null && channel.excuse.is_none();
    own.or_else(|| {
        channel
            .by_id
            .get(id)
            .filter(|_| shares_streams && !is_error_for_other)?
            .iter()
            .copied()
            .find(has_id)
    })
}
