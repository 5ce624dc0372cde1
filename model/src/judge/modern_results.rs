//! What 2026-07-28 adds to a result: its type, the server's name, cache hints and requests for input.

use super::questions;
use super::reply::Reply;
use super::server_requests::undeclared_capability;
use crate::channel::Channel;
use crate::names::{self, META_CAPABILITIES, META_SERVER_INFO};
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{lenient, shapes};
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

pub fn judge(reply: &Reply<'_>, result: &Value, channel: &Channel, out: &mut Verdicts) {
    let method = reply.call.method();
    let is_specified = shapes::of_client(Revision::MODERN, method).is_some();
    let has_extensions =
        channel.capabilities(reply.call.revision, reply.facts).is_some_and(|declared| {
            declared["extensions"].as_object().is_some_and(|all| !all.is_empty())
        });
    let kind = result.get("resultType");
    out.check(
        &rules::RESULT_TYPE,
        match kind.map(Value::as_str) {
            None => Some(Breach::new(
                "missing",
                format!("the result of {} has no resultType", quote(method)),
            )),
            Some(Some("complete" | "input_required")) => None,
            Some(Some(_)) if has_extensions => None,
            Some(_) => Some(Breach::new(
                "unknown",
                format!(
                    "the result of {} has the resultType {}",
                    quote(method),
                    quote(&result["resultType"])
                ),
            )),
        },
    );
    out.require(&rules::META_SERVER_INFO, result["_meta"].get(META_SERVER_INFO).is_some(), || {
        Breach::new(
            "missing",
            format!("the result of {} does not name the server in _meta", quote(method)),
        )
    });
    if kind.is_some_and(|kind| kind == "input_required") && is_specified {
        judge_input_required(reply, result, out);
    } else if reply.complete_result().is_some() && is_cacheable(reply) {
        judge_cache_hints(method, result, out);
    }
}

fn is_cacheable(reply: &Reply<'_>) -> bool {
    let method = reply.call.method();
    names::list_member(method).is_some() || matches!(method, "server/discover" | "resources/read")
}

fn judge_cache_hints(method: &str, result: &Value, out: &mut Verdicts) {
    let ttl = result["ttlMs"].as_f64().filter(|ttl| *ttl >= 0.0 && ttl.fract() == 0.0);
    let has_scope = matches!(result["cacheScope"].as_str(), Some("public" | "private"));
    let wrong = [("ttlMs", ttl.is_some()), ("cacheScope", has_scope)]
        .into_iter()
        .find(|(_, is_right)| !is_right);
    out.check(
        &rules::CACHE_HINTS,
        wrong.map(|(member, _)| match result.get(member) {
            None => Breach::new("missing", format!("the result of {method} has no {member}")),
            Some(value) => Breach::new(
                "invalid",
                format!("the result of {method} has a {member} of {}", quote(value)),
            ),
        }),
    );
    if let Some(ttl) = ttl.filter(|_| method == "server/discover") {
        out.require(&rules::CACHE_DISCOVER_TTL, ttl > 0.0, || {
            Breach::new("zero", "server/discover has a ttlMs of 0, so clients ask again each time")
        });
    }
}

fn judge_input_required(reply: &Reply<'_>, result: &Value, out: &mut Verdicts) {
    let method = reply.call.method();
    let breach = if names::target_member(method).is_none() {
        Some(Breach::new("wrong method", format!("{method} was answered with input_required")))
    } else if result.get("inputRequests").is_none() && result.get("requestState").is_none() {
        Some(Breach::new(
            "empty",
            format!(
                "input_required for {} has neither inputRequests nor requestState",
                reply.call.name()
            ),
        ))
    } else {
        None
    };
    out.check(&rules::MRTR_INPUT_REQUIRED, breach);
    // In a batch, which this revision does not have, there is no single result to look at.
    let answer = reply.call.answer.as_ref().filter(|(message, _)| !message.is_batch());
    if let Some((message, _)) = answer.filter(|_| result["inputRequests"].is_object()) {
        let repeated = lenient::repeated_key(message.bytes(), &["result", "inputRequests"]);
        let breach = repeated.map(|key| {
            let (name, key) = (reply.call.name(), quote(format_args!("{key:?}")));
            Breach::new(
                "repeated",
                format!("the inputRequests for {name} have the key {key} twice"),
            )
        });
        out.check(&rules::MRTR_UNIQUE_KEYS, breach);
    }
    let declared = reply.call.meta(META_CAPABILITIES).unwrap_or(&Value::Null);
    for request in
        result["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values())
    {
        questions::judge(request, std::slice::from_ref(declared), out);
        let missing = undeclared_capability(request, declared, Revision::MODERN);
        out.check(
            &rules::MRTR_CAPABILITY,
            missing.map(|missing| {
                Breach::new(
                    "undeclared",
                    format!(
                        "{} asks for {missing}, which the request did not declare",
                        reply.call.name()
                    ),
                )
            }),
        );
    }
}
