//! HTTP sessions side by side, their streams and their end.

use super::operation::{Operation, is_legacy, is_modern};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::NEVER_ISSUED;
use crate::generate::opening::newest;
use crate::script::{Action, Step};
use mcp_lockstep_model::names::{LAST_EVENT_HEADER, SESSION_HEADER};
use serde_json::json;

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(2, stream).when(has_sessions).in_every_revision(),
    Operation::legal(2, interleaved).when(|draft| is_legacy(draft) && !draft.is_stdio()),
    Operation::legal(1, other_era)
        .when(|draft| draft.is_streamable() && newest(draft.profile, !draft.is_modern()).is_some()),
    Operation::illegal(2, deleted).when(has_sessions).in_every_revision(),
    Operation::illegal(3, wrong_session).when(has_sessions),
    Operation::illegal(1, resumed_from_nowhere).when(has_sessions),
    Operation::illegal(1, without_handshake).when(has_sessions),
    Operation::illegal(2, legacy_traffic).when(|draft| is_modern(draft) && draft.is_streamable()),
];

pub fn has_sessions(draft: &ScriptDraft<'_>) -> bool {
    draft.is_streamable() && is_legacy(draft)
}

/// Opens and closes a GET stream. It does so in a new session, since the runner opens no stream of
/// its own in a session that has a GET step, and the tools of the main session may need one.
fn stream(draft: &mut ScriptDraft<'_>) {
    draft.in_new_session(|draft| {
        draft.handshake();
        draft.send_http("session.get", "GET");
        let label = draft.label_last_step();
        draft.check_liveness();
        draft.push("session.get", Action::Close(label)).wait = true;
    });
}

/// Two sessions use one id at once, and the first outlives the second.
fn interleaved(draft: &mut ScriptDraft<'_>) {
    let other = draft.fresh_name();
    draft.in_session(&other, ScriptDraft::handshake);
    let request = draft.plain_request();
    draft.send("session.interleaved", request.clone()).wait = false;
    draft.in_session(&other, |draft| {
        draft.send("session.interleaved", request);
    });
    draft.check_serving();
    draft.in_session(&other, |draft| {
        draft.check_serving();
        if draft.is_streamable() {
            draft.send_http("session.delete", "DELETE");
        }
    });
    draft.check_serving();
}

fn other_era(draft: &mut ScriptDraft<'_>) {
    let own = draft.revision;
    draft.revision = newest(draft.profile, !own.is_modern()).unwrap_or(own);
    draft.in_new_session(|draft| {
        draft.handshake();
        draft.check_serving();
    });
    draft.revision = own;
    draft.check_serving();
}

fn deleted(draft: &mut ScriptDraft<'_>) {
    let method = draft.variant_of(&["POST", "GET", "DELETE"]);
    draft.in_new_session(|draft| {
        draft.handshake();
        draft.send_http("session.delete", "DELETE");
        request_by(draft, "session.ended", method);
    });
}

fn request_by<'c>(draft: &'c mut ScriptDraft<'_>, tag: &'static str, method: &str) -> &'c mut Step {
    if method == "POST" {
        let request = draft.plain_request();
        draft.send_and_wait(tag, request)
    } else {
        draft.send_http(tag, method)
    }
}

fn wrong_session(draft: &mut ScriptDraft<'_>) {
    let (tag, method, session) = draft.variant_of(&[
        ("session.unknown", "POST", Some(NEVER_ISSUED)),
        ("session.missing", "POST", None),
        ("session.unknown", "GET", Some(NEVER_ISSUED)),
        ("session.missing", "GET", None),
        ("session.unknown", "DELETE", Some(NEVER_ISSUED)),
        ("session.missing", "DELETE", None),
        ("session.empty", "POST", Some("")),
    ]);
    let step = request_by(draft, tag, method);
    step.headers.insert(SESSION_HEADER.to_owned(), json!(session));
}

fn resumed_from_nowhere(draft: &mut ScriptDraft<'_>) {
    draft.in_new_session(|draft| {
        draft.handshake();
        let step = draft.send_http("session.resume", "GET");
        step.headers.insert(LAST_EVENT_HEADER.to_owned(), json!(NEVER_ISSUED));
        let label = draft.label_last_step();
        draft.check_liveness();
        draft.push("session.resume", Action::Close(label));
    });
}

fn without_handshake(draft: &mut ScriptDraft<'_>) {
    draft.in_new_session(ScriptDraft::check_serving);
}

fn legacy_traffic(draft: &mut ScriptDraft<'_>) {
    let method = draft.variant_of(&["GET", "DELETE", "POST"]);
    let step = request_by(draft, "session.legacy-traffic", method);
    if method == "POST" {
        step.headers.insert(SESSION_HEADER.to_owned(), json!(NEVER_ISSUED));
    }
}
