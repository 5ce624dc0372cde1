//! Subscriptions, and the notifications that they ask for.

use super::Feature;
use crate::tracker::{Arrival, Awaited, Call, History, Http, Observation, Subscription};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::quote;
use mcp_lockstep_spec::rules;
use serde_json::Value;

frozen_keys! {
    enum Cause {
        IdMissing = "missing",
        IdWrong = "wrong",
        EndUnannounced = "unannounced",
        Unsubscribed = "unsubscribed",
        Unacknowledged = "unacknowledged",
        Unwanted = "unwanted",
    }
}

pub struct Subscriptions;

impl Feature for Subscriptions {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Published { method, subscription: None } => {
                out.broke(&rules::SUBSCRIPTIONS_FILTER, unwanted(method))
            }
            Observation::Published { method, subscription: Some(subscription) } => {
                check_notification(method, subscription, out)
            }
            Observation::Answered(reply)
                if reply.result.is_some() && reply.is_handled("subscriptions/listen") =>
            {
                let call = reply.call;
                if call.is_modern() && !call.cancelled && !call.acknowledged {
                    out.broke(&rules::SUBSCRIPTIONS_ACKNOWLEDGED, unacknowledged("got a result"));
                }
            }
            Observation::TimedOut(_, Awaited::Acknowledgement) => out.broke(
                &rules::SUBSCRIPTIONS_ACKNOWLEDGED,
                unacknowledged("reached its deadline").timed_out(),
            ),
            Observation::Http(request, Http::Ended { is_orderly: true }) => history
                .calls_of(request.exchange)
                .iter()
                .for_each(|call| check_stream_end(call, out)),
            Observation::Notified(incoming)
                if incoming.method == "notifications/resources/updated"
                    && incoming.revision().is_some_and(|revision| !revision.is_modern()) =>
            {
                check_update(history, out, incoming.arrival, incoming.params)
            }
            _ => {}
        }
    }
}

fn check_notification(method: &str, subscription: Subscription<'_>, out: &mut Verdicts<'_>) {
    out.require(&rules::SUBSCRIPTIONS_ID, subscription.is_named, || match subscription.named {
        None => Breach::new(Cause::IdMissing, format!("{method} carries no subscriptionId")),
        Some(id) => {
            let id = quote(id);
            let summary = format!(
                "{method} carries the subscriptionId {id}, which is that of no subscription"
            );
            Breach::new(Cause::IdWrong, summary)
        }
    });
    if subscription.is_first {
        out.require(&rules::SUBSCRIPTIONS_ACKNOWLEDGED, subscription.is_wanted.is_none(), || {
            unacknowledged(&format!("began with {method}"))
        });
    }
    if let Some(is_wanted) = subscription.is_wanted {
        out.require(&rules::SUBSCRIPTIONS_FILTER, is_wanted, || unwanted(method));
    }
}

/// The server has brought the response to this call to an orderly end.
fn check_stream_end(call: &Call, out: &mut Verdicts<'_>) {
    if call.is_subscription() && call.acknowledged && call.is_clear_and_well_formed() {
        let is_announced = call.answer.is_some() || call.cancelled;
        out.about(call.subject()).require(&rules::SUBSCRIPTIONS_GRACEFUL_END, is_announced, || {
            let summary = "a subscription's stream ended with no result and no cancellation";
            Breach::new(Cause::EndUnannounced, summary)
        });
    }
}

/// For the handshake revisions, in which a client subscribes to one resource at a time.
fn check_update(history: &History, out: &mut Verdicts<'_>, arrival: Arrival, params: &Value) {
    // An update may name a part of what was subscribed to, or cross an unsubscription.
    let ever_subscribed = history
        .calls
        .iter()
        .any(|call| call.channel == arrival.channel && call.method() == "resources/subscribe");
    out.require(&rules::RESOURCES_UNSUBSCRIBED_UPDATE, ever_subscribed, || {
        Breach::new(
            Cause::Unsubscribed,
            format!("an update came for {} with no subscription", quote(&params["uri"])),
        )
    });
}

fn unacknowledged(what_happened: &str) -> Breach {
    Breach::new(
        Cause::Unacknowledged,
        format!("subscriptions/listen {what_happened} without an acknowledgement"),
    )
}

fn unwanted(method: &str) -> Breach {
    Breach::new(Cause::Unwanted, format!("{method} was sent though no subscription asked for it"))
}
