//! Works out what a response is for, when its id is that of no open request.

use crate::tracker::observation::{Dropped, Observation, Observer, Stray};
use crate::tracker::state::{
    Arrival, Call, Form, History, Kind, Oddity, PendingStray, Unanswerable, Wait,
};
use crate::verdicts::{Excuse, Subject};
use crate::wire::{Id, IdDamage, Message, quote};
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::sync::Arc;

const MAX_STRAYS: usize = 16;

const UNREADABLE_ID: Excuse = Excuse {
    key: "id-from-unreadable-input",
    reason: "A response had an id that the server may have taken from input that we could not read.",
};
const REFUSED_RESPONSE: Excuse = Excuse {
    key: "refused-response",
    reason: "The server answered a response that it had not asked for with an error.",
};
const ERROR_WITHOUT_ID: Excuse = Excuse {
    key: "error-without-id",
    reason: "An error without the id of any request came after input whose id the server need not \
             have been able to read.",
};
const SECOND_REPLY: Excuse = Excuse {
    key: "second-reply-to-unclear-request",
    reason: "A second reply came for an id that was used twice, or for a request that had only \
             been refused with an HTTP status.",
};

/// Returns the request that the response must be the answer to, if there is one.
pub fn place(
    history: &mut History,
    to: &mut dyn Observer,
    arrival: Arrival,
    message: &Message,
    json: &Value,
    id: &Id,
) -> Option<usize> {
    let channel = &history.channels[arrival.channel];
    let is_error = json.get("error").is_some();
    let is_error_without_id = is_error && *id == Id::Null;
    let may_refuse_unanswerable = is_error_without_id && channel.unanswerable.is_some();
    // Among a batch's replies, an error without an id is for a member that had none to read.
    if may_refuse_unanswerable && message.is_batch() {
        to.excuse(ERROR_WITHOUT_ID);
        return None;
    }
    let open: Vec<usize> = match arrival.post {
        Some(post) => history.indexes_of(post).filter(|index| history.is_open(*index)).collect(),
        None => channel.open.iter().copied().collect(),
    };
    let users = channel.by_id.get(id).map_or(&[][..], Vec::as_slice);
    let damage = |index: &usize| Some((*index, id.damage_to(history.calls[*index].id.as_ref()?)?));
    if let Some((index, damage)) = open.iter().find_map(damage)
        && users.iter().all(|user| !history.is_open(*user))
    {
        wrong_id(history, to, index, Some(damage), id);
        return Some(index);
    }
    if let Some(excuse) = explained_by_our_input(history, arrival, is_error, id) {
        to.excuse(excuse);
        return None;
    }
    let has_unfit_id = |index: &usize| {
        let call = &history.calls[*index];
        call.form > Form::BadParams && !call.id.as_ref().is_some_and(Id::is_valid)
    };
    if may_refuse_unanswerable || open.iter().any(has_unfit_id) {
        return refused_unanswerable(history, to, arrival, json, &open);
    }
    if let Some(&index) =
        users.last().filter(|_| id.is_valid() && (arrival.post.is_none() || open.is_empty()))
    {
        let call = &history.calls[index];
        if !call.ambiguous && call.answer.is_some() {
            to.observe(history, call.subject(), Observation::Stray(Stray::Repeated(call)));
        } else {
            to.excuse(SECOND_REPLY);
        }
        return None;
    }
    let awaited: Vec<usize> =
        open.into_iter().filter(|index| history.calls[*index].is_awaited()).collect();
    if is_error_without_id
        && (refuses_split_line(history, to, arrival, &awaited)
            || refuses_batch(history, to, arrival, json))
    {
        return None;
    }
    guess(history, to, arrival, json, id, awaited)
}

/// Observes that the response with this id answers the call, if the call had an id to copy.
pub fn wrong_id(
    history: &History,
    to: &mut dyn Observer,
    index: usize,
    damage: Option<IdDamage>,
    received: &Id,
) {
    let call = &history.calls[index];
    if let Some(sent) = call.id.as_ref().filter(|_| call.form <= Form::BadParams) {
        to.observe(
            history,
            call.subject(),
            Observation::Stray(Stray::WrongId { sent, received, damage }),
        );
    }
}

/// The id may come from something that we sent and that was no request.
fn explained_by_our_input(
    history: &History,
    arrival: Arrival,
    is_error: bool,
    id: &Id,
) -> Option<Excuse> {
    let holds_id =
        |sent: &Arc<Message>| id.bare().contains('\u{fffd}') || sent.text().contains(&id.bare());
    // A response that nobody asked for may be refused as an invalid request, under its own id.
    let is_refused_response = |call: &Call| {
        call.channel == arrival.channel
            && call.illegal
            && call.id.is_none()
            && Id::in_message(&call.message, call.part).as_ref() == Some(id)
    };
    if *id == Id::Null {
        None
    } else if history.channels[arrival.channel].unreadable.iter().any(holds_id) {
        Some(UNREADABLE_ID)
    } else {
        (is_error && history.calls.iter().any(is_refused_response)).then_some(REFUSED_RESPONSE)
    }
}

/// For an error without an id, after input whose id the server need not have been able to read.
fn refused_unanswerable(
    history: &mut History,
    to: &mut dyn Observer,
    arrival: Arrival,
    json: &Value,
    open: &[usize],
) -> Option<usize> {
    to.excuse(ERROR_WITHOUT_ID);
    if arrival.post.is_some() {
        return open.first().copied();
    }
    refused_malformed(history, to, arrival, arrival.subject, json);
    // It may be for any of these, so none of them is owed more.
    for index in open {
        let call = &mut history.calls[*index];
        if call.extreme || call.form == Form::BadParams || call.message.is_batch() {
            call.wait = Wait::No;
        }
    }
    None
}

/// Observes an answer to a malformed message, unless other input may have earned any error code.
pub fn refused_malformed(
    history: &History,
    to: &mut dyn Observer,
    arrival: Arrival,
    subject: Subject,
    json: &Value,
) {
    let worst = history.channels[arrival.channel].unanswerable;
    if arrival.subject.revision.is_some() && worst == Some(Unanswerable::Malformed) {
        to.observe(history, subject, Observation::RefusedMalformed(&json["error"]));
    }
}

/// Puts an error without an id down to an awaited request that was written in parts, if there is
/// one. A pipe may split any line, and this server has taken each part for a message.
fn refuses_split_line(
    history: &mut History,
    to: &mut dyn Observer,
    arrival: Arrival,
    awaited: &[usize],
) -> bool {
    let is_split =
        |index: &&usize| history.calls[**index].oddities.contains(&Oddity::WrittenInParts);
    let Some(&index) = awaited.iter().find(is_split) else {
        return false;
    };
    to.observe(
        history,
        history.calls[index].subject(),
        Observation::Dropped(index, Dropped::SplitLineRefused),
    );
    history.calls[index].wait = Wait::No;
    // The other parts get errors too.
    history.channels[arrival.channel].note_unanswerable(Unanswerable::Unusual);
    true
}

/// Puts an error without an id down to the latest batch that has not been served, if there is one.
fn refuses_batch(
    history: &mut History,
    to: &mut dyn Observer,
    arrival: Arrival,
    json: &Value,
) -> bool {
    // A batch of notifications alone is never answered, so it stays a candidate.
    let is_unserved_batch = |call: &&Call| {
        call.channel == arrival.channel
            && call.message.is_batch()
            && (call.is_awaited()
                || call.message.parts().iter().all(|part| part.get("id").is_none()))
    };
    let Some(call) = history.calls.iter().rfind(is_unserved_batch) else {
        return false;
    };
    to.observe(history, call.subject(), Observation::Stray(Stray::BatchRefused(&json["error"])));
    for member in history.indexes_of(call.exchange) {
        history.calls[member].wait = Wait::No;
    }
    true
}

/// With no better evidence, the response is for a recent notification or the oldest awaited request.
fn guess(
    history: &mut History,
    to: &mut dyn Observer,
    arrival: Arrival,
    json: &Value,
    id: &Id,
    awaited: Vec<usize>,
) -> Option<usize> {
    let channel = &mut history.channels[arrival.channel];
    let is_recent = |index: &usize| *id == Id::Null || Some(*index + 1) >= channel.last_answered;
    let notification =
        channel.last_notification.filter(is_recent).filter(|_| arrival.post.is_none());
    let has_lost_ids = to.violations().iter().any(|it| it.rule.id == rules::JSONRPC_REPLY_ID.id);
    match (notification, awaited.first()) {
        (Some(notification), first) if first.is_none() || !has_lost_ids => {
            if channel.strays.len() < MAX_STRAYS {
                let (event, quoted) = (to.event(), quote(json));
                channel.strays.push(PendingStray {
                    notification,
                    requests: awaited,
                    event,
                    quoted,
                });
            }
            None
        }
        (_, Some(&index)) => {
            wrong_id(history, to, index, None, id);
            // With several open it may be for another, so this one can still get its own.
            history.calls[index].wait = Wait::No;
            (awaited.len() == 1).then_some(index)
        }
        (_, None) => {
            to.observe(history, arrival.subject, Observation::Stray(Stray::Unrequested(json)));
            None
        }
    }
}

/// A stray response was for a notification if each request that it may have been for got another.
pub fn resolve_strays(history: &History, to: &mut dyn Observer) {
    for channel in history.channels.iter().filter(|channel| channel.kind == Kind::Pipe) {
        let is_unclaimed =
            |stray: &&PendingStray| stray.requests.iter().all(|it| !channel.open.contains(it));
        let stray = channel.strays.iter().find(is_unclaimed);
        if let Some(index) = stray.map(|stray| stray.notification).or(channel.last_notification) {
            let answer = Stray::ToNotification(stray.map(|stray| (stray.event, &*stray.quoted)));
            to.observe(history, history.calls[index].subject(), Observation::Stray(answer));
        }
    }
}
