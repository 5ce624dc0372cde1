//! Files as people type and paste them: each is read, or refused with its line and its cause.

use crate::support::{Run, Sandbox, binary, request};
use serde_json::json;

const SCRIPT: &[&str] = &["replay", "a.jsonl", "--stdio=a"];
const CONFIG: &[&str] = &["check", "--config", "a.toml"];
const BASELINE: &[&str] = &["check", "--stdio=a", "--baseline", "a.toml"];
const CLIENT_TOML: &[&str] = &["check", "--mcp-config", "a.toml"];
const CLIENT_JSON: &[&str] = &["check", "--mcp-config", "a.json"];

fn refusal(command: &[&str], text: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write(command.iter().find(|word| word.starts_with("a.")).unwrap(), text);
    let run = sandbox.run(command).exits(2);
    assert!(!run.output().contains("swordfish"), "{}", run.output());
    run
}

#[test]
fn every_toml_file_names_the_typo_and_its_line() {
    for command in [CONFIG, BASELINE, CLIENT_TOML] {
        for (line, cause) in [
            ("```toml", "code fence"),
            ("token\u{a0}= 'swordfish'", "no-break"),
            ("token = “swordfish”", "curly quotes"),
            (r#"cwd = "C:\swordfish""#, "each backslash"),
        ] {
            refusal(command, &format!("# Ours.\n{line}\n")).says("a.toml:2: ").says(cause);
        }
    }
}

#[test]
fn every_json_file_names_the_typo() {
    for command in [SCRIPT, CLIENT_JSON] {
        refusal(command, "{\n\u{a0}\"a\": \"swordfish\"}").says("no-break");
        refusal(command, "{\"a\": “swordfish”}").says("curly quotes");
        refusal(command, r#"{"a": "C:\swordfish"}"#).says("each backslash");
        let run = refusal(command, "{\"a\": \"“\u{a0}”,}\" 1}");
        assert!(!run.output().contains("the line has"), "{}", run.output());
    }
    refusal(SCRIPT, r#"{"method": "ping",}"#).says("a comma before a closing brace");
}

#[test]
fn a_quoted_format_and_an_empty_file_are_named() {
    for command in [CONFIG, BASELINE] {
        refusal(command, "format = '1'").says("a whole number, without quotes");
    }
    for command in [CLIENT_JSON, CLIENT_TOML] {
        refusal(command, "\r\n").says("it is empty");
    }
}

#[test]
fn a_clients_json_is_read_from_inside_a_code_fence() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": binary(), "args": ["specimen"]});
    let client = json!({"name": "c", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    sandbox.write("in.jsonl", request(1, "initialize", params).to_string());
    sandbox
        .write("a.json", format!("```json\r\n{}\r\n```\r\n", json!({"mcpServers": {"a": entry}})));
    sandbox.run(&["replay", "in.jsonl", "--mcp-config", "a.json"]).exits(0);
}
