use super::{initialize, initialized, lines, parse, reply, request};
use crate::support::{HttpSpecimen, Sandbox, faulty, specimen};
use mcp_lockstep_core::script::Kind;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

/// A running `record`, which is killed when this is dropped.
struct Recorder {
    child: Child,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl Recorder {
    fn start(sandbox: &Sandbox, target: &[&str]) -> Self {
        let mut command = sandbox.command(&[&["record", "-o", "out.jsonl"], target].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, stdout }
    }

    fn tell(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, message: &Value) -> Value {
        self.tell(message);
        serde_json::from_str(&self.line()).unwrap()
    }

    fn line(&mut self) -> String {
        self.stdout.next().unwrap().unwrap()
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_killed_recorder_leaves_a_whole_script_without_credentials() {
    let sandbox = Sandbox::new();
    let server = specimen(&[]);
    let mut recorder =
        Recorder::start(&sandbox, &["--stdio", &server, "--env", "API_KEY=s3cret-key"]);
    recorder.ask(&initialize(0));
    recorder.tell(&initialized());
    let cursor = &recorder.ask(&request(1, "tools/list", json!({})))["result"]["nextCursor"];
    recorder.ask(&request(2, "tools/list", json!({"cursor": cursor})));
    let secretive = json!({"name": "ask", "arguments": {"what": "roots"}, "_meta": {"note": "s3cret-key", "access_token": "s3cret-2"}});
    let mut answer = reply(0, json!({"roots": []}));
    answer["id"] = recorder.ask(&request(3, "tools/call", secretive))["id"].clone();
    assert_eq!(recorder.ask(&answer)["id"], 3);
    drop(recorder);

    let text = sandbox.read("out.jsonl");
    assert!(!text.contains("s3cret"), "{text}");
    let script = parse(text);
    assert_eq!((script.header.kind, script.steps.len()), (Some(Kind::Recording), 5));
    assert_eq!(script.steps[3].needs(), ["step-3"]);
    assert_eq!(script.steps[4].answers["roots/list"], answer["result"]);
    let replay = ["replay", "out.jsonl", "--stdio", &server, "--env", "API_KEY=s3cret-key"];
    sandbox.run(&replay).exits(2).says("set the variable MCP_LOCKSTEP_SECRET_ACCESS_TOKEN");
    let given = sandbox.command(&replay).env("MCP_LOCKSTEP_SECRET_ACCESS_TOKEN", "other").output();
    crate::support::Run::from(given.unwrap()).exits(0);
}

#[test]
fn the_message_that_kills_the_server_is_saved_and_the_client_is_let_go() {
    let sandbox = Sandbox::new();
    let server = faulty(&["server.survives:early-request"]);
    let mut recorder = Recorder::start(&sandbox, &["--stdio", &server]);
    recorder.tell(&request(1, "tools/list", json!({})));
    assert!(recorder.stdout.next().is_none());
    sandbox.run(&["replay", "out.jsonl", "--stdio", &server]).exits(1);
}

#[test]
fn a_silent_client_leaves_an_earlier_recording_alone() {
    let sandbox = Sandbox::new();
    let earlier = lines([json!({"lockstep": 1, "kind": "recording"}), initialize(0)]);
    sandbox.write("old.jsonl", &earlier);
    for name in ["old.jsonl", "new.jsonl"] {
        assert_eq!(
            sandbox.run(&["record", "-o", name, "--stdio", &specimen(&[])]).exits(0).stdout,
            ""
        );
    }
    assert_eq!(sandbox.read("old.jsonl"), earlier);
    assert!(!sandbox.path("new.jsonl").exists());
}

#[test]
fn an_http_recording_replays_on_a_server_that_issues_other_ids() {
    let flags = ["--require-token", "s3cret-token", "--style", "sse-replies"];
    let (sandbox, server) = (Sandbox::new(), HttpSpecimen::start(&flags));
    let mut recorder = Recorder::start(&sandbox, &["--http", &server.url]);
    let announcement = recorder.line();
    let proxy = announcement.rsplit(' ').next().unwrap();
    // The server asks for roots on the call's stream, so this call ends only if streams pass through.
    let ask = request(1, "tools/call", json!({"name": "ask", "arguments": {"what": "roots"}}));
    let steps = [
        json!({"send": initialize(0), "token": "none", "session": "refused", "expect": {"status": 401}}),
        initialize(0),
        initialized(),
        json!({"send": ask, "expect": {"result": {"isError": false}}}),
    ];
    sandbox.write("client.jsonl", lines(&steps));
    let replay =
        |script, url| sandbox.run(&["replay", script, "--http", url, "--token", "s3cret-token"]);
    replay("client.jsonl", proxy).exits(0);
    drop(recorder);

    let text = sandbox.read("out.jsonl");
    assert!(text.contains("roots/list") && text.contains("DELETE"), "{text}");
    assert!(!text.contains("s3cret") && !text.contains("mcp-session-id"), "{text}");
    replay("out.jsonl", &server.url).exits(0);
}

#[test]
fn the_proxy_listens_on_loopback_only() {
    let server = HttpSpecimen::start(&[]);
    let words = ["record", "-o", "out.jsonl", "--listen", "0.0.0.0:0", "--http", &server.url];
    Sandbox::new().run(&words).exits(2).says("loopback only");
}
