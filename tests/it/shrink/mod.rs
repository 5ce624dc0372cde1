//! Shrinking against live servers, and what other servers say of a finding.

mod real_servers;
mod transcripts;
mod witnesses;

use crate::support::*;
use serde_json::{Value, json};

fn opening() -> Vec<Value> {
    let client = json!({"name": "desktop", "version": "7.3"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    vec![request(0, "initialize", params), initialized]
}

#[test]
fn the_guide_to_minimising_runs() {
    let sandbox = run_guide("docs/minimising.md");
    let guide = std::fs::read_to_string(repository("docs/minimising.md")).unwrap();
    for step in sandbox.read("repro.jsonl").lines().skip(1) {
        assert!(guide.contains(step), "the guide does not show {step}");
    }
}
