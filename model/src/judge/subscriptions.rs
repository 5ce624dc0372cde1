//! `subscriptions/listen` and the notifications that it asks for.

use super::incoming::Arrival;
use super::notifications::UNATTRIBUTED;
use super::reply::Reply;
use crate::call::{Call, Form, Wait};
use crate::id::Id;
use crate::ledger::Ledger;
use crate::names::META_SUBSCRIPTION;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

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

pub fn judge(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    method: &str,
    params: &Value,
) {
    if method == "notifications/cancelled" {
        return note_cancellation(ledger, arrival);
    }
    let member = filter_member(method);
    if member.is_none() && method != ACKNOWLEDGED {
        return;
    }
    let scope = arrival.post.map_or(0..ledger.calls.len(), |post| ledger.calls_of(post));
    let subscriptions: Vec<usize> =
        scope.filter(|index| ledger.calls[*index].is_subscription).collect();
    let named = params["_meta"].get(META_SUBSCRIPTION).map(Id::of);
    // After a handshake, changes are announced outside any subscription too.
    let channel = &ledger.channels[arrival.channel];
    if named.is_none() && member.is_some() && channel.handshakes + channel.handshakes_in_flight > 0
    {
        return;
    }
    let by_id = subscriptions
        .iter()
        .copied()
        .rfind(|index| named.is_some() && ledger.calls[*index].id == named);
    let likeliest = subscriptions.iter().copied().find(|index| match member {
        Some(member) => asks_for(&ledger.calls[*index], member),
        None => !ledger.calls[*index].acknowledged && ledger.is_open(*index),
    });
    let is_modern = arrival.subject.revision == Some(Revision::MODERN);
    let all_was_readable = ledger.channels[arrival.channel].unreadable.is_empty();
    let Some(index) = by_id.or(likeliest) else {
        if is_modern && all_was_readable && member.is_some() {
            out.broke(&rules::SUBSCRIPTIONS_FILTER, unwanted(method));
        } else if is_modern {
            out.excuse(UNATTRIBUTED);
        }
        return;
    };
    let call = &mut ledger.calls[index];
    let was_acknowledged = std::mem::replace(&mut call.acknowledged, true);
    if call.is_awaited() {
        call.wait = Wait::No;
    }
    if !call.is_modern() || !call.is_clear_and_well_formed() || call.extreme || !all_was_readable {
        return out.excuse(UNATTRIBUTED);
    }
    out.subject = call.subject();
    out.retract(|violation| violation.timed_out && violation.exchange == Some(call.exchange));
    out.require(&rules::SUBSCRIPTIONS_ID, by_id.is_some(), || match &named {
        None => Breach::new("missing", format!("{method} carries no subscriptionId")),
        Some(id) => Breach::new(
            "wrong",
            format!(
                "{method} carries the subscriptionId {}, which is that of no subscription",
                quote(id)
            ),
        ),
    });
    if !was_acknowledged {
        out.require(&rules::SUBSCRIPTIONS_ACKNOWLEDGED, member.is_none(), || {
            unacknowledged(&format!("began with {method}"))
        });
    }
    if let Some(member) = member {
        out.require(&rules::SUBSCRIPTIONS_FILTER, asks_for(call, member), || unwanted(method));
    }
}

/// On a subscription's own stream, the server can cancel nothing else.
fn note_cancellation(ledger: &mut Ledger, arrival: Arrival) {
    let on_stream = arrival.post.map(|post| ledger.calls_of(post));
    for call in &mut ledger.calls[on_stream.unwrap_or_default()] {
        call.cancelled |= call.is_subscription;
    }
}

/// The server has brought the response to this call to an orderly end.
pub fn judge_stream_end(call: &Call, out: &mut Verdicts) {
    if call.is_subscription && call.acknowledged && call.is_clear_and_well_formed() {
        out.subject = call.subject();
        out.require(
            &rules::SUBSCRIPTIONS_GRACEFUL_END,
            call.answer.is_some() || call.cancelled,
            || {
                Breach::new(
                    "unannounced",
                    "a subscription's stream ended with no result and no cancellation",
                )
            },
        );
    }
}

pub fn judge_end(reply: &Reply<'_>, out: &mut Verdicts) {
    let call = reply.call;
    let is_plain = call.form == Form::Legal && !call.cancelled && reply.reached_feature;
    if call.is_subscription && is_plain && reply.result.is_some() && !call.acknowledged {
        out.broke(&rules::SUBSCRIPTIONS_ACKNOWLEDGED, unacknowledged("got a result"));
    }
}

pub fn unacknowledged(what_happened: &str) -> Breach {
    Breach::new(
        "unacknowledged",
        format!("subscriptions/listen {what_happened} without an acknowledgement"),
    )
}

fn unwanted(method: &str) -> Breach {
    Breach::new("unwanted", format!("{method} was sent though no subscription asked for it"))
}
