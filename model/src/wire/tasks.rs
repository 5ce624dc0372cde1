//! How tasks are written: as a feature of 2025-11-25, and as an extension to 2026-07-28.

use mcp_lockstep_spec::Revision;
use serde_json::Value;

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
/// The `_meta` key with which a message of 2025-11-25 names its task.
pub const RELATED: &str = "io.modelcontextprotocol/related-task";
/// The model has no clock, so only a task with this many milliseconds to live is known to outlast
/// the steps that use it.
pub const LONG_TTL_MS: u64 = 300_000;

/// What a tool of 2025-11-25 says of being called as a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Forbidden,
    Optional,
    Required,
}

impl Support {
    pub fn of(tool: &Value) -> Self {
        match tool["execution"]["taskSupport"].as_str() {
            Some("required") => Self::Required,
            Some("optional") => Self::Optional,
            _ => Self::Forbidden,
        }
    }
}

/// Whether a server with these capabilities runs tool calls as tasks in this revision.
pub fn are_offered(capabilities: &Value, revision: Revision) -> bool {
    match revision {
        Revision::V2025_11_25 => capabilities["tasks"]["requests"]["tools"]["call"].is_object(),
        _ => revision.is_modern() && has_extension(capabilities),
    }
}

/// Whether a server that offers tasks has this `tasks/` method.
pub fn has_method(capabilities: &Value, revision: Revision, method: &str) -> bool {
    match (method.strip_prefix("tasks/"), revision.is_modern()) {
        (Some("get"), _) | (Some("result"), false) | (Some("update" | "cancel"), true) => true,
        (Some(optional @ ("list" | "cancel")), false) => {
            capabilities["tasks"][optional].is_object()
        }
        _ => false,
    }
}

/// For the capabilities of a server or of a client.
pub fn has_extension(capabilities: &Value) -> bool {
    capabilities["extensions"][EXTENSION].is_object()
}

/// The task that a request is about.
pub fn named_by<'a>(method: &str, params: &'a Value) -> Option<&'a str> {
    method.starts_with("tasks/").then(|| params["taskId"].as_str()).flatten()
}

/// The task that a request or a result belongs to, from the `params` or the `result`.
pub fn related(holder: &Value) -> Option<&Value> {
    holder["_meta"].get(RELATED)
}

pub fn is_terminal(status: &str) -> bool {
    matches!(status, "completed" | "failed" | "cancelled")
}

/// Whether the params of a notification with this method are a task.
pub fn is_status_notification(method: &str, revision: Option<Revision>) -> bool {
    match method {
        "notifications/tasks/status" => revision == Some(Revision::V2025_11_25),
        "notifications/tasks" => revision.is_some_and(Revision::is_modern),
        _ => false,
    }
}
