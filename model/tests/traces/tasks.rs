//! What a server may do with its tasks, beside what it may not. The specimen's faults cover each rule.

use crate::trace::*;
use mcp_lockstep_model::names::{META_CAPABILITIES, META_SUBSCRIPTION};
use mcp_lockstep_model::tasks::{EXTENSION, RELATED};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

const ID: &str = "0f8fad5bd9cb469fa16570867728950e";
const TIME: &str = "2025-11-25T10:30:00Z";
const HOUR_MS: u64 = 3_600_000;

fn task(status: &str, ttl: u64) -> Value {
    json!({"taskId": ID, "status": status, "statusMessage": "x", "createdAt": TIME, "lastUpdatedAt": TIME, "ttl": ttl})
}

fn about(id: i64, method: &str) -> Value {
    request(id, method, json!({"taskId": ID}))
}

/// In 2025-11-25. The next request id is 2.
fn created(ttl: u64) -> Trace {
    let mut answer = agreed(0, LATEST);
    answer["result"]["capabilities"]["tasks"] =
        json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
    let mut trace = Trace::stdio();
    trace.facts.offers.get_mut(&Revision::V2025_11_25).unwrap().tools = vec![
        json!({"name": "sleep", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "optional"}}),
    ].into();
    let mut call = slow_call(1);
    call["params"]["task"] = json!({});
    let opened = trace.send(initialize(0, LATEST)).get(answer).send(initialized());
    opened.send(call).get(result(1, json!({"task": task("working", ttl)})))
}

fn polled(trace: Trace, id: i64, status: &str) -> Trace {
    trace.send(about(id, "tasks/get")).get(result(id, task(status, HOUR_MS)))
}

#[test]
fn a_status_may_be_stale_only_if_it_was_asked_for_before_the_end() {
    let ended = notification("notifications/tasks/status", task("completed", HOUR_MS));
    let crossed = created(HOUR_MS).send(about(2, "tasks/get")).get(ended);
    let stale = crossed.get(result(2, task("working", HOUR_MS)));
    assert_eq!(stale.clone().broken(), NONE);
    assert_eq!(polled(stale, 3, "working").broken(), ["tasks.status-final"]);
}

#[test]
fn a_task_may_be_gone_only_if_it_was_short_lived_or_cancelled() {
    let gone = |trace: Trace| trace.send(about(3, "tasks/get")).get(error(3, -32602));
    assert_eq!(gone(created(HOUR_MS)).broken(), ["tasks.retained"]);
    assert_eq!(gone(created(1000)).broken(), NONE);
    let cancelled =
        created(HOUR_MS).send(about(2, "tasks/cancel")).get(result(2, task("cancelled", HOUR_MS)));
    assert_eq!(gone(cancelled).broken(), NONE);
}

#[test]
fn a_refused_cancellation_is_wrong_only_if_the_task_goes_on() {
    let refused = created(HOUR_MS).send(about(2, "tasks/cancel")).get(error(2, -32602));
    assert_eq!(polled(refused.clone(), 3, "completed").broken(), NONE);
    assert_eq!(polled(refused, 3, "working").broken(), ["tasks.cancel"]);
}

#[test]
fn a_server_may_limit_the_rate_of_polls() {
    let limited = created(HOUR_MS).send(about(2, "tasks/get")).get(error(2, -31429));
    assert_eq!(limited.broken(), NONE);
}

#[test]
fn a_result_is_owed_only_once_the_task_has_ended() {
    let silent =
        |status| polled(created(HOUR_MS), 2, status).send(about(3, "tasks/result")).deadline();
    assert_eq!(silent("working").broken(), NONE);
    assert_eq!(silent("working").excuses(), ["task-still-running"]);
    assert_eq!(silent("completed").broken(), ["jsonrpc.reply"]);
}

#[test]
fn a_tasks_result_is_judged_and_counted_as_its_calls() {
    let fetched = |mut outcome: Value| {
        outcome["_meta"] = json!({RELATED: {"taskId": ID}});
        let once = created(HOUR_MS).send(about(2, "tasks/result")).get(result(2, outcome.clone()));
        once.send(about(3, "tasks/result")).get(result(3, outcome))
    };
    let used = |trace: Trace| {
        let judgement = trace.judgement();
        (judgement.tools["sleep"].calls, judgement.tools["sleep"].succeeded)
    };
    assert_eq!(used(created(HOUR_MS)), (1, 0));
    assert_eq!(used(fetched(json!({"content": []}))), (1, 1));
    assert_eq!(used(fetched(json!({"content": [], "isError": true}))), (1, 0));
    assert!(fetched(json!({"content": 7})).broken().contains(&"shape.result"));
}

fn with_extension(id: i64, method: &str, params: Value) -> Value {
    let mut request = modern(id, method, params);
    request["params"]["_meta"][META_CAPABILITIES] = json!({"extensions": {EXTENSION: {}}});
    request
}

fn detailed(status: &str, ttl: u64) -> Value {
    let mut task = json!({"taskId": ID, "status": status, "statusMessage": "x", "createdAt": TIME, "lastUpdatedAt": TIME, "ttlMs": ttl});
    match status {
        "completed" => task["result"] = json!({"content": []}),
        "failed" => task["error"] = json!({"code": -32603, "message": "x"}),
        _ => {}
    }
    task
}

/// The next request id is 2.
fn created_in_extension(ttl: u64) -> Trace {
    let mut trace = Trace::stdio();
    let offer = trace.facts.offers.get_mut(&Revision::MODERN).unwrap();
    offer.capabilities["extensions"] = json!({EXTENSION: {}});
    offer.tools = vec![json!({"name": "sleep", "inputSchema": {"type": "object"}})].into();
    let mut handle = modern_result(1, detailed("working", ttl));
    handle["result"]["resultType"] = json!("task");
    trace.send(with_extension(1, "tools/call", json!({"name": "sleep"}))).get(handle)
}

fn polled_in_extension(trace: Trace, id: i64, report: Value) -> Trace {
    trace
        .send(with_extension(id, "tasks/get", json!({"taskId": ID})))
        .get(modern_result(id, report))
}

#[test]
fn in_the_extension_a_cancelled_task_may_go_on_and_complete() {
    let cancel = with_extension(2, "tasks/cancel", json!({"taskId": ID}));
    let asked = created_in_extension(HOUR_MS).send(cancel).get(modern_result(2, json!({})));
    let working = polled_in_extension(asked, 3, detailed("working", HOUR_MS));
    assert_eq!(polled_in_extension(working, 4, detailed("completed", HOUR_MS)).broken(), NONE);
}

#[test]
fn in_the_extension_an_ended_task_may_fail_only_by_expiry() {
    let failed_later = |ttl| {
        let ended = polled_in_extension(created_in_extension(ttl), 2, detailed("completed", ttl));
        polled_in_extension(ended, 3, detailed("failed", ttl)).broken()
    };
    assert_eq!(failed_later(1000), NONE);
    assert_eq!(failed_later(HOUR_MS), ["tasks.status-kept"]);
}

#[test]
fn a_subscription_may_report_a_task() {
    let filter = json!({"notifications": {"taskIds": [ID]}});
    let on_stream = |method, mut params: Value| {
        params["_meta"] = json!({META_SUBSCRIPTION: 2});
        notification(method, params)
    };
    let listening = created_in_extension(HOUR_MS)
        .send(with_extension(2, "subscriptions/listen", filter.clone()))
        .get(on_stream("notifications/subscriptions/acknowledged", filter));
    let mut report = detailed("completed", HOUR_MS);
    assert_eq!(
        listening.clone().get(on_stream("notifications/tasks", report.clone())).broken(),
        NONE
    );
    report.as_object_mut().unwrap().remove("result");
    assert_eq!(listening.get(on_stream("notifications/tasks", report)).broken(), ["tasks.shape"]);
}
