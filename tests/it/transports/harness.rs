//! Runs scripts through the runner, without the commands above it.

use crate::support::lines;
pub use crate::support::{handshake, request};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::runner::{RunOptions, Runner};
use mcp_lockstep_engine::settings::{Command, Settings, Target};
use mcp_lockstep_model::Event;
use mcp_lockstep_specimen as specimen;
use serde_json::{Value, json};
use std::time::Duration;

/// Never reached by a server that works, however loaded the machine.
const PATIENT: Duration = Duration::from_secs(60);

pub fn patient() -> RunOptions {
    RunOptions {
        facts: Default::default(),
        timeout: PATIENT,
        call_timeout: PATIENT,
        startup: PATIENT,
        hang_timeout: Duration::from_secs(60),
        client: Default::default(),
        fresh: false,
        hears_refusals: false,
        reads_fixture: false,
    }
}

/// For a server that is never going to answer.
pub fn hasty() -> RunOptions {
    let timeout = Duration::from_millis(200);
    RunOptions { timeout, call_timeout: timeout, ..patient() }
}

pub fn in_process(faults: &[&str]) -> Settings {
    Settings::new(Target::in_process(specimen::server(specimen::Config::new(faults, &[]).unwrap())))
}

pub fn command(line: &str) -> Command {
    Command { words: shell_words::split(line).unwrap(), ..Command::default() }
}

pub fn at(url: &str) -> Settings {
    let url = url.to_owned();
    Settings::new(Target::Http { url, spawn: None })
}

pub fn ping(id: u64) -> Value {
    request(id, "ping", json!({}))
}

pub fn call(id: u64, name: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": name, "arguments": arguments}))
}

/// The same request in the stateless revision.
pub fn modern(mut request: Value) -> Value {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    request
}

pub fn script(steps: impl IntoIterator<Item = Value>) -> Script {
    transcript::parse("test", lines(steps).as_bytes()).unwrap()
}

/// The handshake is steps 0 and 1.
pub fn session(steps: impl IntoIterator<Item = Value>) -> Script {
    script(handshake().into_iter().chain(steps))
}

pub async fn try_run(
    settings: &Settings,
    script: &Script,
    options: &RunOptions,
) -> Result<Trace, Failure> {
    let runner = Runner::new(settings)?;
    let outcome = runner.run(script, options).await;
    runner.shutdown().await;
    outcome
}

pub async fn run(settings: &Settings, script: &Script) -> Trace {
    try_run(settings, script, &patient()).await.unwrap()
}

/// Why the server cannot be tested.
pub async fn refusal(settings: &Settings) -> String {
    match try_run(settings, &session([]), &patient()).await {
        Err(Failure::Untestable(reason)) => reason,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

pub fn result(trace: &Trace, step: usize) -> Value {
    let reply = trace.answer(step).reply.unwrap_or_default();
    assert!(reply["result"].is_object(), "step {step} got {reply}");
    reply["result"].clone()
}

/// The messages that a step sent; with none, those that the runner sent of its own accord.
pub fn sent_by(trace: &Trace, sender: Option<usize>) -> Vec<Value> {
    let sent = trace.events.iter().filter_map(|event| match event {
        Event::Sent { step, message, .. } if *step == sender => message.json().cloned(),
        _ => None,
    });
    sent.collect()
}

/// The status and the stderr of the server's exit.
pub fn exit(trace: &Trace) -> Option<(&str, &str)> {
    trace.events.iter().find_map(|event| match event {
        Event::Exit { status, stderr } => Some((status.as_str(), stderr.as_str())),
        _ => None,
    })
}

pub fn overflow(trace: &Trace) -> Option<&str> {
    trace.events.iter().find_map(|event| match event {
        Event::Overflow { limit, .. } => Some(limit.as_str()),
        _ => None,
    })
}

pub fn broken_rules(trace: &Trace) -> Vec<&str> {
    let violations = trace.judgement.violations.iter();
    violations.map(|violation| violation.rule.id).collect()
}
