//! A 2026-07-28 list that grows is a finding only if a request made it grow.

use super::rig::{describe, run};
use crate::support::{lines, request};
use mcp_lockstep_core::finding::Report;
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_engine::settings::{Settings, Target};
use mcp_lockstep_model::names::{META_CAPABILITIES, META_SERVER_INFO, META_VERSION};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::time::Instant;

/// How long the tool takes, and how long after the first listing the timer fires.
const DELAY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq)]
enum Trigger {
    Call,
    Timer,
}

/// Lists a second tool once the trigger has fired.
async fn serve(stream: DuplexStream, trigger: Trigger) {
    let (input, mut output) = tokio::io::split(stream);
    let mut input = BufReader::new(input).lines();
    let (mut first_listed, mut was_called) = (None::<Instant>, false);
    while let Ok(Some(line)) = input.next_line().await {
        let request: Value = serde_json::from_str(&line).unwrap();
        let is_modern = request["params"]["_meta"][META_VERSION] == "2026-07-28";
        let result = match request["method"].as_str().filter(|_| is_modern) {
            Some("server/discover") => {
                Some(json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}))
            }
            Some("tools/list") => {
                let has_grown = match trigger {
                    Trigger::Call => was_called,
                    Trigger::Timer => first_listed.is_some_and(|then| then.elapsed() >= DELAY),
                };
                first_listed.get_or_insert_with(Instant::now);
                let tools =
                    ["a", "b"].map(|it| json!({"name": it, "inputSchema": {"type": "object"}}));
                Some(json!({"tools": tools[..1 + usize::from(has_grown)]}))
            }
            Some("tools/call") => {
                tokio::time::sleep(DELAY).await;
                was_called = true;
                Some(json!({"content": []}))
            }
            _ => None,
        };
        let mut reply = json!({"jsonrpc": "2.0", "id": request["id"]});
        match result {
            Some(result) => reply["result"] = complete(result),
            None => reply["error"] = json!({"code": -32601, "message": "2026-07-28"}),
        }
        if request.get("id").is_some() {
            output.write_all(format!("{reply}\n").as_bytes()).await.ok();
        }
    }
}

fn complete(mut result: Value) -> Value {
    result["resultType"] = json!("complete");
    (result["ttlMs"], result["cacheScope"]) = (json!(1), json!("public"));
    result["_meta"] = json!({META_SERVER_INFO: {"name": "s", "version": "1"}});
    result
}

async fn list_call_and_list(trigger: Trigger) -> Report {
    let meta = json!({META_VERSION: "2026-07-28", META_CAPABILITIES: {}});
    let steps = [
        request(1, "tools/list", json!({"_meta": meta})),
        request(2, "tools/call", json!({"_meta": meta, "name": "a"})),
        request(3, "tools/list", json!({"_meta": meta})),
    ];
    let script = transcript::parse("script", lines(&steps).as_bytes()).unwrap();
    let target = Target::InProcess(Arc::new(move |stream| Box::pin(serve(stream, trigger))));
    run(&Settings::new(target), Job::Replay(vec![("script".into(), script)])).await.unwrap()
}

#[tokio::test]
async fn a_list_that_a_call_changes_fails_the_gate() {
    let report = list_call_and_list(Trigger::Call).await;
    let rules: Vec<_> = report.findings.iter().map(|finding| finding.rule.as_str()).collect();
    assert_eq!((rules, report.exit_code()), (vec!["modern.list-stable"], 1));
}

#[tokio::test]
async fn a_list_that_changes_with_time_during_a_call_is_excused() {
    let report = list_call_and_list(Trigger::Timer).await;
    assert!(report.findings.is_empty(), "{}", describe(&report.findings));
    assert!(report.excuses.iter().any(|excuse| excuse.key == "list-changes-by-itself"));
}
