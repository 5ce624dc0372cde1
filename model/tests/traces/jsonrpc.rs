use crate::trace::*;
use mcp_lockstep_model::Event;
use serde_json::{Value, json};

#[test]
fn replies_may_come_in_any_order() {
    assert_eq!(
        Trace::opened(LATEST).send(ping(1)).send(ping("1")).get(pong("1")).get(pong(1)).broken(),
        NONE
    );
}

#[test]
fn a_damaged_id_is_one_finding_and_not_a_hang_too() {
    assert_eq!(
        Trace::opened(LATEST).send(ping("7")).get(pong(7)).deadline().broken(),
        ["jsonrpc.reply-id"]
    );
    let huge = 9_007_199_254_740_993_i64;
    assert_eq!(
        Trace::opened(LATEST).send(ping(huge)).get(pong(huge - 1)).broken(),
        ["jsonrpc.reply-id"]
    );
}

#[test]
fn replies_swapped_between_twin_ids_are_one_finding() {
    let twins = Trace::opened(LATEST).send(list(1)).send(ping("1"));
    assert_eq!(twins.get(pong(1)).get(listed(1)).broken(), ["jsonrpc.reply-id"]);
}

#[test]
fn a_request_gets_one_reply() {
    assert_eq!(
        Trace::opened(LATEST).send(ping(1)).get(pong(1)).get(pong(1)).broken(),
        ["jsonrpc.single-reply"]
    );
}

#[test]
fn an_id_in_flight_twice_may_get_one_reply_or_two() {
    let twice = Trace::opened(LATEST).send(ping(1)).send(list(1)).get(listed(1));
    assert_eq!(twice.clone().deadline().broken(), NONE);
    assert_eq!(twice.get(pong(1)).broken(), NONE);
}

#[test]
fn what_becomes_of_the_open_request_tells_whom_a_stray_error_was_for() {
    let stray = Trace::opened(LATEST).send(ping(1)).get(error(Value::Null, -32600));
    assert_eq!(stray.clone().get(pong(1)).broken(), ["jsonrpc.notification-silence"]);
    assert_eq!(stray.deadline().broken(), ["jsonrpc.reply-id"]);
}

#[test]
fn unreadable_input_may_get_silence_or_an_error_but_must_not_stop_the_server() {
    let garbage = Trace::opened(LATEST).send_raw(b"{oops").send(ping(1));
    assert_eq!(garbage.clone().get(pong(1)).broken(), NONE);
    assert_eq!(garbage.clone().get(error(Value::Null, -32700)).get(pong(1)).broken(), NONE);
    assert_eq!(garbage.deadline().broken(), ["server.keeps-serving"]);
}

#[test]
fn a_late_reply_withdraws_the_hang() {
    let late = Trace::opened(LATEST).send(ping(1)).deadline();
    assert_eq!(late.clone().broken(), ["jsonrpc.reply"]);
    assert_eq!(late.clone().get(pong(1)).broken(), NONE);
    let flushed_at_exit = late.then(Event::InputClosed).get(pong(1));
    assert_eq!(flushed_at_exit.broken(), ["jsonrpc.reply"]);
}

#[test]
fn a_call_with_a_large_number_is_owed_a_reply_and_blamed_for_later_silence() {
    let call = request(1, "tools/call", json!({"name": "wait", "arguments": {"seconds": 3600}}));
    let judgement =
        Trace::opened(LATEST).send(call).deadline().send(ping(2)).deadline().judgement();
    let summaries: Vec<_> = judgement.violations.iter().map(|it| &it.summary).collect();
    assert_eq!(summaries, ["tools/call wait got no reply"]);
    assert_eq!(Vec::from_iter(judgement.excuses.keys().map(|it| it.key)), ["behind-a-hang"]);
}

#[test]
fn requests_may_be_dropped_when_stdin_closes() {
    assert_eq!(
        Trace::opened(LATEST).send(ping(1)).then(Event::InputClosed).exit("exit code 1").broken(),
        NONE
    );
}

#[test]
fn a_result_may_cross_a_cancellation() {
    let cancel = notification("notifications/cancelled", json!({"requestId": 1}));
    let cancelled = Trace::opened(LATEST).send(list(1)).send(cancel);
    assert_eq!(cancelled.clone().get(listed(1)).broken(), NONE);
    assert_eq!(cancelled.get(error(1, -32800)).broken(), ["cancel.no-reply"]);
}

#[test]
fn batches_are_owed_in_2025_03_26_alone() {
    let batch = |version| Trace::opened(version).send(json!([ping(1)]));
    assert_eq!(batch("2025-03-26").get(json!([pong(1)])).broken(), NONE);
    assert_eq!(batch("2025-03-26").deadline().broken(), ["jsonrpc.batch"]);
    assert_eq!(batch("2025-03-26").get(error(Value::Null, -32600)).broken(), ["jsonrpc.batch"]);
    assert_eq!(batch("2025-03-26").get(json!([error(1, -32600)])).broken(), ["jsonrpc.batch"]);
    assert_eq!(batch(LATEST).deadline().broken(), NONE);
    assert_eq!(batch(LATEST).get(error(Value::Null, -32600)).broken(), NONE);
}

#[test]
fn a_member_that_is_refused_under_its_own_id_has_been_served() {
    let call = request(2, "tools/call", json!({"name": "echo", "arguments": {}}));
    let batch = Trace::opened("2025-03-26").send(json!([ping(1), call]));
    assert_eq!(batch.get(json!([pong(1), error(2, -32600)])).broken(), NONE);
}

#[test]
fn a_bounced_batch_of_notifications_is_the_same_fault() {
    let batch = json!([notification("notifications/roots/list_changed", json!({}))]);
    let bounced = Trace::opened("2025-03-26").send(batch).get(error(Value::Null, -32600));
    assert_eq!(bounced.broken(), ["jsonrpc.batch"]);
}

#[test]
fn only_a_method_that_cannot_exist_is_owed_method_not_found() {
    let refused = |method| {
        Trace::opened(LATEST).send(request(1, method, json!({}))).get(error(1, -32602)).broken()
    };
    assert_eq!(refused("no/such/method"), ["jsonrpc.method-not-found"]);
    assert_eq!(refused("acme/reindex"), NONE);
}

#[test]
fn stdout_holds_messages_alone() {
    for stray in [&b"listening"[..], b"", br#"{"level":"info"}"#, b"42"] {
        assert_eq!(Trace::opened(LATEST).get_raw(stray).broken(), ["stdio.only-messages"]);
    }
}

#[test]
fn a_banner_explains_more_output_of_its_kind_but_not_a_tools_own_print() {
    let is_explained = |printed: &[u8]| {
        let mut started = Trace::opened(LATEST).get_raw(b"12:00:01 INFO listening");
        for offer in started.facts.offers.values_mut() {
            offer.tools = vec![json!({"name": "sleep"})].into();
        }
        let violations = started.send(slow_call(1)).get_raw(printed).violations();
        let [banner, print] = &violations[..] else { panic!("{violations:?}") };
        banner.explains(print)
    };
    assert!(is_explained(b"12:00:02 INFO got a request"));
    assert!(!is_explained(b"dividing 1 by 2"));
}

#[test]
fn an_unasked_response_may_be_refused_under_its_own_id() {
    let sent = Trace::opened(LATEST).send(unasked_response()).send(ping(1));
    let refused = sent.get(error("never-issued", -32600)).get(pong(1));
    assert_eq!(refused.broken(), NONE);
}

#[test]
fn a_batch_may_wait_for_its_slowest_member() {
    let waiting = Trace::opened("2025-03-26")
        .send(json!([ping(1), slow_call(2)]))
        .send(ping(3))
        .get(pong(3))
        .then(Event::Deadline { exchange: 2 });
    assert_eq!(waiting.broken(), NONE);
}
