//! The `specimen` command, and what it offers to hand-written scripts.

use crate::support::{Sandbox, run_guide};
use mcp_lockstep_specimen::{FAULTS, NOTES_FAULTS, NOTES_STYLES, STYLES};
use serde_json::{Value, json};
use std::fs::File;

const OPEN: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
"#;

/// The lines that the correct specimen writes for these, after those of the handshake.
fn answers(lines: &[String]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let input = sandbox.write("input", format!("{OPEN}{}\n", lines.join("\n")));
    let mut command = sandbox.command(&["specimen"]);
    let output = command.stdin(File::open(input).unwrap()).output().unwrap();
    assert!(output.status.success());
    let stdout = String::from_utf8(output.stdout).unwrap();
    stdout.lines().skip(1).map(String::from).collect()
}

#[test]
fn the_list_names_every_fault_and_style() {
    let listed = Sandbox::new().run(&["specimen", "--list"]).exits(0).stdout;
    let notes = NOTES_FAULTS.len() + NOTES_STYLES.len();
    assert_eq!(listed.lines().count(), FAULTS.len() + STYLES.len() + notes);
    assert!(listed.contains("--fault server.crash:three-steps "));
}

#[test]
fn an_unknown_fault_is_bad_usage() {
    let run = Sandbox::new().run(&["specimen", "--fault", "server.sulks"]);
    run.exits(2).says("no fault `server.sulks`");
}

#[test]
fn warm_up_succeeds_on_the_third_try() {
    let warm_up = |id| json!({"jsonrpc": "2.0", "id": id, "method": "vendor/warm-up"}).to_string();
    let served = |line: &String| serde_json::from_str::<Value>(line).unwrap()["result"].is_object();
    let served: Vec<_> = answers(&[1, 2, 3].map(warm_up)).iter().map(served).collect();
    assert_eq!(served, [false, false, true]);
}

#[test]
fn json_beyond_serde_is_served_under_its_exact_id() {
    let id = "123456789012345678901234567890";
    let deep = format!("{}1e999{}", "[".repeat(300), "]".repeat(300));
    let ping = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping","params":{{"x":{deep}}}}}"#);
    assert_eq!(answers(&[ping]), [format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#)]);
}

#[test]
fn the_guide_runs() {
    let sandbox = run_guide("docs/specimen.md");
    assert_eq!(sandbox.report().findings[0].rule, "lifecycle.version-negotiation");
}
