//! Sorts what the server sends, and finds the request that each response answers.

mod strays;
mod subscriptions;

pub use strays::{resolve_strays, wrong_id};

use super::answers::Tracker;
use super::observation::{Incoming, Observation, Observer};
use super::state::{Arrival, Call, Form, History, Kind};
use super::tasks;
use crate::wire::tasks::is_status_notification;
use crate::wire::{Id, Message};
use std::sync::Arc;

pub fn received(
    tracker: &mut Tracker,
    to: &mut dyn Observer,
    arrival: Arrival,
    message: &Arc<Message>,
) {
    to.observe(&tracker.history, arrival.subject, Observation::Received { message, arrival });
    for (part, json) in message.parts().iter().enumerate() {
        if !Message::is_jsonrpc(json) {
            continue;
        }
        let id = Id::in_message(message, part);
        let Some(method) = json["method"].as_str() else {
            response(tracker, to, arrival, (message, part), id);
            continue;
        };
        let history = &mut tracker.history;
        let incoming = &Incoming { method, json, params: &json["params"], arrival };
        if let Some(id) = &id {
            to.observe(history, arrival.subject, Observation::Requested(incoming, id));
            continue;
        }
        if method.ends_with("/list_changed") {
            history.channels[arrival.channel].listings.activity.announcements += 1;
        }
        subscriptions::attribute(history, to, incoming);
        to.observe(history, arrival.subject, Observation::Notified(incoming));
        if is_status_notification(method, incoming.revision()) {
            tasks::reported(history, arrival.channel, incoming.params, None);
        }
    }
}

fn response(
    tracker: &mut Tracker,
    to: &mut dyn Observer,
    arrival: Arrival,
    (message, part): (&Arc<Message>, usize),
    id: Option<Id>,
) {
    let (history, json) = (&mut tracker.history, &message.parts()[part]);
    let exact = id.as_ref().and_then(|id| open_with_id(history, arrival, id));
    let call = exact.map(|index| &history.calls[index]);
    let subject = call.map_or(arrival.subject, Call::subject);
    to.observe(history, subject, Observation::Responded { json, call });
    let stray = || strays::place(history, to, arrival, message, json, &id.unwrap_or(Id::Null));
    let Some(index) = exact.or_else(stray) else { return };
    if history.calls[index].form == Form::Invalid && arrival.post.is_none() {
        strays::refused_malformed(history, to, arrival, subject, json);
    }
    tracker.answer(to, index, Some((message, part)));
}

fn open_with_id(history: &History, arrival: Arrival, id: &Id) -> Option<usize> {
    let has_id =
        |index: &usize| history.calls[*index].id.as_ref() == Some(id) && history.is_open(*index);
    let own = arrival.post.and_then(|post| history.indexes_of(post).find(has_id));
    let channel = &history.channels[arrival.channel];
    // Only within a session may a response travel on another request's stream.
    let shares_streams = matches!(channel.kind, Kind::Pipe | Kind::Session)
        && (id.is_valid() || arrival.post.is_none());
    let is_error_for_other = *id == Id::Null && channel.unanswerable.is_none();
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
