//! Exit 0 means that everything was sent and judged, and exit 1 that the server is at fault.

mod additions;
mod baselines;
mod call_records;
mod completeness;
mod contracts;
mod deaths;
mod items;
mod limits;
mod patience;
mod properties;
mod prototype_keys;
mod random_pages;
mod refusals;
mod refused_reads;
mod several_tools;
mod toolbox;
mod unsent;

use crate::support::{lines, request};
use mcp_lockstep_core::finding::{Finding, Report, RuleOutcome};
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign::{self, Job};
use mcp_lockstep_engine::settings::Settings;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolbox::{Act, Toolbox, failure, text};

async fn run(settings: &Settings, job: Job) -> Report {
    campaign::run(settings, job, &mut |_| (), CancellationToken::new()).await.unwrap()
}

async fn check(settings: &Settings) -> Report {
    run(settings, Job::Check).await
}

async fn replay(settings: &Settings, script: &str) -> Report {
    let script = transcript::parse("script.jsonl", script.as_bytes()).unwrap();
    run(settings, Job::Replay(vec![("script.jsonl".into(), script)])).await
}

fn failing(report: &Report) -> Vec<&Finding> {
    report.findings.iter().filter(|finding| finding.fails_gate).collect()
}

#[track_caller]
fn only_failure(report: &Report) -> &Finding {
    let failures = failing(report);
    assert_eq!(failures.len(), 1, "{:?} {:#?}", report.incomplete, report.findings);
    failures[0]
}

#[track_caller]
fn assert_passes(report: &Report) {
    assert!(report.passed, "{:?} {:#?}", report.incomplete, failing(report));
}

#[track_caller]
fn assert_incomplete(report: &Report, cause: &str) {
    assert_eq!(report.exit_code(), 3, "{:#?}", failing(report));
    let incomplete = report.incomplete.as_deref().unwrap_or_default();
    assert!(incomplete.contains(cause), "{incomplete}");
}

fn times_excused(report: &Report, key: &str) -> u64 {
    report.excuses.iter().find(|excuse| excuse.key == key).map_or(0, |excuse| excuse.times)
}

fn rule<'a>(report: &'a Report, id: &str) -> &'a RuleOutcome {
    report.rules.iter().find(|rule| rule.id == id).unwrap()
}

fn call(id: usize, tool: &str) -> Value {
    call_with(id, tool, json!({}))
}

fn call_with(id: usize, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

/// A script whose header names the rule that its steps put to the test.
fn repro(rule: &str, steps: impl IntoIterator<Item = Value>) -> String {
    lines([json!({"lockstep": 1, "kind": "repro", "rule": rule})]) + &session(steps)
}

fn session(steps: impl IntoIterator<Item = Value>) -> String {
    let client = json!({"name": "c", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    lines([request(0, "initialize", params), initialized].into_iter().chain(steps))
}
