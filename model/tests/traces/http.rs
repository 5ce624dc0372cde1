use crate::trace::*;
use mcp_lockstep_model::Event;
use mcp_lockstep_spec::Transport;
use serde_json::{Value, json};

pub const SESSION: (&str, &str) = ("mcp-session-id", "s1");
pub const IN_SESSION: [(&str, &str); 2] = [SESSION, ("mcp-protocol-version", LATEST)];

pub fn session() -> Trace {
    Trace::on(Transport::Http)
        .http("POST", &[], Some(initialize(0, LATEST)))
        .respond(200, &[SESSION], &agreed(0, LATEST).to_string())
        .http("POST", &IN_SESSION, Some(initialized()))
        .respond(202, &[], "")
}

#[test]
fn a_session_is_ended_only_if_the_delete_succeeded() {
    let after_delete = |status| {
        let trace = session().http("DELETE", &IN_SESSION, None).respond(status, &[], "");
        trace.http("POST", &IN_SESSION, Some(ping(1)))
    };
    assert_eq!(after_delete(204).respond(404, &[], "<html>").broken(), NONE);
    assert_eq!(after_delete(204).respond(400, &[], "").broken(), ["http.session-ended"]);
    assert_eq!(after_delete(405).respond(200, &[], &pong(1).to_string()).broken(), NONE);
}

#[test]
fn a_server_may_end_a_session_or_shed_load_at_any_time() {
    for status in [402, 404, 413, 429, 504, 524] {
        assert_eq!(
            session().http("POST", &IN_SESSION, Some(list(1))).respond(status, &[], "no").broken(),
            NONE,
            "{status}"
        );
    }
}

#[test]
fn only_a_plain_request_that_is_turned_away_for_good_shows_that_the_server_is_down() {
    let given_up = |message, status, headers: &[(&str, &str)]| {
        let sent = session().http("POST", &IN_SESSION, Some(message));
        sent.respond(status, headers, "no").deadline().broken()
    };
    for status in [413, 502, 504] {
        assert_eq!(given_up(ping(1), status, &[]), ["http.recovers"]);
        assert_eq!(given_up(ping(1), status, &[("retry-after", "60")]), NONE);
        assert_eq!(given_up(slow_call(1), status, &[]), NONE);
    }
    let long = request(1, "ping", json!({"_meta": {"a": "a".repeat(2000)}}));
    assert_eq!(given_up(long, 413, &[]), NONE);
    assert_eq!(given_up(ping(1), 429, &[]), NONE);
    assert_eq!(given_up(ping(1), 503, &[]), NONE);
}

#[test]
fn a_server_that_asked_for_time_or_has_long_work_is_not_down() {
    let after = |message, headers: &[(&str, &str)]| {
        let refused =
            session().http("POST", &IN_SESSION, Some(message)).respond(504, headers, "no");
        refused.http("POST", &IN_SESSION, Some(ping(2))).respond(504, &[], "no").deadline().broken()
    };
    assert_eq!(after(list(1), &[]), ["http.recovers"]);
    assert_eq!(after(list(1), &[("retry-after", "60")]), NONE);
    assert_eq!(after(slow_call(1), &[]), NONE);
}

#[test]
fn a_foreign_origin_must_get_403_from_2025_11_25() {
    let foreign = |version| {
        Trace::on(Transport::Http).http(
            "POST",
            &[("origin", "http://other.invalid")],
            Some(initialize(0, version)),
        )
    };
    assert_eq!(foreign(LATEST).respond(403, &[], "no").broken(), NONE);
    assert_eq!(foreign(LATEST).respond(400, &[], "no").broken(), ["http.origin"]);
    assert_eq!(foreign("2025-06-18").respond(400, &[], "no").broken(), NONE);
}

#[test]
fn without_sessions_there_is_no_handshake_state_to_judge() {
    let mut early = Trace::on(Transport::Http).http("POST", &[], Some(list(1))).respond(
        200,
        &[],
        &listed(1).to_string(),
    );
    early.facts.sessions = false;
    assert_eq!(early.broken(), NONE);
}

#[test]
fn a_mismatched_header_needs_a_json_rpc_error_and_400() {
    let headers = [("mcp-protocol-version", MODERN), ("mcp-method", "prompts/list")];
    let mismatched =
        Trace::on(Transport::Http).http("POST", &headers, Some(modern_list(1, MODERN)));
    let refusal = error(1, -32020).to_string();
    assert_eq!(mismatched.clone().respond(400, &[], &refusal).broken(), NONE);
    assert_eq!(mismatched.clone().respond(200, &[], &refusal).broken(), ["http.header-mismatch"]);
    assert_eq!(mismatched.respond(400, &[], "bad request").broken(), ["http.error-body"]);
}

#[test]
fn an_error_for_an_unreadable_member_answers_no_other_member_of_the_batch() {
    let replies = json!([error(Value::Null, -32600), pong(1)]);
    let trace = session().http("POST", &IN_SESSION, Some(json!([ping(1), null]))).respond(
        200,
        &[],
        &replies.to_string(),
    );
    assert!(!trace.broken().contains(&"jsonrpc.single-reply"));
}

const MODERN_LIST: [(&str, &str); 2] =
    [("mcp-protocol-version", MODERN), ("mcp-method", "tools/list")];

#[test]
fn a_cancelled_call_is_suspected_of_holding_up_a_serial_server() {
    let cancel = notification("notifications/cancelled", json!({"requestId": 1}));
    let cancelled = session()
        .http("POST", &IN_SESSION, Some(slow_call(1)))
        .http("POST", &IN_SESSION, Some(cancel))
        .deadline();
    let other_session =
        |trace: Trace| trace.http("POST", &[], Some(initialize(0, LATEST))).deadline();
    assert!(other_session(cancelled).violations()[0].traits.contains("method tools/call sleep"));
    assert_eq!(other_session(session()).broken(), ["jsonrpc.reply"]);
}

#[test]
fn an_intermediary_may_refuse_mismatched_headers_with_a_status_alone() {
    let refused = Trace::on(Transport::Http)
        .http("POST", &MODERN_LIST[..1], Some(modern_list(1, MODERN)))
        .respond(400, &[("via", "1.1 gateway")], "bad request");
    assert_eq!(refused.broken(), NONE);
}

#[test]
fn an_intermediary_may_refuse_mismatched_headers_with_an_error_of_its_own() {
    let refused = |headers| {
        Trace::on(Transport::Http)
            .http("POST", &MODERN_LIST[..1], Some(modern_list(1, MODERN)))
            .respond(400, headers, &error(1, -32600).to_string())
    };
    assert_eq!(refused(&[("via", "1.1 gateway")]).broken(), NONE);
    assert_eq!(refused(&[]).broken(), ["http.header-mismatch"]);
}

#[test]
fn a_modern_server_may_refuse_an_older_request_for_its_version_header() {
    let mut refusal = error(1, -32022);
    refusal["error"]["data"] = json!({"requested": LATEST, "supported": [MODERN]});
    let mut refused = Trace::on(Transport::Http)
        .http("POST", &[("mcp-protocol-version", LATEST)], Some(list(1)))
        .respond(400, &[], &refusal.to_string());
    refused.facts.offers.retain(|revision, _| revision.is_modern());
    assert_eq!(refused.broken(), NONE);
}

#[test]
fn no_status_is_prescribed_for_a_response_from_a_modern_client() {
    let answered = |trace: Trace, headers: &[(&str, &str)]| {
        trace
            .http("POST", headers, Some(unasked_response()))
            .respond(200, &[], &error("never-issued", -32600).to_string())
            .broken()
    };
    assert_eq!(answered(Trace::on(Transport::Http), &MODERN_LIST[..1]), NONE);
    assert_eq!(answered(session(), &IN_SESSION), ["http.accepted"]);
}

#[test]
fn an_event_id_excuses_an_early_end_only_where_streams_can_be_resumed() {
    let events = [notification("notifications/vendor", json!({}))];
    let cut_short = |trace: Trace| trace.stream(&events).end_stream().broken();
    assert_eq!(cut_short(session().http("POST", &IN_SESSION, Some(list(1)))), NONE);
    let modern =
        Trace::on(Transport::Http).http("POST", &MODERN_LIST, Some(modern_list(1, MODERN)));
    assert_eq!(cut_short(modern), ["jsonrpc.reply"]);
}

fn unanswered_stream() -> Trace {
    session().http("POST", &IN_SESSION, Some(ping(1))).stream(&[])
}

#[test]
fn a_stream_that_loses_its_response_breaks_only_a_should_if_it_ends_properly() {
    assert_eq!(unanswered_stream().end_stream().broken(), ["http.stream-reply"]);
    assert_eq!(unanswered_stream().break_off().broken(), ["server.keeps-serving"]);
    let batching = Trace::on(Transport::Http)
        .http("POST", &[], Some(initialize(0, "2025-03-26")))
        .respond(200, &[SESSION], &agreed(0, "2025-03-26").to_string())
        .http("POST", &[SESSION], Some(initialized()))
        .respond(202, &[], "")
        .http("POST", &[SESSION], Some(json!([ping(1), ping(2)])));
    assert_eq!(batching.clone().stream(&[]).end_stream().broken(), ["http.stream-reply"]);
    let in_part =
        batching.respond(200, &[("content-type", "application/json")], &pong(1).to_string());
    assert_eq!(in_part.broken(), ["jsonrpc.batch"]);
    assert_eq!(unanswered_stream().break_off().exit("signal 9").broken(), ["server.crash"]);
    let no_stream = session().http("POST", &IN_SESSION, Some(ping(1))).break_off();
    assert_eq!(no_stream.broken(), ["jsonrpc.reply"]);
}

#[test]
fn a_response_that_is_lost_with_its_session_is_only_advised_against() {
    let gone = |trace: Trace, verb, body| {
        trace.http(verb, &IN_SESSION, body).respond(404, &[], "").broken()
    };
    let lost = unanswered_stream().end_stream();
    assert_eq!(gone(lost.clone(), "POST", Some(ping(2))), ["http.session-dropped"]);
    assert_eq!(gone(lost.clone(), "DELETE", None), ["http.session-dropped"]);

    let other = lost.clone().http("POST", &[], Some(initialize(0, LATEST)));
    let other = other.respond(200, &[("mcp-session-id", "s2")], &agreed(0, LATEST).to_string());
    assert_eq!(gone(other, "POST", Some(ping(2))), ["http.session-dropped"]);

    let lived_on = lost.http("POST", &IN_SESSION, Some(ping(2)));
    let lived_on = lived_on.respond(200, &[], &pong(2).to_string());
    assert_eq!(gone(lived_on, "POST", Some(ping(3))), ["http.stream-reply"]);
}

#[test]
fn a_server_may_cancel_a_request_of_its_own_that_we_never_saw() {
    let cancel = [notification("notifications/cancelled", json!({"requestId": 1}))];
    let asked = session().http("POST", &IN_SESSION, Some(ping(1)));
    assert_eq!(asked.clone().stream(&cancel).broken(), ["cancel.server-sent"]);
    let listening = asked.respond(200, &[], &pong(1).to_string()).http("GET", &IN_SESSION, None);
    assert_eq!(listening.stream(&cancel).broken(), NONE);
}

#[test]
fn a_foreign_origin_may_get_404_in_a_session_that_the_server_ended() {
    let headers = [&IN_SESSION[..], &[("origin", "http://other.invalid")]].concat();
    let foreign = session().http("POST", &headers, Some(ping(1)));
    assert_eq!(foreign.respond(404, &[], "").broken(), NONE);
}

#[test]
fn a_call_is_not_hung_when_the_answer_that_it_waits_for_is_turned_away() {
    let after_answer = |status| {
        session()
            .http("POST", &IN_SESSION, Some(list(1)))
            .http("POST", &IN_SESSION, Some(result(7, json!({}))))
            .respond(status, &[], "")
            .then(Event::Deadline { exchange: 2 })
            .broken()
    };
    assert_eq!(after_answer(429), NONE);
    assert_ne!(after_answer(202), NONE);
}

#[test]
fn a_response_on_the_get_stream_is_excused_only_by_an_id_in_flight_twice() {
    let asked = session().http("POST", &IN_SESSION, Some(ping(1)));
    let on_get = |trace: Trace| trace.http("GET", &IN_SESSION, None).stream(&[pong(1)]).broken();
    assert_eq!(on_get(asked.clone()), ["http.get-no-response"]);
    assert_eq!(on_get(asked.http("POST", &IN_SESSION, Some(ping(1)))), NONE);
}
