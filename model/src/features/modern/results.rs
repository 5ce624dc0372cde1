//! What 2026-07-28 adds to a result: its type, the server's name and cache hints.

use crate::tracker::Reply;
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::names::{self, META_SERVER_INFO};
use crate::wire::quote;
use mcp_lockstep_spec::rules;
use serde_json::Value;

frozen_keys! {
    enum Cause {
        Missing = "missing",
        Unknown = "unknown",
        Invalid = "invalid",
        ZeroTtl = "zero",
    }
}

pub fn check(reply: &Reply<'_>, result: &Value, out: &mut Verdicts<'_>) {
    let method = reply.call.method();
    let has_extensions = || {
        let extensions = reply.capabilities.and_then(|declared| declared["extensions"].as_object());
        extensions.is_some_and(|all| !all.is_empty())
    };
    let breach = match result.get("resultType") {
        None => Some(Breach::new(
            Cause::Missing,
            format!("the result of {} has no resultType", quote(method)),
        )),
        Some(kind) if kind == "complete" || kind == "input_required" => None,
        Some(kind) if kind.is_string() && has_extensions() => None,
        Some(kind) => {
            let summary =
                format!("the result of {} has the resultType {}", quote(method), quote(kind));
            Some(Breach::new(Cause::Unknown, summary))
        }
    };
    out.check(&rules::RESULT_TYPE, breach);
    out.require(&rules::META_SERVER_INFO, result["_meta"].get(META_SERVER_INFO).is_some(), || {
        let summary = format!("the result of {} does not name the server in _meta", quote(method));
        Breach::new(Cause::Missing, summary)
    });
    if is_cacheable(reply) && reply.complete_result().is_some() {
        check_cache_hints(method, result, out);
    }
}

fn is_cacheable(reply: &Reply<'_>) -> bool {
    let method = reply.call.method();
    names::list_member(method).is_some() || matches!(method, "server/discover" | "resources/read")
}

fn check_cache_hints(method: &str, result: &Value, out: &mut Verdicts<'_>) {
    let ttl = result["ttlMs"].as_f64().filter(|ttl| *ttl >= 0.0 && ttl.fract() == 0.0);
    let has_scope = matches!(result["cacheScope"].as_str(), Some("public" | "private"));
    let wrong = [("ttlMs", ttl.is_some()), ("cacheScope", has_scope)]
        .into_iter()
        .find(|(_, is_right)| !is_right);
    out.check(
        &rules::CACHE_HINTS,
        wrong.map(|(member, _)| match result.get(member) {
            None => Breach::new(Cause::Missing, format!("the result of {method} has no {member}")),
            Some(value) => Breach::new(
                Cause::Invalid,
                format!("the result of {method} has a {member} of {}", quote(value)),
            ),
        }),
    );
    if let Some(ttl) = ttl.filter(|_| method == "server/discover") {
        out.require(&rules::CACHE_DISCOVER_TTL, ttl > 0.0, || {
            Breach::new(
                Cause::ZeroTtl,
                "server/discover has a ttlMs of 0, so clients ask again each time",
            )
        });
    }
}
