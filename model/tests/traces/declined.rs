//! A refusal is judged by its code and its place in the conversation, whatever it says.

use crate::trace::*;
use mcp_lockstep_spec::{Level, Transport};
use serde_json::{Value, json};

const WORDINGS: [&str; 10] = [
    "Request throttled",
    "rate limit",
    "not permitted",
    "Access denied",
    "database unavailable",
    "needs a client that supports sampling",
    "missing capability",
    "Request cancelled: not found",
    "Zu viele Anfragen",
    "请求过多",
];

/// The rules that are broken if the trace's request `id` gets this code, which must not depend on
/// the error's message.
#[track_caller]
fn refused(trace: &Trace, id: i64, code: i64) -> Vec<&'static str> {
    let broken = WORDINGS.map(|message| {
        let mut refusal = error(id, code);
        refusal["error"]["message"] = json!(message);
        trace.clone().get(refusal).broken()
    });
    assert!(broken.iter().all(|it| *it == broken[0]), "{broken:?}");
    broken[0].clone()
}

fn after_work() -> Trace {
    Trace::opened_with_all().send(list(1)).get(listed(1))
}

fn after_modern_work() -> Trace {
    Trace::stdio().offering_all().send(modern_list(1, MODERN)).get(modern_listed(1))
}

#[test]
fn a_server_that_has_had_work_may_decline_with_a_code_of_its_own() {
    for trace in [
        after_work().send(ping(2)),
        after_work().send(list(2)),
        after_modern_work().send(modern_list(2, MODERN)),
        after_modern_work().send(modern(2, "server/discover", json!({}))),
    ] {
        assert_eq!(refused(&trace, 2, -32000), NONE);
        assert_eq!(trace.clone().get(error(2, 429)).excuses(), ["declined"]);
        assert_eq!(refused(&trace, 2, -32603), ["lifecycle.request-served"]);
    }
}

#[test]
fn only_an_error_that_faults_the_request_breaks_a_must() {
    let cases = [
        (Trace::stdio().send(initialize(1, LATEST)), "lifecycle.handshake-served"),
        (Trace::opened(LATEST).send(ping(1)), "ping.answered"),
        (Trace::stdio().send(modern_list(1, MODERN)), "modern.request-served"),
        (Trace::stdio().send(modern(1, "server/discover", json!({}))), "discover.implemented"),
    ];
    for (trace, rule) in cases {
        assert_eq!(refused(&trace, 1, -32600), [rule]);
        assert_eq!(refused(&trace, 1, -32000), ["lifecycle.request-served"]);
    }
}

#[test]
fn on_http_other_clients_may_have_used_up_the_quota() {
    let opening = Trace::on(Transport::Http).http("POST", &[], Some(initialize(1, LATEST)));
    let declined = opening.respond(200, &[], &error(1, -32000).to_string());
    assert_eq!(declined.clone().broken(), NONE);
    assert_eq!(declined.excuses(), ["declined"]);
}

#[test]
fn a_list_that_never_works_may_lack_its_backend() {
    let mut trace = Trace::stdio().send(modern_list(1, MODERN));
    trace.facts.offers.values_mut().for_each(|offer| offer.listed.clear());
    assert_eq!(refused(&trace, 1, -32603), NONE);
    assert_eq!(refused(&trace, 1, -32001), NONE);
    assert_eq!(refused(&trace, 1, -32600), ["modern.request-served"]);
}

#[test]
fn a_code_that_faultless_requests_get_too_says_nothing_of_a_flawed_one() {
    let flawed = |id| modern_list(id, "1999-01-01");
    let alone = after_modern_work().send(flawed(2)).get(error(2, -32000));
    assert_eq!(alone.clone().broken(), ["version.unsupported-error"]);
    let recovered = alone.send(modern_list(5, MODERN)).get(modern_listed(5));
    let throttled = recovered.send(modern_list(3, MODERN)).get(error(3, -32000));
    assert_eq!(throttled.clone().broken(), NONE);
    assert_eq!(refused(&throttled.send(flawed(4)), 4, -32000), NONE);
}

#[test]
fn a_server_may_insist_on_the_capabilities_that_it_was_seen_to_accept() {
    let opening = |capabilities: Value| {
        let mut request = initialize(1, LATEST);
        request["params"]["capabilities"] = capabilities;
        let mut trace = Trace::stdio().send(request);
        for offer in trace.facts.offers.values_mut() {
            offer.client_capabilities.insert("sampling".into(), json!({}));
        }
        refused(&trace, 1, -32602)
    };
    assert_eq!(opening(json!({})), NONE);
    assert_eq!(opening(json!({"sampling": {}, "roots": {}})), ["lifecycle.handshake-served"]);
}

#[test]
fn an_error_for_a_missing_resource_never_breaks_a_must() {
    let read = modern(1, "resources/read", json!({"uri": "file:///lockstep-missing"}));
    let trace = Trace::stdio().offering_all().send(read);
    assert_eq!(refused(&trace, 1, -32602), NONE);
    for code in [403, -32000, -32600, -32603] {
        assert_eq!(refused(&trace, 1, code), ["resources.not-found"]);
    }
    assert_eq!(trace.clone().get(error(1, -32603)).violations()[0].rule.level, Level::Should);
    let empty = modern_result(1, json!({"contents": []}));
    assert_eq!(trace.get(empty).broken(), ["resources.missing-error"]);
}

#[test]
fn only_a_code_says_that_a_listed_resource_is_missing() {
    let mut trace =
        Trace::opened_with_all().send(request(1, "resources/read", json!({"uri": "a:b"})));
    for offer in trace.facts.offers.values_mut() {
        offer.resources = vec![json!({"uri": "a:b", "name": "b"})].into();
    }
    assert_eq!(refused(&trace, 1, -32002), ["resources.listed-readable"]);
    assert_eq!(refused(&trace, 1, -32603), NONE);
}

#[test]
fn only_a_code_says_that_an_error_acknowledges_a_cancellation() {
    let cancel = notification("notifications/cancelled", json!({"requestId": 2}));
    let cancelled = |trace: Trace| trace.send(slow_call(2)).send(cancel.clone());
    let first = cancelled(Trace::opened(LATEST));
    assert_eq!(refused(&first, 2, -32800), ["cancel.no-reply"]);
    assert_eq!(refused(&first, 2, 0), ["cancel.no-reply"]);
    assert_eq!(refused(&first, 2, -32603), NONE);
    let fails_anyway = Trace::opened(LATEST).send(slow_call(1)).get(error(1, 0));
    assert_eq!(refused(&cancelled(fails_anyway), 2, 0), NONE);
}

#[test]
fn the_code_for_an_unknown_method_is_a_must_only_on_modern_http() {
    let rule_broken = |trace: Trace| {
        let violations = trace.violations();
        assert_eq!(violations.len(), 1, "{violations:?}");
        (violations[0].rule.id, violations[0].rule.level, violations[0].family())
    };
    let id = "jsonrpc.method-not-found";
    let unknown = modern(1, "lockstep/unknown", json!({}));
    let legacy = Trace::opened(LATEST).send(request(1, "lockstep/unknown", json!({})));
    for trace in [legacy, Trace::stdio().send(unknown.clone())] {
        assert_eq!(rule_broken(trace.get(error(1, -32602))), (id, Level::Should, id));
    }
    let headers = [("mcp-protocol-version", MODERN), ("mcp-method", "lockstep/unknown")];
    let posted = Trace::on(Transport::Http).http("POST", &headers, Some(unknown));
    let answered = posted.respond(400, &[], &error(1, -32602).to_string());
    assert_eq!(rule_broken(answered), ("http.method-not-found", Level::Must, id));
}

#[test]
fn the_result_of_ping_is_empty() {
    let answered = |members| Trace::opened(LATEST).send(ping(1)).get(result(1, members)).broken();
    assert_eq!(answered(json!({"status": "pong"})), ["ping.answered"]);
    assert_eq!(answered(json!({"_meta": {"a": 1}})), NONE);
    assert_eq!(answered(json!({"resultType": "complete"})), NONE);
}
