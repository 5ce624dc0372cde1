//! Responses whose id is that of no open request.

use super::incoming::Arrival;
use super::{errors, split_lines};
use crate::call::{Call, Form, Wait};
use crate::channel::{Kind, NamelessError};
use crate::id::Id;
use crate::ledger::Ledger;
use crate::names::{INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Excuse, Message};
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::sync::Arc;

const MAX_STRAYS: usize = 16;
pub const OTHER_ID: &str = "other id";

const UNREADABLE_ID: Excuse = Excuse {
    key: "id-from-unreadable-input",
    reason: "A response had an id that the server may have taken from input that we could not read.",
};
const REFUSED_RESPONSE: Excuse = Excuse {
    key: "refused-response",
    reason: "The server answered a response that it had not asked for with an error.",
};
pub const NAMELESS_ERROR: Excuse = Excuse {
    key: "error-without-id",
    reason: "An error without the id of any request came after input whose id the server need not \
             have been able to read.",
};
const SECOND_REPLY: Excuse = Excuse {
    key: "second-reply-to-unclear-request",
    reason: "A second reply came for an id that was used twice, or for a request that had only \
             been refused with an HTTP status.",
};

/// A response that answers a notification, or else an open request under the wrong id. What
/// becomes of that request tells which.
pub struct Stray {
    notification: usize,
    requests: Vec<usize>,
    event: usize,
    shown: String,
}

/// The open requests that a response here may answer, those of its own POST first.
fn candidates(ledger: &Ledger, arrival: Arrival) -> Vec<usize> {
    match arrival.post {
        Some(post) => ledger.calls_of(post).filter(|index| ledger.is_open(*index)).collect(),
        None => ledger.channels[arrival.channel].open.iter().copied().collect(),
    }
}

/// Judges a response whose id is that of no open request, and returns the request that it must answer.
pub fn unmatched(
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
        out.excuse(UNREADABLE_ID);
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
        out.excuse(REFUSED_RESPONSE);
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
        } else {
            out.excuse(SECOND_REPLY);
        }
        return None;
    }
    let awaited: Vec<usize> =
        open.into_iter().filter(|index| ledger.calls[*index].is_awaited()).collect();
    if id == Id::Null
        && is_error
        && split_lines::claim_error(ledger, out, arrival.channel, &awaited)
    {
        return None;
    }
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

pub fn wrong_id(ledger: &Ledger, out: &mut Verdicts, index: usize, cause: &str, id: &Id) -> usize {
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
    out.excuse(NAMELESS_ERROR);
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

pub fn judge_malformed_code(ledger: &Ledger, out: &mut Verdicts, arrival: Arrival, json: &Value) {
    let channel = &ledger.channels[arrival.channel];
    let is_open =
        arrival.subject.revision.is_some() && channel.excuse == Some(NamelessError::Malformed);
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
