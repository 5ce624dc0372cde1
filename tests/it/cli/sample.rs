//! Reports that no run produced, so that their rendering can be checked to the letter.

use crate::support::Sandbox;
use serde_json::{Value, json};

pub const SPEC: &str = "https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle";

pub fn finding(id: &str, level: &str, summary: &str) -> Value {
    let rule = id.rsplit_once('-').unwrap().0;
    json!({
        "id": id, "rule": rule, "level": level, "summary": summary,
        "verdict": if level == "must" { "server-bug" } else { "underspecified" },
        "citation": {"revision": "2025-11-25", "url": SPEC},
        "repro": format!("repros/{id}.jsonl"), "steps": 1, "reproduced": [3, 3],
        "found_after_seconds": 0.2, "found_after_messages": 9,
        "fails_gate": level == "must", "baselined": false,
        "allowed": "a version that the server supports, or an error",
        "evidence": ["reproduced 3 of 3 times from scratch", "the cited text binds the server"],
        "exchange": [
            {"from": "client", "text": r#"{"id":1,"method":"initialize"}"#},
            {"from": "server", "text": r#"{"id":1,"result":{}}"#, "divergent": true},
            {"from": "observer", "text": "the server exited\n::error::its last words"},
        ],
        "replay": format!("mcp-lockstep replay elsewhere/repros/{id}.jsonl --stdio 'node server.js'"),
    })
}

pub fn report(findings: &[Value]) -> Value {
    json!({
        "format": 1, "target": "stdio: node server.js", "seed": 7, "strict": false, "passed": false,
        "stats": {"cases": 412, "messages": 18233, "server_starts": 440, "seconds": 20.1},
        "findings": findings,
        "rules": [
            {"id": "http.origin", "status": "not-applicable", "times": 0},
            {"id": "lifecycle.init-once", "status": "broken", "times": 2},
            {"id": "lifecycle.version-negotiation", "status": "broken", "times": 1},
            {"id": "ping.answered", "status": "held", "times": 31},
            {"id": "prompts.invalid", "status": "not-verified", "times": 0, "reason": "it has no prompts"},
        ],
        "revisions": ["2025-06-18", "2025-11-25"], "transitions": [0, 1],
        "tools_not_called": [{"name": "erase", "flag": "--allow-tool erase"}],
        "stale_baseline": ["server.crash-0001"], "notes": [],
    })
}

pub fn typical() -> Value {
    let mut accepted = finding("lifecycle.version-negotiation-0b0b", "must", "an old fault");
    accepted["fails_gate"] = false.into();
    accepted["baselined"] = true.into();
    let mut inherited = finding("jsonrpc.batch-41c4", "must", "a batch got no reply");
    inherited["origin"] = "sdk".into();
    inherited["sdk"] = "PyPI mcp".into();
    inherited["fixed_in"] = "PyPI mcp 9.0.0".into();
    report(&[
        inherited,
        accepted,
        finding(
            "lifecycle.version-negotiation-3fa2",
            "must",
            "initialize echoed the unknown version 1999-01-01",
        ),
        finding("lifecycle.init-once-77c0", "reference", "a second initialize was accepted"),
    ])
}

/// Lays `report` out in `folder` as a run would have, with each repro naming its folder.
pub fn write_shard(sandbox: &Sandbox, folder: &str, report: &Value) {
    sandbox.write(&format!("{folder}/report.json"), report.to_string());
    for finding in report["findings"].as_array().unwrap() {
        sandbox.write(&format!("{folder}/{}", finding["repro"].as_str().unwrap()), folder);
    }
}
