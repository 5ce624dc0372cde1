//! Sorts what the server sends, and finds the request that each response answers.

use super::{errors, notifications, reply, server_requests};
use crate::call::{Call, Form, Wait};
use crate::channel::{Excuse, Kind};
use crate::id::Id;
use crate::ledger::Ledger;
use crate::message::Fidelity;
use crate::names::{INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use crate::verdicts::{Breach, Subject, Verdicts, quote};
use crate::{Exchange, Message};
use mcp_lockstep_spec::{Revision, Transport, rules};
use serde_json::Value;
use std::sync::Arc;

const MAX_STRAYS: usize = 16;

/// Where a message arrived.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub channel: usize,
    /// The POST whose response carried it.
    pub post: Option<Exchange>,
    pub subject: Subject,
}

/// A response that answers a notification, or else an open request under the wrong id. What
/// becomes of that request tells which.
pub struct Stray {
    notification: usize,
    requests: Vec<usize>,
    event: usize,
    shown: String,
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
    }
    let id = id.unwrap_or(Id::Null);
    // Among a batch's replies, an error without an id is for a member that had none to read.
    let is_excused =
        ledger.channels[arrival.channel].excuse.is_some() && json.get("error").is_some();
    if exact.is_none() && id == Id::Null && message.is_batch() && is_excused {
        return;
    }
    let answered = exact.or_else(|| unmatched(ledger, out, arrival, json, id));
    if let Some(index) = answered {
        if ledger.calls[index].form == Form::Invalid && arrival.post.is_none() {
            judge_malformed_code(ledger, out, arrival, json);
        }
        reply::settle(ledger, out, index, Some((message, part)));
    }
}

/// The open requests that a response here may answer, those of its own POST first.
fn candidates(ledger: &Ledger, arrival: Arrival) -> Vec<usize> {
    match arrival.post {
        Some(post) => ledger.calls_of(post).filter(|index| ledger.is_open(*index)).collect(),
        None => ledger.channels[arrival.channel].open.iter().copied().collect(),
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

/// Judges a response whose id is that of no open request, and returns the request that it must answer.
fn unmatched(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    json: &Value,
    id: Id,
) -> Option<usize> {
    let open = candidates(ledger, arrival);
    let channel = &ledger.channels[arrival.channel];
    let damaged = open
        .iter()
        .find_map(|index| Some((*index, id.damage_to(ledger.calls[*index].id.as_ref()?)?)));
    if let Some((index, damage)) = damaged.filter(|_| {
        channel.by_id.get(&id).is_none_or(|users| users.iter().all(|user| !ledger.is_open(*user)))
    }) {
        return Some(wrong_id(ledger, out, index, damage, &id));
    }
    let is_error = json.get("error").is_some();
    let was_unreadable =
        |sent: &Arc<Message>| id.bare().contains('\u{fffd}') || sent.text().contains(&id.bare());
    if id != Id::Null && channel.unreadable.iter().any(was_unreadable) {
        return None;
    }
    // A response that nobody asked for may be refused as an invalid request, under its own id.
    let is_refused_response = |call: &Call| {
        call.channel == arrival.channel
            && call.illegal
            && call.id.is_none()
            && Id::in_message(&call.message, call.part).as_ref() == Some(&id)
    };
    if is_error && id != Id::Null && ledger.calls.iter().any(is_refused_response) {
        return None;
    }
    let was_unfit = |index: &usize| ledger.calls[*index].form > Form::BadParams;
    if (id == Id::Null && is_error && channel.excuse.is_some())
        || open.iter().any(|index| {
            was_unfit(index) && !ledger.calls[*index].id.as_ref().is_some_and(Id::is_valid)
        })
    {
        return excused(ledger, out, arrival, json, &open);
    }
    if let Some(&index) = channel
        .by_id
        .get(&id)
        .and_then(|users| users.last())
        .filter(|_| id.is_valid() && (arrival.post.is_none() || open.is_empty()))
    {
        out.subject = ledger.calls[index].subject();
        if !ledger.calls[index].ambiguous && ledger.calls[index].answer.is_some() {
            out.broke(
                &rules::JSONRPC_SINGLE_REPLY,
                Breach::new(
                    "second reply",
                    format!("{} was answered twice", ledger.calls[index].name()),
                ),
            );
        }
        return None;
    }
    let awaited: Vec<usize> =
        open.into_iter().filter(|index| ledger.calls[*index].is_awaited()).collect();
    // A batch of notifications alone is never answered, so it stays a candidate.
    let is_unserved_batch = |call: &Call| {
        call.channel == arrival.channel
            && call.message.is_batch()
            && (call.is_awaited()
                || call.message.parts().iter().all(|part| part.get("id").is_none()))
    };
    if id == Id::Null
        && is_error
        && let Some(batch) = ledger.calls.iter().rposition(is_unserved_batch)
    {
        bounce_batch(ledger, out, batch, json);
        return None;
    }
    blame(ledger, out, arrival, json, &id, awaited)
}

fn wrong_id(ledger: &Ledger, out: &mut Verdicts, index: usize, cause: &str, id: &Id) -> usize {
    let call = &ledger.calls[index];
    if let Some(sent) = call.id.as_ref().filter(|_| call.form <= Form::BadParams) {
        out.subject = call.subject();
        let summary =
            format!("the request with id {} was answered with id {}", quote(sent), quote(id));
        out.broke(
            &rules::JSONRPC_REPLY_ID,
            Breach::new(cause, summary).allowing(format!("a response with id {}", quote(sent))),
        );
    }
    index
}

/// An error without an id, after input whose id the server need not have been able to read.
fn excused(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    json: &Value,
    open: &[usize],
) -> Option<usize> {
    if arrival.post.is_some() {
        return open.first().copied();
    }
    judge_malformed_code(ledger, out, arrival, json);
    // It may be for any of these, so none of them is owed more.
    for index in open {
        let call = &mut ledger.calls[*index];
        if call.extreme || call.form == Form::BadParams || call.message.is_batch() {
            call.wait = Wait::No;
        }
    }
    None
}

fn judge_malformed_code(ledger: &Ledger, out: &mut Verdicts, arrival: Arrival, json: &Value) {
    let channel = &ledger.channels[arrival.channel];
    let is_open = arrival.subject.revision.is_some() && channel.excuse == Some(Excuse::Malformed);
    if let Some(code) = json["error"]["code"].as_i64().filter(|_| is_open) {
        let is_standard =
            [PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, METHOD_NOT_FOUND].contains(&code);
        out.require(&rules::JSONRPC_ERROR_CODE, is_standard, || {
            Breach::new(
                "wrong code",
                format!("a malformed message got the error {}", quote(&json["error"])),
            )
            .allowing("error -32700 or -32600, or silence")
        });
    }
}

fn bounce_batch(ledger: &mut Ledger, out: &mut Verdicts, index: usize, json: &Value) {
    out.subject = ledger.calls[index].subject();
    out.broke(
        &rules::JSONRPC_BATCH,
        errors::unserved_batch(&format!("got the error {}", quote(&json["error"]))),
    );
    for member in ledger.calls_of(ledger.calls[index].exchange) {
        ledger.calls[member].wait = Wait::No;
    }
}

fn blame(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    json: &Value,
    id: &Id,
    awaited: Vec<usize>,
) -> Option<usize> {
    let channel = &mut ledger.channels[arrival.channel];
    let is_recent = |index: &usize| *id == Id::Null || Some(*index + 1) >= channel.last_answered;
    let notification =
        channel.last_notification.filter(is_recent).filter(|_| arrival.post.is_none());
    let has_lost_ids =
        out.judgement.violations.iter().any(|seen| seen.rule.id == rules::JSONRPC_REPLY_ID.id);
    match (notification, awaited.first()) {
        (Some(notification), first) if first.is_none() || !has_lost_ids => {
            if channel.memory.strays.len() < MAX_STRAYS {
                channel.memory.strays.push(Stray {
                    notification,
                    requests: awaited,
                    event: out.event,
                    shown: quote(json),
                });
            }
            None
        }
        (_, Some(&index)) => {
            wrong_id(ledger, out, index, OTHER_ID, id);
            // With several open it may be for another, so this one can still get its own.
            ledger.calls[index].wait = Wait::No;
            (awaited.len() == 1).then_some(index)
        }
        (_, None) => {
            out.broke(
                &rules::JSONRPC_REPLY_ID,
                Breach::new(OTHER_ID, format!("a response answers no request: {}", quote(json))),
            );
            None
        }
    }
}

const OTHER_ID: &str = "other id";

/// A request that is never answered owns a stray response that came while it was open.
pub fn claim_stray(ledger: &mut Ledger, out: &mut Verdicts, index: usize) -> bool {
    let call = &ledger.calls[index];
    let strays = &mut ledger.channels[call.channel].memory.strays;
    let Some(at) = strays.iter().position(|stray| stray.requests.contains(&index)) else {
        return false;
    };
    let summary =
        format!("{} was answered without its id: {}", call.name(), strays.remove(at).shown);
    out.broke(&rules::JSONRPC_REPLY_ID, Breach::new(OTHER_ID, summary).timed_out());
    true
}

/// Prohibitions stay open until the trace ends.
pub fn finish(ledger: &Ledger, out: &mut Verdicts) {
    for channel in ledger.channels.iter().filter(|channel| channel.kind == Kind::Pipe) {
        let is_unclaimed =
            |stray: &&Stray| stray.requests.iter().all(|request| !channel.open.contains(request));
        if let Some(stray) = channel.memory.strays.iter().find(is_unclaimed) {
            let call = &ledger.calls[stray.notification];
            out.subject = call.subject();
            out.event = stray.event;
            let summary = format!("a notification was answered: {}", stray.shown);
            out.broke(
                &rules::JSONRPC_NOTIFICATION_SILENCE,
                Breach::new("answered", summary).allowing("no response"),
            );
        } else if let Some(index) = channel.last_notification {
            out.subject = ledger.calls[index].subject();
            out.held(&rules::JSONRPC_NOTIFICATION_SILENCE);
        }
    }
}
