//! The server's own requests.

use super::incoming::Arrival;
use super::{meta_keys, questions, results};
use crate::Excuse;
use crate::call::Call;
use crate::channel::Kind;
use crate::id::Id;
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::shapes::Shape;
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

pub const NO_REVISION: Excuse = Excuse {
    key: "no-revision-agreed",
    reason: "The server sent a request or a notification while no revision was agreed, so its \
             content was not checked.",
};
const ROOTS_INVITED: Excuse = Excuse {
    key: "roots-invited",
    reason: "The server asked for roots after the client had announced that they changed.",
};

pub fn judge(ledger: &mut Ledger, out: &mut Verdicts, arrival: Arrival, json: &Value, id: &Id) {
    let method = json["method"].as_str().unwrap_or_default();
    let channel = &mut ledger.channels[arrival.channel];
    let is_new = channel.memory.server_request_ids.insert(id.clone());
    let elicitation = json["params"]["elicitationId"].as_str();
    channel.memory.elicitations.extend(elicitation.map(str::to_owned));
    let Some(revision) = arrival.subject.revision else {
        return out.excuse(NO_REVISION);
    };
    if method.starts_with("notifications/") {
        let summary = format!("the notification {} carries the id {}", quote(method), quote(id));
        return out
            .broke(&rules::JSONRPC_ENVELOPE, Breach::new("notification with an id", summary));
    }
    if revision.is_modern() {
        let summary = format!("the server sent the request {}", quote(method));
        return out.broke(&rules::MODERN_NO_SERVER_REQUESTS, Breach::new("request", summary));
    }
    let has_session = channel.kind != Kind::Sessionless && channel.handshakes == 1;
    let problem = if id.is_valid() {
        (!is_new && has_session).then_some("was used before")
    } else {
        Some("is no string or integer")
    };
    out.check(
        &rules::JSONRPC_REQUEST_ID,
        problem.map(|problem| {
            Breach::new(
                problem,
                format!("the id {} of the server's {} {problem}", quote(id), quote(method)),
            )
        }),
    );
    results::judge_shape(
        &rules::SHAPE_REQUEST,
        revision,
        Shape::Request(method),
        json,
        method,
        out,
    );
    meta_keys::judge_request(json, out);
    if method == "ping" || channel.muddled {
        return;
    }
    questions::judge(json, &channel.client_capabilities, out);
    if has_session && channel.unreadable.is_empty() {
        out.require(&rules::LIFECYCLE_EARLY_SERVER_REQUEST, channel.initialized_sent, || {
            Breach::new(
                "early",
                format!("the server sent {} before notifications/initialized", quote(method)),
            )
        });
    }
    // A client that announces new roots has invited the question, whatever it declared.
    let announces_roots = |call: &Call| call.method() == "notifications/roots/list_changed";
    if method == "roots/list" && ledger.calls.iter().any(announces_roots) {
        return out.excuse(ROOTS_INVITED);
    }
    let missing = channel
        .client_capabilities
        .iter()
        .map(|declared| undeclared_capability(json, declared, revision));
    let missing = missing.collect::<Option<Vec<_>>>().and_then(|all| all.first().copied());
    let rule = if revision >= Revision::V2025_06_18 {
        &rules::CAPABILITY_CLIENT
    } else {
        &rules::CAPABILITY_NEGOTIATED
    };
    out.check(
        rule,
        missing.map(|missing| {
            Breach::new(
                "undeclared",
                format!(
                    "the server sent {}, though the client did not declare {missing}",
                    quote(method)
                ),
            )
        }),
    );
}

/// The client capability that a request needs and `declared` lacks.
pub fn undeclared_capability(
    request: &Value,
    declared: &Value,
    revision: Revision,
) -> Option<&'static str> {
    let params = &request["params"];
    let capability = match request["method"].as_str()? {
        "roots/list" => "roots",
        "sampling/createMessage" => "sampling",
        "elicitation/create" => "elicitation",
        _ => return None,
    };
    let Some(options) = declared.get(capability) else {
        return Some(capability);
    };
    let lacks = |option| options.get(option).is_none();
    match capability {
        _ if revision < Revision::V2025_11_25 => None,
        "sampling" if params["tools"].is_array() && lacks("tools") => Some("sampling.tools"),
        "elicitation" if params["mode"] == "url" => lacks("url").then_some("elicitation.url"),
        // A client that names no mode supports forms.
        "elicitation" => (lacks("form") && !lacks("url")).then_some("elicitation.form"),
        _ => None,
    }
}
