//! What a server asks of the client: requests of its own, or `input_required` in 2026-07-28.

mod input_required;
mod params;

use super::Feature;
use crate::tracker::{Call, History, Incoming, Kind, Observation, PerChannel};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::{Id, quote};
use fnv::FnvHashSet;
use mcp_lockstep_spec::{Revision, rules};

const ROOTS_INVITED: Excuse = Excuse {
    key: "roots-invited",
    reason: "The server asked for roots after the client had announced that they changed.",
};

const EARLIER_SESSION: Excuse = Excuse {
    key: "elicitation-of-earlier-session",
    reason: "The server completed an elicitation that it may have sent in an earlier HTTP session.",
};

frozen_keys! {
    enum Cause {
        NotificationWithId = "notification with an id",
        ModernRequest = "request",
        IdUsedBefore = "was used before",
        IdInvalid = "is no string or integer",
        Early = "early",
        Undeclared = "undeclared",
        ForeignCancellation = "not its own",
        UnknownElicitation = "unknown id",
    }
}

#[derive(Default)]
pub struct ServerRequests(PerChannel<Sent>);

/// What the server has sent on one channel.
#[derive(Default)]
struct Sent {
    request_ids: FnvHashSet<Id>,
    /// The ids of its URL elicitations.
    elicitations: FnvHashSet<String>,
}

impl Feature for ServerRequests {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Requested(request, id) => {
                let sent = self.0.of(request.arrival.channel);
                let is_new = sent.request_ids.insert(id.clone());
                sent.elicitations
                    .extend(request.params["elicitationId"].as_str().map(str::to_owned));
                check_request(history, request, id, is_new, out);
            }
            Observation::Notified(notice) => {
                let Some(revision) = notice.revision() else { return };
                let sent = self.0.of(notice.arrival.channel);
                match notice.method {
                    "notifications/cancelled" => {
                        sent.check_cancellation(history, notice, revision, out)
                    }
                    "notifications/elicitation/complete" if !revision.is_modern() => {
                        sent.check_completion(history, notice, out)
                    }
                    _ => {}
                }
            }
            Observation::Answered(reply) => input_required::check(reply, out),
            Observation::TraceEnded => out.held_throughout(&rules::MODERN_NO_SERVER_REQUESTS),
            _ => {}
        }
    }
}

fn check_request(
    history: &History,
    request: &Incoming<'_>,
    id: &Id,
    is_new: bool,
    out: &mut Verdicts<'_>,
) {
    let Some(revision) = request.revision() else { return };
    let (method, channel) = (request.method, &history.channels[request.arrival.channel]);
    if method.starts_with("notifications/") {
        let summary = format!("the notification {} carries the id {}", quote(method), quote(id));
        return out
            .broke(&rules::JSONRPC_ENVELOPE, Breach::new(Cause::NotificationWithId, summary));
    }
    if revision.is_modern() {
        let summary = format!("the server sent the request {}", quote(method));
        return out
            .broke(&rules::MODERN_NO_SERVER_REQUESTS, Breach::new(Cause::ModernRequest, summary));
    }
    let has_session = channel.kind != Kind::Sessionless && channel.handshakes == 1;
    out.require(&rules::JSONRPC_REQUEST_ID, id.is_valid() && (is_new || !has_session), || {
        let (cause, problem) = match id.is_valid() {
            true => (Cause::IdUsedBefore, "was used before"),
            false => (Cause::IdInvalid, "is no string or integer"),
        };
        Breach::new(
            cause,
            format!("the id {} of the server's {} {problem}", quote(id), quote(method)),
        )
    });
    if method == "ping" || channel.is_state_unknown {
        return;
    }
    params::check(request.json, &channel.client_capabilities, out);
    if has_session && channel.unreadable.is_empty() {
        out.require(&rules::LIFECYCLE_EARLY_SERVER_REQUEST, channel.initialized_sent, || {
            let summary =
                format!("the server sent {} before notifications/initialized", quote(method));
            Breach::new(Cause::Early, summary)
        });
    }
    // A client that announces new roots has invited the question, whatever it declared.
    let announces_roots = |call: &Call| call.method() == "notifications/roots/list_changed";
    if method == "roots/list" && history.calls.iter().any(announces_roots) {
        return out.excuse(ROOTS_INVITED);
    }
    let missing = |declared| params::undeclared_capability(request.json, declared, revision);
    let missing_from_all: Option<Vec<_>> =
        channel.client_capabilities.iter().map(missing).collect();
    let breach = missing_from_all.unwrap_or_default().first().map(|missing| {
        let summary = format!(
            "the server sent {}, though the client did not declare {missing}",
            quote(method)
        );
        Breach::new(Cause::Undeclared, summary)
    });
    let is_must = revision >= Revision::V2025_06_18;
    out.check(
        if is_must { &rules::CAPABILITY_CLIENT } else { &rules::CAPABILITY_NEGOTIATED },
        breach,
    );
}

impl Sent {
    fn check_cancellation(
        &self,
        history: &History,
        notice: &Incoming<'_>,
        revision: Revision,
        out: &mut Verdicts<'_>,
    ) {
        let Some(id) = notice.params.get("requestId").map(Id::of) else {
            return;
        };
        let channel = &history.channels[notice.arrival.channel];
        let is_its_own = if revision.is_modern() {
            let mut users = channel.by_id.get(&id).into_iter().flatten();
            users.any(|index| history.calls[*index].is_subscription())
        } else if channel.kind == Kind::Pipe {
            self.request_ids.contains(&id)
        } else {
            // Its request may have gone to a stream that we had not opened, and both sides count from
            // the same small numbers. So only the request that this stream answers is clearly ours.
            let on_stream = notice.arrival.post.map(|post| history.calls_of(post));
            self.request_ids.contains(&id)
                || on_stream.unwrap_or_default().iter().all(|call| call.id.as_ref() != Some(&id))
        };
        out.require(&rules::CANCEL_SERVER_SENT, is_its_own, || {
            let summary = format!(
                "the server cancelled the request {}, which is not its to cancel",
                quote(&id)
            );
            Breach::new(Cause::ForeignCancellation, summary)
        });
    }

    fn check_completion(&self, history: &History, notice: &Incoming<'_>, out: &mut Verdicts<'_>) {
        let Some(id) = notice.params["elicitationId"].as_str() else {
            return;
        };
        let replies = history.calls.iter().filter_map(Call::reply);
        let mut in_errors =
            replies.filter_map(|it| it["error"]["data"]["elicitations"].as_array()).flatten();
        let is_known =
            self.elicitations.contains(id) || in_errors.any(|it| it["elicitationId"] == id);
        if !is_known && history.channels[notice.arrival.channel].kind != Kind::Pipe {
            return out.excuse(EARLIER_SESSION);
        }
        out.require(&rules::ELICITATION_URL, is_known, || {
            let summary =
                format!("the server completed the elicitation {}, which it never sent", quote(id));
            Breach::new(Cause::UnknownElicitation, summary)
        });
    }
}
