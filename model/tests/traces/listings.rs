//! What complete listings show: unknown names and cursors, and lists that depend on other requests.

use crate::trace::*;
use mcp_lockstep_model::names::META_CAPABILITIES;
use serde_json::{Value, json};

fn tools(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect()
}

fn call(id: i64, name: &str) -> Value {
    request(id, "tools/call", json!({"name": name}))
}

fn done(id: i64) -> Value {
    result(id, json!({"content": []}))
}

#[test]
fn a_name_is_unknown_when_a_complete_listing_lacks_it() {
    let called = Trace::opened(LATEST).send(call(1, "gibtsnicht")).get(done(1));
    assert_eq!(called.clone().broken(), ["tools.unknown"]);
    let get = request(1, "prompts/get", json!({"name": "gibtsnicht"}));
    let got = Trace::opened_with_all().send(get).get(error(1, -32603));
    assert_eq!(got.clone().broken(), ["prompts.invalid"]);
    for mut unlisted in [called, got] {
        unlisted.facts.offers.values_mut().for_each(|offer| offer.listed.clear());
        assert_eq!(unlisted.clone().broken(), NONE);
        assert_eq!(unlisted.excuses(), ["no-current-listing"]);
    }
}

#[test]
fn a_name_may_have_been_added_since_the_listing() {
    let listed =
        Trace::opened(LATEST).send(list(1)).get(result(1, json!({"tools": tools(&["a"])})));
    let announced = listed.clone().get(notification("notifications/tools/list_changed", json!({})));
    let written = listed.clone().send(call(2, "a")).get(done(2));
    let calling_b = |trace: Trace| trace.send(call(3, "b")).get(done(3)).broken();
    assert_eq!(calling_b(listed), ["tools.unknown"]);
    assert_eq!(calling_b(announced), NONE);
    assert_eq!(calling_b(written), NONE);
}

#[test]
fn a_cursor_is_unknown_when_it_was_never_issued() {
    let page = |cursor: &str, names: &[&str]| {
        let asked = request(1, "tools/list", json!({"cursor": cursor}));
        let mut trace =
            Trace::opened(LATEST).send(asked).get(result(1, json!({"tools": tools(names)})));
        for offer in trace.facts.offers.values_mut() {
            offer.tools = tools(&["a", "b"]).as_array().unwrap().clone().into();
        }
        trace.broken()
    };
    assert_eq!(page("zzz", &["a"]), ["pagination.invalid-cursor"]);
    assert_eq!(page("from-an-earlier-session", &["b"]), NONE);
    assert_eq!(page("0", &["a"]), NONE);
}

fn listing(trace: Trace, id: i64, names: &[&str]) -> Trace {
    trace.send(modern_list(id, MODERN)).get(modern_result(id, json!({"tools": tools(names)})))
}

fn working(trace: Trace, id: i64) -> Trace {
    let call = modern(id, "tools/call", json!({"name": "a"}));
    trace.send(call).get(modern_result(id, json!({"content": []})))
}

#[test]
fn a_modern_list_does_not_change_with_other_requests() {
    let worked = working(listing(Trace::stdio(), 1, &["a"]), 2);
    assert_eq!(listing(worked.clone(), 3, &["a", "b"]).broken(), ["modern.list-stable"]);
    assert_eq!(listing(worked.clone(), 3, &[]).broken(), ["modern.list-stable"]);
    let same = listing(worked.clone(), 3, &["a"]).judgement();
    assert_eq!((same.violations.len(), same.held["modern.list-stable"]), (0, 1));

    let first_page = modern_result(3, json!({"tools": [], "nextCursor": "next"}));
    let paging = worked.send(modern_list(3, MODERN)).get(first_page);
    let last_page = |names| {
        let asked = paging.clone().send(modern(4, "tools/list", json!({"cursor": "next"})));
        asked.get(modern_result(4, json!({"tools": tools(names)}))).broken()
    };
    assert_eq!(last_page(&["a"]), NONE);
    assert_eq!(last_page(&["a", "b"]), ["modern.list-stable"]);
}

#[test]
fn a_modern_list_may_change_with_time_or_with_what_the_request_declares() {
    let first = listing(Trace::stdio(), 1, &["a"]);
    assert_eq!(listing(first.clone(), 2, &["a", "b"]).broken(), NONE);
    let grown = listing(working(first.clone(), 2), 3, &["a", "b"]);
    let keeps_growing = listing(grown, 4, &["a", "b", "c"]);
    assert_eq!(keeps_growing.clone().broken(), NONE);
    assert_eq!(keeps_growing.excuses(), ["list-changes-by-itself"]);

    let mut abler = modern_list(3, MODERN);
    abler["params"]["_meta"][META_CAPABILITIES] = json!({"sampling": {}});
    let more = modern_result(3, json!({"tools": tools(&["a", "b"])}));
    assert_eq!(working(first, 2).send(abler).get(more).broken(), NONE);
}

#[test]
fn a_tool_that_writes_may_create_a_resource() {
    let created = |is_read_only: bool| {
        let listing = |trace: Trace, id, resources: Value| {
            let asked = trace.send(modern(id, "resources/list", json!({})));
            asked.get(modern_result(id, json!({"resources": resources})))
        };
        let worked = working(listing(Trace::stdio().offering_all(), 1, json!([])), 2);
        let mut trace = listing(worked, 3, json!([{"uri": "note:1", "name": "1"}]));
        let mut tool = tools(&["a"])[0].take();
        tool["annotations"] = json!({"readOnlyHint": is_read_only});
        trace.facts.offers.values_mut().for_each(|offer| offer.tools = vec![tool.clone()].into());
        trace.broken()
    };
    assert_eq!(created(false), NONE);
    assert_eq!(created(true), ["modern.list-stable"]);
}

#[test]
fn after_a_handshake_a_request_may_change_a_list() {
    let listed = |trace: Trace, id, names| {
        trace.send(list(id)).get(result(id, json!({"tools": tools(names)})))
    };
    let worked = listed(Trace::opened(LATEST), 1, &["a"]).send(call(2, "a")).get(done(2));
    assert_eq!(listed(worked, 3, &["a", "b"]).broken(), NONE);
}
