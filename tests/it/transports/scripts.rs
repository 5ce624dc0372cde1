//! What each part of a step makes the runner do.

use super::harness::*;
use crate::support::{HttpSpecimen, faulty, specimen};
use mcp_lockstep_engine::runner::Runner;
use mcp_lockstep_engine::settings::{Settings, Target};
use mcp_lockstep_model::Event;
use serde_json::json;
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, BufReader};

#[tokio::test]
async fn one_script_runs_alike_on_every_transport() {
    let asks = ["sampling", "roots"].into_iter().zip(3..);
    let asks = asks.map(|(what, id)| call(id, "ask", json!({"what": what})));
    let echo = json!({"send": call(2, "echo", json!({"text": "é"})), "wait": false});
    let script = session([echo].into_iter().chain(asks));
    let (http, sse) = (HttpSpecimen::start(&[]), HttpSpecimen::listen("--sse", &[]));
    let runners = [
        Runner::new(&in_process(&[])).unwrap(),
        Runner::new(&Settings::new(Target::Stdio(command(&specimen(&[]))))).unwrap(),
        Runner::new(&at(&http.url)).unwrap(),
        Runner::new(&at(&sse.url)).unwrap().over_sse(),
    ];
    for runner in runners {
        let trace = runner.run(&script, &patient()).await.unwrap();
        runner.shutdown().await;
        assert_eq!(result(&trace, 2)["content"][0]["text"], "é");
        assert!((3..5).all(|step| result(&trace, step)["isError"] != true));
        assert_eq!(sent_by(&trace, None).len(), 2);
        assert_eq!(broken_rules(&trace), [""; 0], "{:?}", trace.transport);
    }
}

#[tokio::test(start_paused = true)]
async fn holes_are_filled_and_a_step_without_its_value_is_skipped() {
    let from = |pointer| json!({"$from": "long", "pointer": pointer});
    let echo = |id, text| call(id, "echo", json!({"text": text}));
    let script = session([
        json!({"send": echo(2, json!({"$repeat": "ab", "times": 2})), "label": "long", "wait": false}),
        echo(3, from("/result/content/0/text")),
        echo(4, from("/result/missing")),
        echo(5, json!({"$from": "long", "pointer": "/missing", "else": "other"})),
        echo(6, json!({"$nest": 2})),
    ]);
    let trace = run(&in_process(&[]), &script).await;
    assert_eq!(sent_by(&trace, Some(3)), [echo(3, json!("abab"))]);
    assert!(sent_by(&trace, Some(4)).is_empty());
    assert_eq!(sent_by(&trace, Some(5)), [echo(5, json!("other"))]);
    assert_eq!(sent_by(&trace, Some(6)), [echo(6, json!([[]]))]);
}

#[tokio::test(start_paused = true)]
async fn split_and_crlf_messages_arrive_whole() {
    let frame = json!({"split": [3, 20, 9000], "crlf": true});
    let script = session([json!({"send": ping(2), "frame": frame})]);
    assert_eq!(result(&run(&in_process(&[]), &script).await, 2), json!({}));
}

#[tokio::test(start_paused = true)]
async fn follow_reads_every_page_under_ids_that_the_script_does_not_use() {
    let list = json!({"send": request(2, "tools/list", json!({})), "follow": true});
    let trace = run(&in_process(&[]), &session([list, ping(1_000_001)])).await;
    let pages = sent_by(&trace, Some(2));
    assert!(pages.len() > 1 && pages.iter().all(|page| page["id"] != 1_000_001));
    assert!(result(&trace, 2).get("nextCursor").is_none());
}

#[tokio::test(start_paused = true)]
async fn follow_supplies_the_input_that_a_result_requires() {
    let ask = modern(call(1, "ask", json!({"what": "elicitation"})));
    let answers = json!({"elicitation/create": {"action": "cancel"}});
    let script = script([json!({"send": ask, "follow": true, "answers": answers})]);
    let trace = run(&in_process(&[]), &script).await;
    let responses = sent_by(&trace, Some(0))[1]["params"]["inputResponses"].to_string();
    assert!(responses.contains("cancel"), "{responses}");
    assert_eq!(result(&trace, 0)["resultType"], "complete");
}

#[tokio::test(start_paused = true)]
async fn until_repeats_a_step_and_expect_checks_its_last_answer() {
    let warm_up = request(2, "vendor/warm-up", json!({}));
    let script = session([
        json!({"send": warm_up, "until": true, "expect": {"result": {}, "status": 200}}),
        json!({"send": ping(3), "wait": false, "expect": {"error": {}}}),
    ]);
    let trace = run(&in_process(&[]), &script).await;
    assert_eq!(sent_by(&trace, Some(2)).len(), 3);
    assert_eq!(trace.unmet.iter().map(|unmet| unmet.step).collect::<Vec<_>>(), [3]);
}

#[tokio::test(start_paused = true)]
async fn a_case_that_outgrows_its_limit_ends_without_blame() {
    let mut settings = in_process(&[]);
    settings.limits.case_bytes = 20_000;
    let trace = run(&settings, &session((2..200).map(ping))).await;
    assert!(
        trace.steps_run < 200 && trace.judgement.unverified.contains_key("server.bounded-output")
    );
    assert_eq!(broken_rules(&trace), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_process_is_an_exit() {
    let settings = Settings::new(Target::InProcess(Arc::new(|stream| {
        Box::pin(async {
            BufReader::new(stream).lines().next_line().await.unwrap();
            panic!("out of order");
        })
    })));
    let trace = run(&settings, &session([])).await;
    assert_eq!(exit(&trace), Some(("exit code 101", "panicked: out of order")));
    assert_eq!(trace.steps_run, 1);
}

#[tokio::test]
async fn a_crash_on_the_last_notification_is_seen() {
    let params = json!({"requestId": 2});
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
    let script = session([request(2, "tools/list", json!({})), cancel]);
    let trace =
        run(&Settings::new(Target::Stdio(command(&faulty(&["server.crash"])))), &script).await;
    assert!(matches!(trace.events.last(), Some(Event::Exit { .. })));
    assert_eq!(broken_rules(&trace), ["server.crash"]);
}
