//! One cause breaks one rule, however many later answers it spoils.

use crate::trace::*;
use mcp_lockstep_model::Event;
use mcp_lockstep_model::names::{META_CAPABILITIES, META_VERSION};
use serde_json::{Value, json};

/// The second `initialize` is step 2.
fn refused_again() -> Trace {
    Trace::opened(LATEST).send(initialize(1, LATEST)).get(error(1, -32600))
}

fn unknown_method(id: i64) -> Value {
    request(id, "lockstep/unknown", json!({}))
}

fn refusing(trace: Trace, requests: &[Value], code: i64) -> Trace {
    let refuse =
        |trace: Trace, it: &Value| trace.send(it.clone()).get(error(it["id"].clone(), code));
    requests.iter().fold(trace, refuse)
}

#[test]
fn a_session_that_a_refused_initialize_closes_is_one_finding_blamed_on_that_step() {
    let bad_cursor = request(3, "tools/list", json!({"cursor": "lockstep-never-issued"}));
    let requests = [unknown_method(2), bad_cursor, request(4, "tools/call", json!({})), list(5)];
    for code in [-32600, -32601, -32000] {
        let found = refusing(refused_again(), &requests, code).violations();
        let found: Vec<_> = found.iter().map(|it| (it.rule.id, it.step)).collect();
        assert_eq!(found, [("lifecycle.state-kept", Some(2))], "{code}");
    }
    let reset = refused_again().send(ping(2)).get(pong(2));
    let reopened = reset.send(initialize(3, LATEST)).get(agreed(3, LATEST));
    assert_eq!(reopened.clone().broken(), ["lifecycle.state-kept"]);
    let again = refusing(reopened, &[initialize(4, LATEST)], -32600);
    let again = again.send(initialize(5, LATEST)).get(agreed(5, LATEST));
    assert_eq!(again.broken(), ["lifecycle.state-kept"]);
}

#[test]
fn a_session_that_serves_again_answers_for_its_error_codes() {
    let served = refused_again().send(list(2)).get(listed(2));
    assert_eq!(refusing(served, &[unknown_method(3)], -32600).broken().len(), 1);
    let mut malformed = initialize(1, LATEST);
    malformed["params"] = json!({});
    let refused = Trace::opened(LATEST).send(malformed).get(error(1, -32602));
    let accepted = |trace: Trace| trace.send(initialize(3, LATEST)).get(agreed(3, LATEST)).broken();
    assert_eq!(accepted(refused.clone()), NONE);
    assert_eq!(accepted(refused.send(list(2)).get(listed(2))), ["lifecycle.init-once"]);
}

fn discover(id: i64) -> Value {
    request(id, "server/discover", json!({"_meta": {META_VERSION: MODERN, META_CAPABILITIES: {}}}))
}

fn discovered(id: i64) -> Value {
    let mut reply = modern_listed(id);
    reply["result"]["supportedVersions"] = json!([MODERN]);
    reply["result"]["capabilities"] = json!({"tools": {}});
    reply["result"]["ttlMs"] = json!(1000);
    reply
}

#[test]
fn a_process_that_a_notification_sends_to_the_older_era_is_one_finding() {
    let cancel = notification("notifications/cancelled", json!({"requestId": 9}));
    let probed = Trace::stdio().send(discover(1)).get(discovered(1));
    let notified = probed.clone().send(cancel);
    let bare_list =
        |trace: Trace, id, version| trace.send(modern_list(id, version)).get(listed(id));
    let lost = [
        (bare_list(bare_list(notified.clone(), 2, MODERN), 3, "1999-01-01"), "result.type"),
        (bare_list(notified.clone(), 2, "1999-01-01"), "result.type"),
        (
            bare_list(refusing(notified.clone(), &[discover(2)], -32601), 3, MODERN),
            "discover.implemented",
        ),
    ];
    for (trace, rule) in lost {
        let violations = trace.violations();
        let found: Vec<_> = violations.iter().map(|it| (it.rule.id, &*it.cause, it.step)).collect();
        assert_eq!(found, [(rule, "older era", Some(1))]);
    }
    assert_eq!(notified.clone().send(modern_list(2, MODERN)).get(modern_listed(2)).broken(), NONE);

    // Without the notification, or on a server that always answers so, it is not the cause.
    let mut always_bare = bare_list(notified, 2, MODERN);
    always_bare.facts.omits_result_type = true;
    for trace in [bare_list(probed, 2, MODERN), always_bare] {
        assert!(trace.clone().broken().contains(&"result.type"));
        assert!(trace.violations().iter().all(|it| it.cause != "older era"));
    }
}

#[test]
fn a_line_written_in_parts_that_is_dropped_or_refused_cites_the_transport() {
    let split = Trace::stdio().send(discover(1)).then(Event::Split { exchange: 0 });
    let nameless = || error(Value::Null, -32700);
    for trace in [split.clone().deadline(), split.clone().get(nameless()).get(nameless())] {
        let [found] = &trace.violations()[..] else { panic!("not one violation") };
        assert_eq!((found.rule.id, found.cause.as_str()), ("jsonrpc.reply", "no reply"));
        assert!(found.cited_rule().citation(found.revision).unwrap().url.contains("/transports/"));
    }
    assert_eq!(split.get(discovered(1)).broken(), NONE);
    let whole = Trace::stdio().send(discover(1)).deadline().violations();
    assert_eq!(whole[0].cited_rule().id, "jsonrpc.reply");
}
