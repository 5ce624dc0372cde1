//! Finds the `subscriptions/listen` request that a notification belongs to.

use crate::tracker::observation::{Incoming, Observation, Observer, Subscription, UNATTRIBUTED};
use crate::tracker::state::{Arrival, Call, Form, History, Wait};
use crate::wire::Id;
use crate::wire::names::META_SUBSCRIPTION;
use mcp_lockstep_spec::Revision;

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

/// The member of the filter that asks for this notification.
fn filter_member(method: &str) -> Option<&'static str> {
    match method {
        "notifications/tools/list_changed" => Some("toolsListChanged"),
        "notifications/prompts/list_changed" => Some("promptsListChanged"),
        "notifications/resources/list_changed" => Some("resourcesListChanged"),
        "notifications/resources/updated" => Some("resourceSubscriptions"),
        _ => None,
    }
}

fn asks_for(subscription: &Call, member: &str) -> bool {
    let wish = &subscription.params()["notifications"][member];
    subscription.form != Form::Legal
        || *wish == true
        || wish.as_array().is_some_and(|uris| !uris.is_empty())
}

pub fn attribute(history: &mut History, to: &mut dyn Observer, incoming: &Incoming<'_>) {
    let &Incoming { method, params, arrival, .. } = incoming;
    if method == "notifications/cancelled" {
        return note_cancellation(history, arrival);
    }
    let member = filter_member(method);
    if member.is_none() && method != ACKNOWLEDGED {
        return;
    }
    let named = params["_meta"].get(META_SUBSCRIPTION).map(Id::of);
    // After a handshake, changes are announced outside any subscription too.
    let channel = &history.channels[arrival.channel];
    if named.is_none() && member.is_some() && channel.handshakes + channel.handshakes_in_flight > 0
    {
        return;
    }
    let scope = arrival.post.map_or(0..history.calls.len(), |post| history.indexes_of(post));
    let subscriptions = || scope.clone().filter(|index| history.calls[*index].is_subscription());
    let by_id = subscriptions().rfind(|index| named.is_some() && history.calls[*index].id == named);
    let is_likely = |index: &usize| match member {
        Some(member) => asks_for(&history.calls[*index], member),
        None => !history.calls[*index].acknowledged && history.is_open(*index),
    };
    let is_modern = incoming.revision() == Some(Revision::MODERN);
    let all_was_readable = channel.unreadable.is_empty();
    let Some(index) = by_id.or_else(|| subscriptions().find(is_likely)) else {
        if is_modern && all_was_readable && member.is_some() {
            to.observe(
                history,
                arrival.subject,
                Observation::Published { method, subscription: None },
            );
        } else if is_modern {
            to.excuse(UNATTRIBUTED);
        }
        return;
    };
    let call = &mut history.calls[index];
    let is_first = !std::mem::replace(&mut call.acknowledged, true);
    if call.is_awaited() {
        call.wait = Wait::No;
    }
    let call = &history.calls[index];
    if !call.is_modern() || !call.is_clear_and_well_formed() || call.extreme || !all_was_readable {
        return to.excuse(UNATTRIBUTED);
    }
    let subscription = Some(Subscription {
        named: named.as_ref(),
        is_named: by_id.is_some(),
        is_first,
        is_wanted: member.map(|member| asks_for(call, member)),
    });
    to.observe(history, call.subject(), Observation::Late(call.exchange));
    to.observe(history, call.subject(), Observation::Published { method, subscription });
}

/// On a subscription's own stream, the server can cancel nothing else.
fn note_cancellation(history: &mut History, arrival: Arrival) {
    let on_stream = arrival.post.map(|post| history.indexes_of(post));
    for call in &mut history.calls[on_stream.unwrap_or_default()] {
        call.cancelled |= call.is_subscription();
    }
}
