//! `export --as raw`: the commands are run, and have to send what the script sends.

use super::export::shared_script;
use super::{initialize, initialized, write_session};
use crate::support::{HttpSpecimen, Run, Sandbox, faulty, lines, request, specimen};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

const SHELL_TEXT: &str =
    r#"'; touch ran; ' $(touch ran) `touch ran` "$HOME" \n \c %s %b !! @@$HOME@@"#;

fn export(sandbox: &Sandbox, script: &str, target: &[&str]) -> String {
    sandbox.run(&[&["export", script, "--as", "raw"], target].concat()).exits(0).stdout
}

fn paste(sandbox: &Sandbox, commands: &str) -> Run {
    sandbox.write("pasted.sh", commands);
    sandbox.program("sh").arg("pasted.sh").env("MCP_TOKEN", "s3cret").output().unwrap().into()
}

#[test]
fn printf_commands_show_the_fault_and_say_what_to_look_for() {
    let sandbox = Sandbox::new();
    let server = faulty(&["lifecycle.version-negotiation"]);
    let commands = export(&sandbox, &shared_script("unknown-version"), &["--stdio", &server]);
    assert!(commands.starts_with("{\n  printf '%s\\n' '{\"jsonrpc\""), "{commands}");
    paste(&sandbox, &commands)
        .exits(0)
        .says(r#""result":{"protocolVersion":"1999-01-01""#)
        .says("What to look for (step 1): initialize echoed the unknown version")
        .says("https://modelcontextprotocol.io/specification/");
}

#[test]
fn every_byte_of_a_script_reaches_the_server_as_it_is() {
    let long = r"\n'".repeat(100);
    let odd = [SHELL_TEXT.as_bytes(), b"\0\xff7\t", long.as_bytes()].concat();
    let ping = request(SHELL_TEXT, "ping", json!({}));
    let why = format!("{SHELL_TEXT}\nEND\ntouch ran");
    let sandbox = Sandbox::new();
    let steps = [
        json!({"lockstep": 1}),
        json!({"raw_base64": BASE64_STANDARD.encode(&odd), "wait": false}),
        json!({"send": ping, "frame": {"split": [9], "crlf": true}, "expect": {"result": {}}, "why": why}),
    ];
    sandbox.write("in.jsonl", lines(steps));
    sandbox.write("server.sh", format!("exec {}", specimen(&[])));
    let commands = export(&sandbox, "in.jsonl", &["--stdio", "sh server.sh"]);

    sandbox.write("server.sh", "cat >received");
    paste(&sandbox, &commands).exits(0).says("$(touch ran)");
    let sent = [&odd[..], format!("\n{ping}\r\n").as_bytes()].concat();
    assert_eq!(std::fs::read(sandbox.path("received")).unwrap(), sent);
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn curl_commands_follow_the_session_and_take_the_token_from_the_environment() {
    let server =
        HttpSpecimen::start(&["--require-token", "s3cret", "--fault", "lifecycle.init-once"]);
    let echo = request(2, "tools/call", json!({"name": "echo", "arguments": {"text": SHELL_TEXT}}));
    let sandbox = Sandbox::new();
    write_session(
        &sandbox,
        &[json!({"send": echo, "headers": {"x-odd": SHELL_TEXT}}), initialize(3)],
    );
    let commands = export(&sandbox, "in.jsonl", &["--http", &server.url, "--token", "s3cret"]);
    assert!(!commands.contains("s3cret"), "{commands}");
    paste(&sandbox, &commands)
        .exits(0)
        .says(&json!(SHELL_TEXT).to_string())
        .says(r#""id":3,"result""#)
        .says("What to look for (step 4)");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn curl_commands_post_to_the_endpoint_that_an_old_stream_names() {
    let server = HttpSpecimen::listen("--sse", &[]);
    let ping = json!({"send": request("last", "ping", json!({})), "expect": {"result": {}}});
    let sandbox = Sandbox::new();
    sandbox.write("in.jsonl", lines([initialize(1), initialized(), ping]));
    let commands = export(&sandbox, "in.jsonl", &["--http", &server.url]);
    let run = paste(&sandbox, &commands).exits(0).says("event: endpoint");
    assert_eq!(run.stdout.matches("HTTP/1.1 202").count(), 3, "{}", run.output());
}
