//! What the server's messages must look like, whatever was asked.

mod contents;
mod meta_keys;

use super::Feature;
use crate::shapes;
use crate::tracker::lifecycle::Input;
use crate::tracker::{History, INEXACT, Incoming, Observation, Reply};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::names;
use mcp_lockstep_spec::shapes::Shape;
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

/// The members of a result that have rules of their own.
const JUDGED_APART: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];
const MAX_COMPLETIONS: usize = 100;

const UNKNOWN_RESULT_TYPE: Excuse = Excuse {
    key: "result-type-not-modelled",
    reason: "A result had a resultType whose shape the core protocol does not define.",
};

frozen_keys! {
    enum Cause {
        TooMany = "too many",
        Undeclared = "undeclared",
        CapabilityUndeclared { capability: &'static str } = "{capability}",
    }
}

frozen_keys! {
    /// Begins the cause of a broken shape, which ends with the path of the wrong member.
    enum MessageKind {
        Result { method: String } = "the result of {method}",
        ErrorData { code: i64 } = "the data of error {code}",
        /// A notification or a request.
        Sent { method: String } = "{method}",
    }
}

pub struct MessageShapes;

impl Feature for MessageShapes {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        match *seen {
            // The result that creates a task has a rule of its own.
            Observation::Answered(reply) if reply.created_task().is_some() => {}
            Observation::Answered(reply) | Observation::TaskFinished(reply) => {
                check_reply(reply, out)
            }
            Observation::Notified(incoming @ &Incoming { method, json, params, .. }) => {
                let Some(revision) = incoming.revision() else { return };
                check_shape(
                    &rules::SHAPE_NOTIFICATION,
                    revision,
                    Shape::Notification(method),
                    json,
                    || MessageKind::Sent { method: method.into() },
                    out,
                );
                meta_keys::check(&params["_meta"], out);
            }
            // In 2026-07-28 any request is wrong, and so is a notification with an id in any revision.
            Observation::Requested(incoming @ &Incoming { method, json, .. }, _) => {
                let revision = incoming.revision().filter(|revision| !revision.is_modern());
                if let Some(revision) = revision.filter(|_| !method.starts_with("notifications/")) {
                    check_shape(
                        &rules::SHAPE_REQUEST,
                        revision,
                        Shape::Request(method),
                        json,
                        || MessageKind::Sent { method: method.into() },
                        out,
                    );
                    meta_keys::check_request(json, out);
                }
            }
            _ => {}
        }
    }
}

fn check_reply(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let (call, method) = (reply.call, reply.call.method());
    let Some(revision) = call.revision.filter(|_| call.is_clear()) else {
        return;
    };
    if let Some((error, code)) = reply.error.zip(reply.code) {
        check_shape(
            &rules::SHAPE_ERROR,
            revision,
            Shape::ErrorData(code),
            &error["data"],
            || MessageKind::ErrorData { code },
            out,
        );
    }
    // What is served though it should have been refused is reported as that alone.
    let Some(result) = reply.result.filter(|_| call.input != Input::ModernMalformed) else {
        return;
    };
    if method == "completion/complete"
        && let Some(values) = result["completion"]["values"].as_array()
    {
        out.require(&rules::COMPLETION_MAX_VALUES, values.len() <= MAX_COMPLETIONS, || {
            Breach::new(
                Cause::TooMany,
                format!("completion/complete returned {} values", values.len()),
            )
        });
        if values.len() > MAX_COMPLETIONS {
            return;
        }
    }
    let shape = match revision.is_modern().then(|| result["resultType"].as_str()).flatten() {
        None | Some("complete") => Shape::Result(method),
        Some("input_required") => Shape::InputRequired,
        Some(_) => return out.excuse(UNKNOWN_RESULT_TYPE),
    };
    if !check_shape(
        &rules::SHAPE_RESULT,
        revision,
        shape,
        result,
        || MessageKind::Result { method: method.into() },
        out,
    ) {
        return;
    }
    meta_keys::check_result(method, result, out);
    if method == "server/discover" {
        meta_keys::check_extensions(&result["capabilities"]["extensions"], out);
    }
    if reply.is_exact {
        contents::check(method, result, out);
    } else {
        out.excuse(INEXACT);
    }
    if let Some(declared) = reply.capabilities {
        check_declared(method, revision, result, declared, out);
        check_embedding(method, result, declared, out);
    }
}

/// Tells whether the revision defines the shape at all.
fn check_shape(
    rule: &'static Rule,
    revision: Revision,
    shape: Shape<'_>,
    value: &Value,
    kind: impl FnOnce() -> MessageKind,
    out: &mut Verdicts<'_>,
) -> bool {
    let Some(definition) = shapes::of_server(revision, shape) else {
        return false;
    };
    let breaches = match definition.is_valid(value) {
        true => Vec::new(),
        false => shapes::breaches(definition, value, &kind().to_string(), &JUDGED_APART),
    };
    if breaches.is_empty() {
        out.held(rule);
        return true;
    }
    // Until 2025-06-18, keeping to the agreed revision is only a SHOULD.
    let is_from_later_revision = revision < Revision::V2025_06_18
        && shapes::of_server(Revision::LATEST_LEGACY, shape).is_some_and(|it| it.is_valid(value));
    let rule = if is_from_later_revision { &rules::CAPABILITY_NEGOTIATED } else { rule };
    breaches.into_iter().for_each(|breach| out.broke(rule, breach));
    true
}

/// A server that has something to offer has to say so.
fn check_declared(
    method: &str,
    revision: Revision,
    result: &Value,
    declared: &Value,
    out: &mut Verdicts<'_>,
) {
    let Some(capability) = names::capability_for(method, revision) else { return };
    let offered = names::list_member(method)
        .map_or_else(|| &result["completion"]["values"], |it| &result[it]);
    if offered.as_array().is_some_and(|items| !items.is_empty()) {
        out.require(&rules::CAPABILITY_UNDECLARED, !declared[capability].is_null(), || {
            let summary =
                format!("{method} returns items, but the server does not declare {capability}");
            Breach::new(Cause::CapabilityUndeclared { capability }, summary)
        });
    }
}

fn check_embedding(method: &str, result: &Value, declared: &Value, out: &mut Verdicts<'_>) {
    let blocks = || result["content"].as_array().into_iter().flatten();
    if method == "tools/call" && blocks().any(|block| block["type"] == "resource") {
        out.require(&rules::TOOLS_EMBEDDED_CAPABILITY, !declared["resources"].is_null(), || {
            Breach::new(
                Cause::Undeclared,
                "a tool returns an embedded resource, but the server does not declare resources",
            )
        });
    }
}
