//! Whole runs against the specimen: the gate, verdicts, repeatability, and what is left on disk.

mod baseline;
mod corpus;
mod interruption;
mod probe;
mod repeatable;
mod replay;
mod verdicts;

use crate::support::{faulty, lines, request};
use mcp_lockstep_core::finding::{Finding, Report};
use serde_json::{Value, json};

const VERSION: &str = "2025-06-18";
const ECHOES_VERSION: &str = "lifecycle.version-negotiation";
const ACCEPTS_SECOND_INITIALIZE: &str = "lifecycle.init-once";

/// A specimen with one revision and no features, whose tour is short.
fn small(faults: &[&str]) -> String {
    format!("{} --style only-{VERSION} --style no-capabilities", faulty(faults))
}

fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|it| it.id.as_str()).collect()
}

fn rules(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|it| it.rule.as_str()).collect()
}

#[track_caller]
fn only_finding(report: Report) -> Finding {
    assert_eq!(report.findings.len(), 1, "{:#?}", report.findings);
    report.findings.into_iter().next().unwrap()
}

fn initialize(id: u32, version: &str) -> Value {
    let client = json!({"name": "c", "version": "1"});
    let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
    request(id, "initialize", params)
}

fn expecting(message: Value, expect: Value) -> Value {
    json!({"send": message, "expect": expect})
}

/// A script of this header, the handshake, and one step.
fn opened(header: Value, step: Value) -> String {
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    lines([header, initialize(1, VERSION), initialized, step])
}
