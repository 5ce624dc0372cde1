//! No judgement depends on what a server's errors say, or in which language.

use crate::support::repository;
use mcp_lockstep_engine::saved_trace::SavedTrace;
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};

const WORDINGS: [&str; 4] = [
    "",
    "请求失败",
    "Rate limit: too many requests, access denied, missing capability",
    "Request cancelled: not found. Output validation failed: path is required and invalid",
];

fn traces_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| if path.is_dir() { traces_in(&path) } else { vec![path] };
    paths.flat_map(below).filter(|path| path.extension().is_some_and(|it| it == "trace")).collect()
}

/// Replaces the text of each error and each failed tool call in a message or a batch.
fn reword(message: &mut Value, wording: &str) {
    if let Value::Array(batch) = message {
        return batch.iter_mut().for_each(|message| reword(message, wording));
    }
    if message["error"]["message"].is_string() {
        message["error"]["message"] = json!(wording);
    } else if message["result"]["isError"] == true {
        message["result"]["content"] = json!([{"type": "text", "text": wording}]);
    }
}

fn reworded(trace: &str, wording: &str) -> String {
    let line = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        let received = event["message"].as_str().filter(|_| event["event"] == "received");
        let Some(original) = received.and_then(|it| serde_json::from_str::<Value>(it).ok()) else {
            return format!("{line}\n");
        };
        let mut message = original.clone();
        reword(&mut message, wording);
        if message != original {
            event["message"] = json!(message.to_string());
        }
        format!("{event}\n")
    };
    trace.lines().map(line).collect()
}

#[test]
fn rewording_every_error_in_a_trace_changes_no_judgement() {
    let judged = |text: &str| {
        let mut judgement = SavedTrace::parse("trace", text).unwrap().judge();
        // These only quote the server.
        judgement.tools.clear();
        judgement.service.values_mut().flat_map(|it| &mut it.refusal).for_each(String::clear);
        judgement.violations.iter_mut().for_each(|violation| violation.summary.clear());
        judgement
    };
    let mut with_errors = 0;
    for path in
        ["corpus", "engine/known-good"].into_iter().flat_map(|it| traces_in(&repository(it)))
    {
        let text = fs::read_to_string(&path).unwrap();
        for wording in WORDINGS {
            assert_eq!(judged(&reworded(&text, wording)), judged(&text), "{}", path.display());
        }
        with_errors += usize::from(reworded(&text, WORDINGS[1]).contains(WORDINGS[1]));
    }
    assert!(with_errors >= 10, "only {with_errors} traces hold an error");
}
