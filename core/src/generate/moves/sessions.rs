//! HTTP sessions side by side, their streams and their end.

use super::{Move, is_legacy, is_modern, lists};
use crate::generate::case::Case;
use crate::generate::opening::newest;
use crate::script::{Action, Step};
use mcp_lockstep_model::names::SESSION_HEADER;
use serde_json::json;

pub const MOVES: &[Move] = &[
    Move::legal(2, stream).when(has_sessions).everywhere(),
    Move::legal(2, interleaved).when(|case| is_legacy(case) && !case.is_stdio()),
    Move::legal(1, other_era)
        .when(|case| case.is_streamable() && newest(case.profile, !case.is_modern()).is_some()),
    Move::illegal(2, deleted).when(has_sessions).everywhere(),
    Move::illegal(3, wrong_session).when(has_sessions),
    Move::illegal(1, resumed_from_nowhere).when(has_sessions),
    Move::illegal(1, without_handshake).when(has_sessions),
    Move::illegal(2, legacy_traffic).when(|case| is_modern(case) && case.is_streamable()),
];

const NEVER_ISSUED: &str = "lockstep-never-issued";

fn has_sessions(case: &Case<'_>) -> bool {
    case.is_streamable() && is_legacy(case)
}

/// In a session of its own, since the runner opens no stream in a session that has a GET step, and
/// the tools of the main session may need one.
fn stream(case: &mut Case<'_>) {
    case.in_new_session(|case| {
        case.handshake();
        case.http("session.get", "GET");
        let label = case.label();
        case.check_liveness();
        case.push("session.get", Action::Close(label)).wait = true;
    });
}

/// Two sessions use one id at once, and the first outlives the second.
fn interleaved(case: &mut Case<'_>) {
    let other = case.fresh_name();
    case.in_session(&other, Case::handshake);
    let request = case.plain_request();
    case.send("session.interleaved", request.clone()).wait = false;
    case.in_session(&other, |case| {
        case.send("session.interleaved", request);
    });
    lists::witness(case);
    case.in_session(&other, |case| {
        lists::witness(case);
        if case.is_streamable() {
            case.http("session.delete", "DELETE");
        }
    });
    lists::witness(case);
}

fn other_era(case: &mut Case<'_>) {
    let own = case.revision;
    case.revision = newest(case.profile, !own.is_modern()).unwrap_or(own);
    case.in_new_session(|case| {
        case.handshake();
        lists::witness(case);
    });
    case.revision = own;
    lists::witness(case);
}

fn deleted(case: &mut Case<'_>) {
    let method = case.vary(&["POST", "GET", "DELETE"]);
    case.in_new_session(|case| {
        case.handshake();
        case.http("session.delete", "DELETE");
        request_by(case, "session.ended", method);
    });
}

fn request_by<'c>(case: &'c mut Case<'_>, tag: &'static str, method: &str) -> &'c mut Step {
    if method == "POST" {
        let request = case.plain_request();
        case.send_and_wait(tag, request)
    } else {
        case.http(tag, method)
    }
}

fn wrong_session(case: &mut Case<'_>) {
    let (tag, method, session) = case.vary(&[
        ("session.unknown", "POST", Some(NEVER_ISSUED)),
        ("session.missing", "POST", None),
        ("session.unknown", "GET", Some(NEVER_ISSUED)),
        ("session.missing", "GET", None),
        ("session.unknown", "DELETE", Some(NEVER_ISSUED)),
        ("session.missing", "DELETE", None),
        ("session.empty", "POST", Some("")),
    ]);
    let step = request_by(case, tag, method);
    step.headers.insert(SESSION_HEADER.to_owned(), json!(session));
}

fn resumed_from_nowhere(case: &mut Case<'_>) {
    case.in_new_session(|case| {
        case.handshake();
        let step = case.http("session.resume", "GET");
        step.headers.insert("last-event-id".to_owned(), json!(NEVER_ISSUED));
        let label = case.label();
        case.push("session.resume", Action::Close(label));
    });
}

fn without_handshake(case: &mut Case<'_>) {
    case.in_new_session(lists::witness);
}

fn legacy_traffic(case: &mut Case<'_>) {
    let method = case.vary(&["GET", "DELETE", "POST"]);
    let step = request_by(case, "session.legacy-traffic", method);
    if method == "POST" {
        step.headers.insert(SESSION_HEADER.to_owned(), json!(NEVER_ISSUED));
    }
}
