//! Scripts and transcripts, and the commands that make them: `record`, `pin` and `export`.

mod commands;
mod export;
mod export_http;
mod export_raw;
mod export_secrets;
mod format;
mod har;
mod logs;
mod nameless_errors;
mod operators;
mod partial_archives;
mod pin;
mod record;
mod transcripts;

use crate::support::{Sandbox, lines, request};
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::transcript;
use serde_json::{Value, json};

#[track_caller]
fn parse(text: impl AsRef<[u8]>) -> Script {
    transcript::parse("input", text.as_ref()).unwrap()
}

/// Why the input is refused as a bad file.
#[track_caller]
fn refusal(text: impl AsRef<[u8]>) -> String {
    let failure = transcript::parse("input", text.as_ref()).unwrap_err();
    assert_eq!(failure.exit_code(), 2);
    failure.to_string()
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
}

fn reply(id: i64, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn initialize(id: i64) -> Value {
    let client = json!({"name": "tést 😀", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": client});
    request(id, "initialize", params)
}

fn initialized() -> Value {
    notification("initialized", json!({}))
}

fn write_session(sandbox: &Sandbox, steps: &[Value]) {
    sandbox.write("in.jsonl", lines([initialize(0), initialized()].iter().chain(steps)));
}

#[test]
fn the_guides_commands_work() {
    for page in ["docs/scripts.md", "docs/pinning.md", "docs/export.md", "docs/recording.md"] {
        crate::support::run_guide(page);
    }
}
