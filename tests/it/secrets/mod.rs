//! No secret gets out, and nothing of the user's is lost or left stale.
#![cfg(unix)]

mod github;
mod holes;
mod leaks;
mod outputs;
#[cfg(target_os = "linux")]
mod processes;

use crate::support::{Run, Sandbox, lines, request};
use serde_json::{Value, json};
use std::path::Path;

const SECRET: &str = "Zq7 sw0rd/fish+9";
/// The specimen, behind a filter that kills it on a line with the text of `$FATAL`. Its last words
/// are its arguments and `$LAST_WORDS`, as in a debug dump.
const SERVER: &str = r#"while read -r line; do
  case $line in *"${FATAL:-boom}"*) printf 'refused %s\n' "$* $LAST_WORDS" >&2; kill -9 0;; esac
  printf '%s\n' "$line"
done | mcp-lockstep specimen"#;

/// A sandbox with `server.sh`, and a `call.jsonl` that has it echo `text`.
fn calling(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("server.sh", SERVER);
    sandbox.write("call.jsonl", session(json!({"lockstep": 1}), echo(text)));
    sandbox
}

fn echo(text: &str) -> Value {
    request(2, "tools/call", json!({"name": "echo", "arguments": {"text": text}}))
}

fn session(header: Value, step: Value) -> String {
    let client = json!({"name": "c", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    lines([header, request(1, "initialize", params), initialized, step])
}

/// Runs a line as if it were pasted into a shell.
fn paste(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.program("sh").args(["-c", line]).output().unwrap().into()
}

fn all_text_below(folder: &Path) -> String {
    let text = |path: &Path| match path.is_dir() {
        true => all_text_below(path),
        false => std::fs::read_to_string(path).unwrap(),
    };
    std::fs::read_dir(folder).unwrap().map(|entry| text(&entry.unwrap().path())).collect()
}
