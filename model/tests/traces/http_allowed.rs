//! What HTTP lets a server do, beside the nearest thing that it does not.

use crate::http::{IN_SESSION, session};
use crate::trace::*;
use mcp_lockstep_model::names::{META_CAPABILITIES, META_VERSION};
use mcp_lockstep_model::{Event, Headers, Message, SseFields};
use mcp_lockstep_spec::Transport;
use serde_json::{Value, json};
use std::sync::Arc;

fn excuses(trace: Trace) -> Vec<&'static str> {
    trace.judgement().excuses.keys().map(|excuse| excuse.key).collect()
}

fn pinged(trace: Trace, id: i64, status: u16) -> Trace {
    let body = if status == 200 { pong(id).to_string() } else { String::new() };
    trace.http("POST", &IN_SESSION, Some(ping(id))).respond(status, &[], &body)
}

fn listing() -> Trace {
    session().http("POST", &IN_SESSION, Some(list(1)))
}

#[test]
fn a_session_whose_delete_got_202_may_end_later_but_then_stays_ended() {
    let deleted = |status| session().http("DELETE", &IN_SESSION, None).respond(status, &[], "");
    let lingering = pinged(deleted(202), 1, 200);
    assert_eq!(lingering.clone().broken(), NONE);
    assert!(lingering.clone().judgement().unverified.contains_key("http.session-ended"));
    let ended = pinged(lingering, 2, 404);
    assert_eq!(ended.clone().broken(), NONE);
    assert_eq!(pinged(ended, 3, 200).broken(), ["http.session-ended"]);
    assert_eq!(pinged(deleted(202), 1, 400).broken(), ["http.session-ended"]);
    assert_eq!(pinged(deleted(200), 1, 200).broken(), ["http.session-ended"]);
}

#[test]
fn a_stream_left_open_in_an_ended_session_is_judged_like_one_that_closed() {
    for silent in [listing().stream(&[]).deadline(), listing().deadline()] {
        assert_eq!(pinged(silent.clone(), 2, 404).broken(), ["http.session-dropped"]);
        assert_eq!(pinged(silent.clone(), 2, 200).broken(), ["jsonrpc.reply"]);
        // A server with no route for DELETE answers 404 in any session.
        let deleted = silent.http("DELETE", &IN_SESSION, None).respond(404, &[], "");
        assert_eq!(deleted.broken(), ["jsonrpc.reply"]);
    }
}

#[test]
fn a_connection_that_breaks_off_as_its_session_vanishes_is_never_excused() {
    let primed = || listing().stream(&[notification("notifications/vendor", json!({}))]);
    let garbage = session().http("POST", &IN_SESSION, Some(json!("garbage")));
    assert_eq!(
        pinged(listing().stream(&[]).break_off(), 2, 404).broken(),
        ["server.keeps-serving"]
    );
    assert_eq!(pinged(primed().break_off(), 2, 404).broken(), ["server.keeps-serving"]);
    assert_eq!(pinged(garbage.clone().break_off(), 2, 404).broken(), ["server.keeps-serving"]);

    assert_eq!(pinged(garbage.break_off(), 2, 200).broken(), NONE);
    for end in [Trace::end_stream, Trace::break_off] {
        let resumable = pinged(end(primed()), 2, 200);
        assert_eq!(resumable.clone().broken(), NONE);
        assert_eq!(excuses(resumable), ["closed-for-resumption"]);
    }
}

#[test]
fn the_id_in_the_body_of_an_error_status_is_judged() {
    let refused = |sent: Value, answered: Value, status| {
        let posted = session().http("POST", &IN_SESSION, Some(slow_call_with_id(sent)));
        let found = posted.respond(status, &[], &error(answered, -32600).to_string()).violations();
        let about_ids = found.into_iter().filter(|it| it.rule.id == "jsonrpc.reply-id");
        about_ids.map(|it| it.cause).collect::<Vec<_>>()
    };
    let huge = 9_007_199_254_740_993_i64;
    assert_eq!(refused(json!(huge), json!(huge - 1), 400), ["rounded"]);
    assert_eq!(refused(json!("7"), json!(7), 500), ["type changed"]);
    assert_eq!(refused(json!(7), json!(8), 400), ["other id"]);
    assert_eq!(refused(json!(huge), json!(huge), 400), NONE);
    assert_eq!(refused(json!(huge), Value::Null, 400), NONE);
    // These come before the body is read.
    for status in [404, 429] {
        assert_eq!(refused(json!(7), json!("server-error"), status), NONE);
    }
}

fn slow_call_with_id(id: Value) -> Value {
    request(id, "tools/call", json!({"name": "sleep"}))
}

#[test]
fn an_empty_name_may_be_refused_as_missing_and_padding_is_no_mismatch() {
    let refused = |name: &str, header: &str| {
        let meta = json!({META_VERSION: MODERN, META_CAPABILITIES: {}});
        let get = request(1, "prompts/get", json!({"name": name, "_meta": meta}));
        let headers =
            [("mcp-protocol-version", MODERN), ("mcp-method", "prompts/get"), ("mcp-name", header)];
        let mut trace = Trace::on(Transport::Http).http("POST", &headers, Some(get));
        trace.facts.offers.values_mut().for_each(|it| it.capabilities = json!({"prompts": {}}));
        trace.respond(400, &[], &error(1, -32020).to_string()).broken()
    };
    assert_eq!(refused("", ""), NONE);
    assert_eq!(refused("a", "a"), ["http.header-mismatch"]);
    assert_eq!(refused("a", " a\t"), ["http.header-mismatch"]);
}

#[test]
fn only_a_local_server_has_to_refuse_a_foreign_origin() {
    let served = |remote| {
        let mut trace = Trace::on(Transport::Http)
            .http("POST", &[("origin", "http://other.invalid")], Some(initialize(0, LATEST)))
            .respond(200, &[], &agreed(0, LATEST).to_string());
        trace.facts.remote = remote;
        let found = trace.violations();
        found.iter().map(|it| (it.rule.id, it.rule.level.as_str())).collect::<Vec<_>>()
    };
    assert_eq!(served(false), [("http.origin", "must")]);
    assert_eq!(served(true), [("http.origin-remote", "advice")]);
}

#[test]
fn a_get_that_gets_404_is_wrong_only_in_a_session_that_lives_on() {
    let unrouted = session().http("GET", &IN_SESSION, None).respond(404, &[], "");
    assert_eq!(pinged(unrouted.clone(), 1, 404).broken(), NONE);
    assert_eq!(pinged(unrouted, 1, 200).broken(), ["http.get-stream"]);
}

/// An HTTP+SSE stream with these events, each a name and its data.
fn old_stream(events: &[(&str, &str)]) -> Trace {
    let headers = Headers(vec![("content-type".into(), "text/event-stream".into())]);
    let opened = Trace::on(Transport::Sse).http("GET", &[], None);
    let opened = opened.then(Event::Head { exchange: 0, status: 200, headers });
    events.iter().fold(opened, |trace, (name, data)| {
        trace.then(Event::Received {
            exchange: Some(0),
            message: Arc::new(Message::parse(data.as_bytes().to_vec())),
            sse: Some(SseFields { id: None, event: Some(name.to_string()), retry: None }),
        })
    })
}

#[test]
fn other_events_may_come_before_the_endpoint_but_not_in_its_place() {
    let request = ping(1).to_string();
    for early in [("ping", "now"), ("", ""), ("message", request.as_str())] {
        let named = old_stream(&[early, ("endpoint", "/messages")]);
        assert_eq!(named.clone().broken(), NONE);
        assert!(excuses(named).contains(&"event-before-endpoint"));
        assert_eq!(old_stream(&[early]).deadline().broken(), ["http.sse-endpoint"]);
        assert_eq!(old_stream(&[early]).end_stream().broken(), ["http.sse-endpoint"]);
    }
    assert_eq!(old_stream(&[("endpoint", "http://[")]).broken(), ["http.sse-endpoint"]);
}
