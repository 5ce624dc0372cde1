//! An author's bugs on a real SDK, each under a rule that the bare SDK breaks too, or beside one.

use crate::support::rmcp_server;
use mcp_lockstep_core::finding::{Finding, Origin};
use mcp_lockstep_engine::campaign::{self, Job};
use mcp_lockstep_engine::settings::{Settings, Target};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio_util::sync::CancellationToken;

/// The line to write in place of a reply, or none to exit.
type Bug = fn(Value) -> Option<String>;

async fn serve_with(bug: Bug, client: DuplexStream) {
    let (near, far) = tokio::io::duplex(1 << 16);
    tokio::spawn(rmcp_server::serve(far));
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (from_sdk, mut to_sdk) = tokio::io::split(near);
    let requests = async {
        tokio::io::copy(&mut from_client, &mut to_sdk).await.ok();
        to_sdk.shutdown().await.ok();
        std::future::pending().await
    };
    let replies = async {
        let mut lines = BufReader::new(from_sdk).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let Some(text) = bug(serde_json::from_str(&line).unwrap()) else { break };
            to_client.write_all(text.as_bytes()).await.ok();
        }
    };
    tokio::select! { () = requests => {}, () = replies => {} }
}

async fn findings_with(bug: Bug) -> Vec<Finding> {
    let mut settings = Settings::new(Target::in_process(move |stream| serve_with(bug, stream)));
    settings.accept_inherited = true;
    let mut news = |_: campaign::RunEvent<'_>| ();
    let run = campaign::run(&settings, Job::Check, &mut news, CancellationToken::new());
    run.await.unwrap().findings
}

fn is_from_wait(reply: &Value) -> bool {
    reply["result"]["content"][0]["text"] == "done"
}

fn unless_from_wait(reply: Value, instead: Option<&str>) -> Option<String> {
    if is_from_wait(&reply) { instead.map(str::to_owned) } else { Some(format!("{reply}\n")) }
}

#[tokio::test(start_paused = true)]
async fn all_that_a_bare_sdk_does_is_inherited() {
    let findings = findings_with(|reply| Some(format!("{reply}\n"))).await;
    assert!(findings.len() >= 4 && findings.iter().all(Finding::is_inherited), "{findings:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_bug_in_a_tool_is_the_servers_and_fails_the_gate() {
    let bugs: [(&str, Bug); 3] = [
        ("jsonrpc.reply", |reply| unless_from_wait(reply, Some(""))),
        ("server.", |reply| unless_from_wait(reply, None)),
        ("stdio.only-messages", |reply| {
            let noise = if is_from_wait(&reply) { "waited\n" } else { "" };
            Some(format!("{noise}{reply}\n"))
        }),
    ];
    for (rule, bug) in bugs {
        let findings = findings_with(bug).await;
        let mut in_tool = findings.iter().filter(|it| it.concerns.contains(&"tool wait".into()));
        let planted = in_tool.clone().find(|it| it.rule.starts_with(rule)).expect(rule);
        assert_eq!((planted.attribution.origin, planted.fails_gate), (Origin::Server, true));
        assert!(!in_tool.any(Finding::is_inherited), "{findings:#?}");
        assert!(findings.iter().any(Finding::is_inherited), "the SDK is still recognised");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_issues_cursors_answers_for_the_invalid_ones() {
    use std::sync::atomic::{AtomicBool, Ordering};
    static HAS_MORE: AtomicBool = AtomicBool::new(true);
    let findings = findings_with(|mut reply| {
        if reply["result"].get("prompts").is_some() && HAS_MORE.swap(false, Ordering::Relaxed) {
            reply["result"]["prompts"] = json!([]);
            reply["result"]["nextCursor"] = json!("2");
        }
        Some(format!("{reply}\n"))
    });
    let findings = findings.await;
    let cursor = findings.iter().find(|it| it.rule == "pagination.invalid-cursor").unwrap();
    assert_eq!(cursor.attribution.origin, Origin::Unknown);
}
