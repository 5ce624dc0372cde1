//! The server's notifications.

use super::incoming::Arrival;
use super::server_requests::NO_REVISION;
use super::{meta_keys, questions, results, subscriptions};
use crate::Excuse;
use crate::channel::Kind;
use crate::id::Id;
use crate::ledger::Ledger;
use crate::names::{self, META_LOG_LEVEL};
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::shapes::Shape;
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

pub const UNATTRIBUTED: Excuse = Excuse {
    key: "notification-unattributed",
    reason: "A notification may belong to input of ours that was malformed or ambiguous, so it was \
             not judged.",
};
const UNORDERED_PROGRESS: Excuse = Excuse {
    key: "progress-on-another-stream",
    reason: "Progress came on another stream than its request's, so its order was not judged.",
};

pub fn judge(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    method: &str,
    json: &Value,
) {
    let params = &json["params"];
    if method.ends_with("/list_changed") {
        let memory = &mut ledger.channels[arrival.channel].memory;
        memory.lists_changed = true;
        memory.tools.clear();
        memory.listings.note_announcement();
        out.subject = arrival.subject;
        memory.changes.announced(method, out);
    }
    subscriptions::judge(ledger, out, arrival, method, params);
    out.subject = arrival.subject;
    let Some(revision) = arrival.subject.revision else {
        return out.excuse(NO_REVISION);
    };
    results::judge_shape(
        &rules::SHAPE_NOTIFICATION,
        revision,
        Shape::Notification(method),
        json,
        method,
        out,
    );
    meta_keys::judge(&params["_meta"], out);
    match method {
        "notifications/progress" => judge_progress(ledger, out, arrival, params),
        "notifications/message" => judge_log(ledger, out, arrival, revision, params),
        "notifications/elicitation/complete" if !revision.is_modern() => {
            questions::judge_completion(ledger, out, arrival.channel, params)
        }
        "notifications/cancelled" => judge_cancellation(ledger, out, arrival, revision, params),
        "notifications/resources/updated" if !revision.is_modern() => {
            judge_update(ledger, out, arrival, params)
        }
        _ => {}
    }
}

fn judge_progress(ledger: &mut Ledger, out: &mut Verdicts, arrival: Arrival, params: &Value) {
    let Some(token) = params.get("progressToken").map(Id::of) else {
        return;
    };
    let channel = &ledger.channels[arrival.channel];
    let index = match channel.by_progress_token.get(&token).map(Vec::as_slice) {
        Some(&[index]) => index,
        Some(_) => return out.excuse(UNATTRIBUTED),
        // Input that we could not classify may have carried it.
        None if channel.excuse.is_some() => return out.excuse(UNATTRIBUTED),
        None => {
            let summary = format!(
                "progress was reported for the token {}, which no request gave",
                quote(token)
            );
            return out.broke(&rules::PROGRESS_TOKEN, Breach::new("unknown token", summary));
        }
    };
    let call = &mut ledger.calls[index];
    if !call.is_clear_and_well_formed() {
        return out.excuse(UNATTRIBUTED);
    }
    out.subject = call.subject();
    // Two streams have no order between them.
    let is_ordered = channel.kind == Kind::Pipe || arrival.post == Some(call.exchange);
    if !is_ordered {
        out.excuse(UNORDERED_PROGRESS);
    }
    out.require(&rules::PROGRESS_TOKEN, call.answer.is_none() || !is_ordered, || {
        Breach::new(
            "after the reply",
            format!("progress was reported for {} after its reply", call.name()),
        )
    });
    let Some(progress) = params["progress"].as_f64().filter(|_| is_ordered) else {
        return;
    };
    if let Some(before) = call.progress.replace(progress) {
        out.require(&rules::PROGRESS_INCREASES, progress > before, || {
            Breach::new(
                "no increase",
                format!("the progress of {} went from {before} to {progress}", call.name()),
            )
        });
    }
}

fn judge_log(
    ledger: &Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    revision: Revision,
    params: &Value,
) {
    let channel = &ledger.channels[arrival.channel];
    if let Some(declared) = channel.capabilities(Some(revision), &ledger.facts) {
        out.require(&rules::LOGGING_CAPABILITY, !declared["logging"].is_null(), || {
            Breach::new(
                "undeclared",
                format!("the server logs without declaring logging: {}", quote(&params["data"])),
            )
        });
    }
    let floor = if revision.is_modern() {
        let possible: Vec<_> = match arrival.post {
            Some(post) => ledger.calls[ledger.calls_of(post)].iter().collect(),
            // A message that comes late cannot be tied to a request, so the last answered counts too.
            None => ledger
                .open_calls(arrival.channel)
                .chain(channel.last_answered.map(|index| &ledger.calls[index]))
                .collect(),
        };
        let levels: Vec<_> = possible.iter().filter_map(|call| call.meta(META_LOG_LEVEL)).collect();
        if levels.is_empty() && !channel.unreadable.is_empty() {
            return out.excuse(UNATTRIBUTED);
        }
        out.require(&rules::LOGGING_UNREQUESTED, !levels.is_empty(), || {
            let data = quote(&params["data"]);
            let summary = format!("the server logged though no request set a log level: {data}");
            Breach::new("unrequested", summary)
        });
        levels.into_iter().map(names::log_severity).min().flatten()
    } else {
        let is_changing =
            ledger.open_calls(arrival.channel).any(|call| call.method() == "logging/setLevel");
        channel.memory.log_severity.filter(|_| !is_changing && channel.unreadable.is_empty())
    };
    if let Some((floor, severity)) = floor.zip(names::log_severity(&params["level"])) {
        out.require(&rules::LOGGING_LEVEL_RESPECTED, severity >= floor, || {
            Breach::new(
                "below",
                format!(
                    "a log message at {} is below the level that the client set",
                    params["level"]
                ),
            )
        });
    }
}

fn judge_cancellation(
    ledger: &Ledger,
    out: &mut Verdicts,
    arrival: Arrival,
    revision: Revision,
    params: &Value,
) {
    let Some(id) = params.get("requestId").map(Id::of) else {
        return;
    };
    let channel = &ledger.channels[arrival.channel];
    let is_its_own = if revision.is_modern() {
        channel
            .by_id
            .get(&id)
            .is_some_and(|users| users.iter().any(|index| ledger.calls[*index].is_subscription))
    } else if channel.kind == Kind::Pipe {
        channel.memory.server_request_ids.contains(&id)
    } else {
        // Its request may have gone to a stream that we had not opened, and both sides count from
        // the same small numbers. So only the request that this stream answers is clearly ours.
        let on_stream = arrival.post.map(|post| ledger.calls_of(post));
        let mut calls = ledger.calls[on_stream.unwrap_or_default()].iter();
        channel.memory.server_request_ids.contains(&id)
            || calls.all(|call| call.id.as_ref() != Some(&id))
    };
    out.require(&rules::CANCEL_SERVER_SENT, is_its_own, || {
        Breach::new(
            "not its own",
            format!("the server cancelled the request {}, which is not its to cancel", quote(&id)),
        )
    });
}

fn judge_update(ledger: &Ledger, out: &mut Verdicts, arrival: Arrival, params: &Value) {
    // An update may name a part of what was subscribed to, or cross an unsubscription.
    let ever_subscribed = ledger
        .calls
        .iter()
        .any(|call| call.channel == arrival.channel && call.method() == "resources/subscribe");
    out.require(&rules::RESOURCES_UNSUBSCRIBED_UPDATE, ever_subscribed, || {
        Breach::new(
            "unsubscribed",
            format!("an update came for {} with no subscription", quote(&params["uri"])),
        )
    });
}
