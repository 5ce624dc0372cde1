//! Where a broken rule shows in what the server said.
//!
//! A rule that is not listed shows in the whole offending message, which a correct server does not
//! send; of an HTTP head, that is its status alone. List a rule if it is broken by a header, by what
//! another message says or by a missing one, or to give it a narrower symptom, which outlives
//! unrelated changes to the server.

use super::turns::ACKNOWLEDGED;
use mcp_lockstep_model::Violation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    Death,
    /// The step's answer lacks this fact.
    Lacks(&'static str),
    /// The offending note matches this pattern, whatever else it holds.
    Pattern(&'static [&'static str]),
    /// The offending note has these values, or lacks them.
    Values(&'static [&'static str]),
    /// The document that the step fetched has this member as it is, or lacks it.
    Member(&'static str),
    Whole,
    Joint(Joint),
}

/// A fault that no one note shows, and that can be mended in several ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    RepeatedSession,
    UnannouncedChange,
    UnannouncedEnd,
    /// The server goes on turning a request away.
    Outage,
    /// The way from a refusal to OAuth metadata is as it was.
    Discovery,
}

/// Serving the request at all breaks these rules.
const SERVED: [&str; 16] = [
    "lifecycle.init-once",
    "lifecycle.pre-handshake-refusal",
    "lifecycle.state-kept",
    "version.unsupported-error",
    "meta.required",
    "logging.invalid-level",
    "jsonrpc.method-not-found",
    "jsonrpc.invalid-request",
    "jsonrpc.batch-removed",
    "tools.unknown",
    "tools.accepts-invalid",
    "resources.missing-error",
    "prompts.invalid",
    "pagination.invalid-cursor",
    "http.header-mismatch",
    "capability.undeclared",
];

/// Refusing the request with that code and status breaks these, whatever the wording.
const REFUSED: [&str; 26] = [
    "lifecycle.early-ping",
    "lifecycle.handshake-served",
    "lifecycle.state-kept",
    "lifecycle.request-served",
    "ping.answered",
    "discover.implemented",
    "meta.required",
    "modern.request-served",
    "error.retired-code",
    "error.reserved-code",
    "error.application-code",
    "logging.invalid-level",
    "jsonrpc.method-not-found",
    "jsonrpc.batch",
    "jsonrpc.invalid-params",
    "jsonrpc.error-code",
    "capability.declared-unserved",
    "resources.not-found",
    "resources.missing-error",
    "resources.listed-readable",
    "prompts.invalid",
    "completion.invalid-ref",
    "pagination.invalid-cursor",
    "pagination.issued-cursor",
    "http.header-mismatch",
    "http.modern-status",
];

/// `is_error`: the offending message is an error reply.
pub fn of(violation: &Violation, is_error: bool) -> Symptom {
    use Symptom::{Death, Lacks, Pattern, Values, Whole};
    let rule = violation.rule.id;
    match rule {
        _ if rule.starts_with("auth.") => of_authorization(rule, &violation.cause),
        _ if is_error && REFUSED.contains(&rule) => Values(&["status", "/error/code"]),
        _ if !is_error && SERVED.contains(&rule) => Pattern(&["/result", "!/result/isError=true"]),
        "server.crash" | "server.survives" => Death,
        "server.bounded-output"
        | "jsonrpc.reply-id"
        | "http.stream-reply"
        | "http.session-dropped" => Lacks("answered"),
        "subscriptions.acknowledged" => Lacks(ACKNOWLEDGED),
        "subscriptions.graceful-end" => Symptom::Joint(Joint::UnannouncedEnd),
        "capability.list-changed" => Symptom::Joint(Joint::UnannouncedChange),
        "http.recovers" => Symptom::Joint(Joint::Outage),
        "http.session-unique" => Symptom::Joint(Joint::RepeatedSession),
        "http.sse-endpoint" if violation.timed_out => Lacks("endpoint"),
        "http.sse-endpoint" => Pattern(&["body", "!endpoint"]),
        "http.stream-closes" => Lacks("ended"),
        "http.error-body" => Lacks("/error/code"),
        "stdio.only-messages" => Pattern(&["output", "!/jsonrpc"]),
        "jsonrpc.single-reply" => Pattern(&["/id", "!/method"]),
        "pagination.terminates" => Pattern(&["/result/nextCursor"]),
        "http.session-id" => Pattern(&["header:mcp-session-id is not visible ASCII"]),
        "lifecycle.version-negotiation" | "lifecycle.latest-version" if !is_error => {
            Values(&["/result/protocolVersion"])
        }
        "result.type" => Values(&["/result/resultType"]),
        "cache.hints" | "cache.scope-consistent" => {
            Values(&["/result/ttlMs", "/result/cacheScope"])
        }
        "cache.discover-ttl" => Values(&["/result/ttlMs"]),
        "meta.server-info" => Values(&["/result/_meta/io.modelcontextprotocol~1serverInfo"]),
        "completion.max-values" => Values(&["/result/completion/values"]),
        "logging.level-respected" => Values(&["/method", "/params/level"]),
        "logging.unrequested"
        | "logging.capability"
        | "modern.no-server-requests"
        | "lifecycle.early-server-request"
        | "capability.client"
        | "capability.negotiated"
        | "resources.unsubscribed-update" => Values(&["/method"]),
        "http.content-type" | "http.get-stream" => Values(&["status", "header:content-type"]),
        "http.no-buffering" => Values(&["header:content-type", "header:x-accel-buffering"]),
        "http.event-id" => Values(&["event-id"]),
        _ => Whole,
    }
}

/// These rules are reported at a head, though most are not about its status.
fn of_authorization(rule: &str, cause: &str) -> Symptom {
    use Symptom::{Member, Values, Whole};
    match (rule, cause) {
        (_, "no metadata") => Symptom::Joint(Joint::Discovery),
        ("auth.invalid-token" | "auth.plain", _) => Whole,
        ("auth.challenge", _) | ("auth.scope", "no scope") => {
            Values(&["status", "header:www-authenticate"])
        }
        ("auth.metadata-cors", _) => Values(&["status", "header:access-control-allow-origin"]),
        ("auth.metadata", "resource") => Member("/resource"),
        ("auth.metadata", "bearer_methods_supported") => Member("/bearer_methods_supported"),
        ("auth.metadata", "authorization_servers") | ("auth.issuer", "no HTTPS") => {
            Member("/authorization_servers")
        }
        ("auth.issuer", "another issuer") => Member("/issuer"),
        _ => Symptom::Joint(Joint::Discovery),
    }
}

pub const VERSIONS: &str = "/result/supportedVersions";

/// For a rule that holds a server to its word, where in a result or a document it gave that word.
/// Taking the word back mends the fault too.
pub fn promise(rule: &str) -> Option<&'static str> {
    match rule {
        "capability.undeclared"
        | "tools.embedded-capability"
        | "capability.declared-unserved"
        | "logging.capability" => Some("/result/capabilities"),
        "discover.versions-work" => Some(VERSIONS),
        "auth.issuer" => Some("/authorization_servers"),
        "auth.scope" => Some("/scopes_supported"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_rule_named_here_exists() {
        let quoted = include_str!("symptom.rs").split('"').skip(1).step_by(2);
        let is_rule_id = |text: &&str| {
            text.contains('.')
                && !text.contains('/')
                && !text.ends_with('.')
                && !text.ends_with(".rs")
        };
        for id in quoted.take_while(|text| *text != "symptom.rs").filter(is_rule_id) {
            assert!(mcp_lockstep_spec::rules::find(id).is_some(), "{id}");
        }
    }
}
