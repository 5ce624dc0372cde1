use crate::trace::*;
use mcp_lockstep_spec::Transport;
use serde_json::{Value, json};

const SESSION: (&str, &str) = ("mcp-session-id", "s1");
const IN_SESSION: [(&str, &str); 2] = [SESSION, ("mcp-protocol-version", LATEST)];

fn session() -> Trace {
    Trace::on(Transport::Http)
        .http("POST", &[], Some(initialize(0, LATEST)))
        .respond(200, &[SESSION], &agreed(0, LATEST).to_string())
        .http("POST", &IN_SESSION, Some(initialized()))
        .respond(202, &[], "")
}

#[test]
fn a_session_is_ended_only_if_the_delete_succeeded() {
    let after_delete = |status| {
        let trace = session()
            .http("DELETE", &IN_SESSION, None)
            .respond(status, &[], "");
        trace.http("POST", &IN_SESSION, Some(ping(1)))
    };
    assert_eq!(after_delete(204).respond(404, &[], "<html>").broken(), NONE);
    assert_eq!(
        after_delete(204).respond(400, &[], "").broken(),
        ["http.session-ended"]
    );
    assert_eq!(
        after_delete(405)
            .respond(200, &[], &pong(1).to_string())
            .broken(),
        NONE
    );
}

#[test]
fn a_server_may_end_a_session_or_shed_load_at_any_time() {
    for status in [404, 413, 429, 504] {
        assert_eq!(
            session()
                .http("POST", &IN_SESSION, Some(list(1)))
                .respond(status, &[], "no")
                .broken(),
            NONE,
            "{status}"
        );
    }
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
    assert_eq!(
        foreign(LATEST).respond(400, &[], "no").broken(),
        ["http.origin"]
    );
    assert_eq!(foreign("2025-06-18").respond(400, &[], "no").broken(), NONE);
}

#[test]
fn without_sessions_there_is_no_handshake_state_to_judge() {
    let mut early = Trace::on(Transport::Http)
        .http("POST", &[], Some(list(1)))
        .respond(200, &[], &listed(1).to_string());
    early.facts.sessions = false;
    assert_eq!(early.broken(), NONE);
}

#[test]
fn a_mismatched_header_needs_a_json_rpc_error_and_400() {
    let headers = [
        ("mcp-protocol-version", MODERN),
        ("mcp-method", "prompts/list"),
    ];
    let mismatched =
        Trace::on(Transport::Http).http("POST", &headers, Some(modern_list(1, MODERN)));
    let refusal = error(1, -32020).to_string();
    assert_eq!(
        mismatched.clone().respond(400, &[], &refusal).broken(),
        NONE
    );
    assert_eq!(
        mismatched.clone().respond(200, &[], &refusal).broken(),
        ["http.header-mismatch"]
    );
    assert_eq!(
        mismatched.respond(400, &[], "bad request").broken(),
        ["http.error-body"]
    );
}

#[test]
fn an_error_for_an_unreadable_member_answers_no_other_member_of_the_batch() {
    let replies = json!([error(Value::Null, -32600), pong(1)]);
    let trace = session()
        .http("POST", &IN_SESSION, Some(json!([ping(1), null])))
        .respond(200, &[], &replies.to_string());
    assert!(!trace.broken().contains(&"jsonrpc.single-reply"));
}
