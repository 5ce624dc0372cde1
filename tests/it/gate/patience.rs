//! Hangs and refusals, under the default waits. The clock is paused, so its times are exact.

use super::*;
use mcp_lockstep_core::finding::Status;
use std::sync::Mutex;
use std::time::Duration;
use tokio::time::Instant;

fn limit() -> Value {
    json!({"limit": {"type": "integer", "minimum": 1, "maximum": 100}})
}

fn hangs_above_50(arguments: &Value) -> Act {
    if arguments["limit"].as_i64() > Some(50) { Act::Ignore } else { text("none") }
}

fn after(seconds: u64, act: Act) -> Act {
    Act::After(Duration::from_secs(seconds), Box::new(act))
}

#[tokio::test(start_paused = true)]
async fn hangs_on_large_numbers_are_found_within_one_shared_long_wait() {
    let names = ["a", "b", "c"];
    let add = |tools: Toolbox, name: &&str| tools.tool(name, limit(), hangs_above_50);
    let began = Instant::now();
    let report = check(&names.iter().fold(Toolbox::default(), add).settings()).await;
    let mut hung: Vec<_> =
        failing(&report).iter().map(|it| (&*it.rule, it.concerns.concat())).collect();
    hung.sort();
    assert_eq!(hung, names.map(|name| ("jsonrpc.reply", format!("tool {name}"))));
    assert!((60..100).contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_slow_tool_is_no_hang_and_its_answer_is_judged() {
    let slow =
        |act: fn() -> Act| Toolbox::default().tool("report", json!({}), move |_| after(50, act()));
    let report = check(&slow(|| text("done")).settings()).await;
    assert_passes(&report);
    assert!(times_excused(&report, "slow-call") > 0);

    let report = check(&slow(|| Act::Result(json!({"content": 1}))).settings()).await;
    assert_eq!(only_failure(&report).rule, "shape.result");
}

#[tokio::test(start_paused = true)]
async fn a_hang_in_a_slow_tool_is_not_shrunk_into_mere_slowness() {
    let settings =
        Toolbox::default().tool("a", limit(), |it| after(20, hangs_above_50(it))).settings();
    let report = check(&settings).await;
    let sent = only_failure(&report).exchange.iter().rfind(|line| line.text.contains("tools/call"));
    let call: Value = serde_json::from_str(&sent.unwrap().text).unwrap();
    assert!(call["params"]["arguments"]["limit"].as_i64() > Some(50), "{call}");
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_takes_as_long_as_it_is_asked_to_is_not_verified() {
    let sleeps = |it: &Value| after(it["limit"].as_u64().unwrap_or(0), text("done"));
    let report = check(&Toolbox::default().tool("a", limit(), sleeps).settings()).await;
    assert_passes(&report);
    let reply = rule(&report, "jsonrpc.reply");
    assert_eq!(reply.status, Status::NotVerified);
    assert!(reply.reason.as_ref().unwrap().contains("--hang-timeout"));
}

#[tokio::test(start_paused = true)]
async fn progress_excuses_a_call_only_while_it_goes_on() {
    let mut asking = call(1, "a");
    asking["params"]["_meta"] = json!({"progressToken": 1});
    let tool =
        |act: fn() -> Act| Toolbox::default().tool("a", json!({}), move |_| act()).settings();
    let report = replay(&tool(|| Act::Toil), &session([asking.clone()])).await;
    assert_eq!((failing(&report).len(), times_excused(&report, "still-working")), (0, 1));
    let report = replay(&tool(|| Act::Ignore), &session([asking])).await;
    assert_eq!(only_failure(&report).rule, "jsonrpc.reply");
}

#[tokio::test(start_paused = true)]
async fn a_script_waits_for_its_slow_calls() {
    let settings = Toolbox::default().tool("a", json!({}), |_| after(30, text("done"))).settings();
    let expecting = (1..=3).map(|id| json!({"send": call(id, "a"), "expect": {"result": {}}}));
    assert_passes(&replay(&settings, &session(expecting)).await);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_runs_none_of_the_authors_code_keeps_its_short_wait() {
    let deaf = |request: &Value| (request["method"] == "ping").then_some(Act::Ignore);
    let began = Instant::now();
    let ping = request(1, "ping", json!({}));
    let report = replay(&Toolbox::default().filter(deaf).settings(), &session([ping])).await;
    assert_eq!(only_failure(&report).rule, "jsonrpc.reply");
    assert!(began.elapsed() < Duration::from_secs(30), "{:?}", began.elapsed());
}

/// Refuses a request that comes less than `gap` after the last one on its connection.
fn throttled(gap: Duration, code: i64) -> Settings {
    let last = Mutex::new(std::collections::HashMap::new());
    let filter = move |request: &Value| {
        let before = last.lock().unwrap().insert(tokio::task::id(), Instant::now());
        let is_hurried = before.is_some_and(|before| before.elapsed() < gap);
        let is_spared = request["method"] == "initialize" || request["id"].as_i64() < Some(4);
        (is_hurried && !is_spared).then_some(Act::Error(code))
    };
    let tools = Toolbox::default().tool("a", json!({}), |_| Act::Result(json!({"content": 1})));
    tools.filter(filter).settings()
}

#[tokio::test(start_paused = true)]
async fn a_server_that_limits_its_load_is_toured_again_more_slowly() {
    for code in [-32000, -32603] {
        let report = check(&throttled(Duration::from_millis(100), code)).await;
        assert_eq!((&*only_failure(&report).rule, &report.incomplete), ("shape.result", &None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_our_slowest_pace_exceeds_is_named() {
    let mut settings = throttled(Duration::from_millis(900), -32000);
    assert!(check(&settings).await.incomplete.unwrap().contains("--rate"));
    settings.rate = Some(1);
    assert_eq!(check(&settings).await.incomplete, None);
}

#[tokio::test(start_paused = true)]
async fn a_hang_that_does_not_come_again_is_still_reported() {
    let calls = Mutex::new(0..);
    let once = move |_: &Value| {
        if calls.lock().unwrap().next() == Some(0) { Act::Ignore } else { text("ok") }
    };
    let report = check(&Toolbox::default().tool("a", json!({}), once).settings()).await;
    assert_passes(&report);
    let hang = report.findings.iter().find(|it| it.rule == "jsonrpc.reply").unwrap();
    assert_eq!(hang.verdict.as_str(), "unconfirmed");
}
