//! No step of the tour, a script or a baseline's repro goes unsent in a run that passes.

use super::*;
use crate::support::{Sandbox, handshake, lines, request, specimen};
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

fn accepting_everything(sandbox: &Sandbox, tools: Toolbox) -> Settings {
    let (baseline, update_baseline) = (Some(sandbox.path("accepted.toml")), true);
    Settings { baseline, update_baseline, ..tools.settings() }
}

/// A script whose last step needs a cursor that a ping never gives.
fn needing_a_cursor(header: Value) -> String {
    let first = json!({"send": request(1, "ping", json!({})), "label": "first"});
    let cursor = json!({"$from": "first", "pointer": "/result/nextCursor"});
    lines([header]) + &session([first, request(2, "tools/list", json!({"cursor": cursor}))])
}

#[test]
fn replay_passes_no_kind_of_script_with_a_step_unsent() {
    let sandbox = Sandbox::new();
    for kind in ["repro", "kept", "generated", "recording"] {
        sandbox.write("script.jsonl", needing_a_cursor(json!({"lockstep": 1, "kind": kind})));
        let run = sandbox.run(&["replay", "script.jsonl", "--stdio", &specimen(&[])]);
        run.exits(3).says("step 4 could not be sent");
    }
}

#[test]
fn a_script_for_another_transport_is_no_pass_of_replay_but_may_lie_in_a_corpus() {
    let (sandbox, server) = (Sandbox::new(), specimen(&["--style", "only-2025-06-18"]));
    let ping = session([request(1, "ping", json!({}))]);
    sandbox.write("scripts/any.jsonl", &ping);
    let header = json!({"lockstep": 1, "transport": "http"});
    sandbox.write("scripts/http.jsonl", lines([header]) + &ping);
    sandbox.run(&["replay", "scripts", "--stdio", &server]).exits(3).says("http.jsonl");
    sandbox.run(&["check", "--corpus", "scripts", "--stdio", &server]).exits(0);
    assert_eq!(times_excused(&sandbox.report(), "other-transport"), 1);
}

#[tokio::test(start_paused = true)]
async fn steps_like_an_accepted_failure_are_still_sent() {
    let sent = async |is_frail: bool, is_accepted: bool| {
        let levels = Arc::new(Mutex::new(BTreeSet::new()));
        let seen = levels.clone();
        let tools = Toolbox::default().filter(move |request| {
            (request["method"] == "logging/setLevel").then_some(())?;
            seen.lock().unwrap().insert(request["params"]["level"].to_string());
            is_frail.then_some(Act::Panic("no logger"))
        });
        let sandbox = Sandbox::new();
        let mut settings = accepting_everything(&sandbox, tools);
        settings.update_baseline = is_accepted;
        settings.baseline.take_if(|_| !is_accepted);
        let report = check(&settings).await;
        (report, levels.lock().unwrap().clone())
    };
    let (_, whole_tour) = sent(false, false).await;
    let (failed, _) = sent(true, false).await;
    assert!(times_excused(&failed, "skipped-after-failure") > 0);
    let (passed, levels) = sent(true, true).await;
    assert_passes(&passed);
    assert_eq!(times_excused(&passed, "skipped-after-failure"), 0);
    assert!(levels.is_superset(&whole_tour), "{levels:?} {whole_tour:?}");
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_that_kills_the_server_does_not_hide_the_other_calls() {
    let after = |seconds, act| Act::After(Duration::from_secs(seconds), Box::new(act));
    let tools = Toolbox::default().tool("slow", json!({"flag": {"type": "boolean"}}), move |it| {
        match it["flag"].as_bool() {
            Some(_) => after(20, Act::Result(json!({"content": "not a list"}))),
            None => Act::Panic("no flag"),
        }
    });
    let report = check(&tools.settings()).await;
    let rules: BTreeSet<_> = report.findings.iter().map(|it| it.rule.as_str()).collect();
    assert!(rules.contains("shape.result"), "{rules:?}");
}

#[tokio::test(start_paused = true)]
async fn a_baseline_entry_stays_if_its_repro_was_not_sent_to_the_end() {
    let sandbox = Sandbox::new();
    let header = json!({"lockstep": 1, "kind": "repro", "rule": "jsonrpc.reply"});
    let entry = format!(
        "format = 2\n[[finding]]\nid = \"jsonrpc.reply-0000\"\nrepro = '''\n{}'''\n",
        needing_a_cursor(header)
    );
    sandbox.write("accepted.toml", &entry);
    let report = check(&accepting_everything(&sandbox, Toolbox::default())).await;
    assert_eq!(report.stale_baseline, [""; 0]);
    assert_eq!(sandbox.read("accepted.toml"), entry);
}

#[tokio::test(start_paused = true)]
async fn no_shard_passes_on_a_list_of_tools_that_was_not_read_to_its_end() {
    let two_pages = |request: &Value| {
        let first = json!({"tools": [], "nextCursor": "2"});
        let is_first = request["params"]["cursor"].is_null();
        (request["method"] == "tools/list" && is_first).then_some(Act::Result(first))
    };
    for shard in [(1, 2), (2, 2)] {
        let mut settings = Toolbox::default().filter(two_pages).settings();
        (settings.limits.pages, settings.search.shard) = (1, Some(shard));
        assert_incomplete(&check(&settings).await, "never read to its end");
    }
}

#[tokio::test(start_paused = true)]
async fn a_shard_answers_only_for_the_tools_in_its_share_of_the_tour() {
    for shard in [(1, 3), (2, 3), (3, 3)] {
        let mut settings = Toolbox::default().tool("a", json!({}), |_| text("ok")).settings();
        settings.search.shard = Some(shard);
        assert_passes(&check(&settings).await);
    }
}

#[test]
fn a_pasted_call_that_is_refused_for_want_of_a_handshake_is_no_pass() {
    let sandbox = Sandbox::new();
    for (method, params) in [
        ("tools/call", json!({"name": "log"})),
        ("resources/read", json!({"uri": "specimen://readme"})),
        ("prompts/get", json!({"name": "greet"})),
    ] {
        sandbox.write("call.json", request(1, method, params).to_string());
        let run = sandbox.run(&["replay", "call.json", "--stdio", &specimen(&[])]);
        run.exits(3).says("start it with `initialize`");
    }
}

#[test]
fn a_get_that_has_no_event_id_to_resume_from_is_no_pass() {
    let sandbox = Sandbox::new();
    let first = json!({"send": request(1, "ping", json!({})), "label": "first"});
    let event_id = json!({"$from": "first", "pointer": "/event-ids/0"});
    let resume = json!({"http": "GET", "headers": {"last-event-id": event_id}});
    sandbox.write("resume.jsonl", lines([json!({"lockstep": 1})]) + &session([first, resume]));
    for (flags, code) in [(&["--style=resumable"][..], 0), (&[], 3)] {
        let server = specimen(&[&["--http", "{port}"], flags].concat());
        let target = ["--http", "http://127.0.0.1:{port}/mcp", "--spawn", &server];
        sandbox.run(&[&["replay", "resume.jsonl"], &target[..]].concat()).exits(code);
    }
}

#[test]
fn a_script_whose_only_call_is_refused_is_no_pass_and_a_fatal_call_counts_as_made() {
    let sandbox = Sandbox::new();
    let [initialize, initialized] = handshake();
    let call = json!({"name": "echo", "arguments": {"text": "🍵"}});
    let steps = [initialize, initialized, request(2, "tools/call", call)];
    sandbox.write("call.jsonl", lines(steps));
    let unavailable = r#"s/"result":{"content.*/"error":{"code":-32603,"message":"no"}}/"#;
    let filter =
        format!("while IFS= read -r line; do printf '%s\\n' \"$line\" | sed '{unavailable}'; done");
    sandbox.write("down.sh", format!("{} | {filter}", specimen(&[])));
    sandbox.run(&["replay", "call.jsonl", "--stdio", "sh down.sh"]).exits(3).says("-32603");

    let crashing = specimen(&["--fault=server.crash:astral"]);
    sandbox.run(&["replay", "call.jsonl", "--stdio", &crashing]).exits(1);
    assert_eq!(sandbox.report().tools.iter().find(|it| it.name == "echo").unwrap().calls, 1);
}

#[test]
fn a_repro_that_was_not_shrunk_holds_no_request_that_was_never_sent() {
    let sandbox = Sandbox::new();
    let [initialize, initialized] = handshake();
    let cursor = json!({"cursor": {"$from": "first", "pointer": "/result/nextCursor"}});
    let steps = [
        json!({"lockstep": 1}),
        json!({"send": initialize, "label": "first"}),
        initialized,
        request(2, "tools/list", cursor),
        request(3, "tools/call", json!({"name": "echo", "arguments": {"text": "🍵"}})),
    ];
    sandbox.write("in.jsonl", lines(steps));
    let crashing = specimen(&["--fault=server.crash:astral"]);
    sandbox.run(&["replay", "in.jsonl", "--stdio", &crashing]).exits(1);
    sandbox.run(&["replay", "lockstep-out/repros", "--stdio", &specimen(&[])]).exits(0);
}
