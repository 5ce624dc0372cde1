//! What the server declares of tasks, and which calls become one.

use crate::Config;
use crate::call::Call;
use crate::meta::CAPABILITIES;
use crate::wire::{METHOD_NOT_FOUND, MISSING_CAPABILITY, RpcError};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

const EXTENSION: &str = "io.modelcontextprotocol/tasks";

pub fn are_served(config: &Config, revision: Revision) -> bool {
    config.style("tasks") && revision >= Revision::V2025_11_25
}

/// The member of the server's capabilities.
pub fn capability(config: &Config, revision: Revision) -> Option<(&'static str, Value)> {
    are_served(config, revision).then(|| match revision.is_modern() {
        true => ("extensions", json!({EXTENSION: {}})),
        false => ("tasks", json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}})),
    })
}

fn support(tool: &str) -> Option<&'static str> {
    match tool {
        "wait" | "add" | "ask" => Some("optional"),
        "profile" => Some("required"),
        _ => None,
    }
}

/// A tool's `taskSupport`, which only 2025-11-25 has.
pub fn listed_support(call: &Call, tool: &str) -> Option<&'static str> {
    support(tool).filter(|_| are_served(&call.config, call.revision) && !call.is_modern())
}

pub fn require_extension(call: &Call) -> Result<(), RpcError> {
    if call.params["_meta"][CAPABILITIES]["extensions"][EXTENSION].is_object() {
        return Ok(());
    }
    let required = json!({"requiredCapabilities": {"extensions": {EXTENSION: {}}}});
    Err(RpcError::new(MISSING_CAPABILITY, "the tasks extension is missing").with(required))
}

/// Whether this call of a tool becomes a task.
pub fn is_task(call: &Call) -> Result<bool, RpcError> {
    let support = support(call.params["name"].as_str().unwrap_or_default());
    if call.is_modern() {
        let is_declared = require_extension(call).is_ok() || call.fault("tasks.capability");
        return Ok(support.is_some() && is_declared);
    }
    match (support, call.params.get("task")) {
        (Some("required"), None) if !call.fault("tasks.required") => {
            Err(RpcError::new(METHOD_NOT_FOUND, "this tool runs only as a task"))
        }
        (None, Some(_)) if !call.fault("tasks.forbidden") => {
            Err(RpcError::new(METHOD_NOT_FOUND, "this tool does not run as a task"))
        }
        (support, asked) => {
            Ok(support.is_some() && asked.is_some() && !call.fault("tasks.created"))
        }
    }
}
