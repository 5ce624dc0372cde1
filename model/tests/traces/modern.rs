use crate::trace::*;
use mcp_lockstep_model::names::{META_SUBSCRIPTION, META_VERSION};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

fn after_a_good_request() -> Trace {
    Trace::stdio().send(modern_list(1, MODERN)).get(modern_listed(1))
}

fn unsupported(id: i64) -> Value {
    let mut refusal = error(id, -32022);
    refusal["error"]["data"] = json!({"requested": "1999-01-01", "supported": [MODERN]});
    refusal
}

#[test]
fn nothing_is_remembered_from_one_request_to_the_next() {
    let unknown = after_a_good_request().send(modern_list(2, "1999-01-01"));
    assert_eq!(unknown.clone().get(unsupported(2)).broken(), NONE);
    assert_eq!(unknown.get(modern_listed(2)).broken(), ["version.unsupported-error"]);

    let partial = after_a_good_request().send(request(
        2,
        "tools/list",
        json!({"_meta": {META_VERSION: MODERN}}),
    ));
    assert_eq!(partial.clone().get(error(2, -32602)).broken(), NONE);
    assert_eq!(partial.get(modern_listed(2)).broken(), ["meta.required"]);
}

#[test]
fn a_server_of_both_eras_may_take_a_bare_request_for_an_early_one() {
    let bare = after_a_good_request().send(list(2));
    assert_eq!(bare.clone().get(error(2, 0)).broken(), NONE);
    assert_eq!(bare.clone().get(listed(2)).broken(), ["lifecycle.pre-handshake-refusal"]);
    assert_eq!(bare.get(modern_listed(2)).broken(), ["meta.required"]);
}

#[test]
fn one_process_need_not_serve_both_eras() {
    assert_eq!(
        after_a_good_request().send(initialize(2, LATEST)).get(error(2, -32600)).broken(),
        NONE
    );
    assert_eq!(
        Trace::opened(LATEST).send(modern_list(1, MODERN)).get(error(1, -32600)).broken(),
        NONE
    );
    let reopened = after_a_good_request().send(initialize(2, LATEST)).get(agreed(2, LATEST));
    assert_eq!(reopened.send(ping(3)).get(error(3, -32602)).broken(), NONE);
    let locked_by_ping = Trace::stdio().send(ping(1)).get(pong(1)).send(modern_list(2, MODERN));
    assert_eq!(locked_by_ping.get(error(2, -32600)).broken(), NONE);
}

#[test]
fn a_handshake_server_may_ignore_a_modern_request() {
    let mut ignored = Trace::stdio().send(modern_list(1, MODERN)).deadline();
    assert_eq!(ignored.clone().broken(), ["jsonrpc.reply"]);
    ignored.facts.offers.remove(&Revision::MODERN);
    assert_eq!(ignored.broken(), NONE);
}

#[test]
fn a_missing_member_with_its_own_rule_is_no_shape_finding_too() {
    for (member, rule) in
        [("resultType", "result.type"), ("ttlMs", "cache.hints"), ("tools", "shape.result")]
    {
        let mut reply = modern_listed(1);
        reply["result"].as_object_mut().unwrap().remove(member);
        assert_eq!(Trace::stdio().send(modern_list(1, MODERN)).get(reply).broken(), [rule]);
    }
}

#[test]
fn after_a_handshake_a_change_need_not_belong_to_a_subscription() {
    let filter = json!({"toolsListChanged": true});
    let acknowledged = json!({"_meta": {META_SUBSCRIPTION: 2}, "notifications": filter});
    let listening = after_a_good_request()
        .send(modern(2, "subscriptions/listen", json!({"notifications": filter})))
        .get(notification("notifications/subscriptions/acknowledged", acknowledged));
    let changed = notification("notifications/tools/list_changed", json!({}));
    assert_eq!(listening.clone().get(changed.clone()).broken(), ["subscriptions.id"]);
    let in_both_eras =
        listening.send(initialize(3, LATEST)).get(agreed(3, LATEST)).send(initialized());
    assert_eq!(in_both_eras.get(changed).broken(), NONE);
}
