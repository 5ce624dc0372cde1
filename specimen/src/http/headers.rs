//! The headers of 2026-07-28 that must mirror the body.

use super::responses::header;
use crate::wire::{Request, RpcError};
use crate::{Config, meta, tools};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::http::request::Parts;
use serde_json::Value;

pub const VERSION: &str = "mcp-protocol-version";
const HEADER_MISMATCH: i64 = -32020;

pub fn check(head: &Parts, request: &Request, config: &Config) -> Result<(), RpcError> {
    let params = &request.params;
    // A body that lacks its version is refused for that, whatever the headers say.
    let Some(version) = params["_meta"][meta::VERSION].as_str() else {
        return Ok(());
    };
    let same = |name, value| matches(name, header(head, name) == Some(value));
    same(VERSION, version)?;
    if !config.fault("http.header-mismatch") {
        same("mcp-method", &request.method)?;
    }
    match request.method.as_str() {
        "resources/read" => mirrors(head, "mcp-name", &params["uri"])?,
        "tasks/get" | "tasks/update" | "tasks/cancel" if config.style("tasks") => {
            mirrors(head, "mcp-name", &params["taskId"])?
        }
        "prompts/get" | "tools/call" => mirrors(head, "mcp-name", &params["name"])?,
        _ => {}
    }
    if request.method == "tools/call" && !config.fault("http.header-mismatch:param") {
        for (parameter, name) in tools::mirrored(params["name"].as_str().unwrap_or_default()) {
            let (name, value) = (format!("mcp-param-{name}"), &params["arguments"][parameter]);
            let raw = head.headers.get(&name).and_then(|raw| str::from_utf8(raw.as_bytes()).ok());
            if !(config.fault("http.header-mismatch:characters") && raw == value.as_str()) {
                mirrors(head, &name, value)?;
            }
        }
    }
    Ok(())
}

/// A value that is not a string is left for the method to refuse, if its header is printable ASCII.
fn mirrors(head: &Parts, name: &str, value: &Value) -> Result<(), RpcError> {
    matches(name, head.headers.get(name).is_none_or(|sent| sent.to_str().is_ok()))?;
    let Some(value) = value.as_str() else {
        return Ok(());
    };
    let sent = header(head, name).and_then(decode);
    matches(name, sent.is_some_and(|sent| sent == value.as_bytes()))
}

fn decode(value: &str) -> Option<Vec<u8>> {
    match value.strip_prefix("=?base64?").and_then(|v| v.strip_suffix("?=")) {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
        None => Some(value.into()),
    }
}

fn matches(name: &str, matching: bool) -> Result<(), RpcError> {
    let mismatch = || RpcError::new(HEADER_MISMATCH, format!("{name} does not match the body"));
    matching.then_some(()).ok_or_else(mismatch)
}
