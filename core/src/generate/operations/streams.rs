//! Streams that break: a client that disconnects, opens a second stream, or resumes one.
//!
//! Each operation has a session of its own, and then shows that the case's session is unharmed.

use super::operation::{Operation, has_tools};
use super::sessions::has_sessions;
use crate::generate::case::OPENING;
use crate::generate::draft::ScriptDraft;
use crate::script::{Action, EVENT_IDS};
use mcp_lockstep_model::names::LAST_EVENT_HEADER;
use mcp_lockstep_spec::Transport;
use serde_json::json;

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(1, second_get).when(has_sessions),
    Operation::legal(2, resume_finished).when(has_sessions),
    Operation::legal(1, disconnect).when(|draft| has_sessions(draft) && has_tools(draft)),
    Operation::legal(1, disconnect_from_sse)
        .when(|draft| draft.profile.transport == Transport::Sse && has_tools(draft)),
];

/// Returns the stream's label.
fn get(draft: &mut ScriptDraft<'_>, tag: &'static str) -> String {
    draft.send_http(tag, "GET");
    draft.label_last_step()
}

fn close(draft: &mut ScriptDraft<'_>, tag: &'static str, label: String) {
    draft.push(tag, Action::Close(label));
}

/// Resumes a stream from its first event, as if the rest had been lost, and listens during
/// `meanwhile`. The runner skips the GET if the stream had no event id.
fn resume(draft: &mut ScriptDraft<'_>, stream: &str, meanwhile: impl FnOnce(&mut ScriptDraft<'_>)) {
    let first_id = json!({"$from": stream, "pointer": format!("{EVENT_IDS}0")});
    draft.send_http("stream.resume", "GET").headers.insert(LAST_EVENT_HEADER.to_owned(), first_id);
    let resumed = draft.label_last_step();
    meanwhile(draft);
    close(draft, "stream.resume", resumed);
}

/// A client reconnects before the server has noticed that its first stream is dead.
fn second_get(draft: &mut ScriptDraft<'_>) {
    draft.in_new_session(|draft| {
        draft.handshake();
        for stream in [get(draft, "stream.first"), get(draft, "stream.second")] {
            draft.check_liveness();
            close(draft, "stream.close", stream);
        }
    });
    draft.check_liveness();
}

/// Resumes the earlier of two streams that have had their responses, first in its own session and
/// then in another.
fn resume_finished(draft: &mut ScriptDraft<'_>) {
    let mut earlier = String::new();
    draft.in_new_session(|draft| {
        draft.handshake();
        draft.check_liveness();
        earlier = draft.label_last_step();
        draft.check_liveness();
        resume(draft, &earlier, |draft| draft.check_liveness());
    });
    draft.in_new_session(|draft| {
        draft.handshake();
        resume(draft, &earlier, |draft| draft.check_liveness());
    });
    draft.check_liveness();
}

/// Leaves a call's stream, and stays until the server has a response with nowhere to go. The client
/// comes back for it at once, or only afterwards.
fn disconnect(draft: &mut ScriptDraft<'_>) {
    draft.in_new_session(|draft| {
        draft.handshake();
        let request = draft.lasting_call();
        draft.send("stream.disconnect", request.clone()).wait = false;
        let stream = draft.label_last_step();
        draft.check_liveness();
        close(draft, "stream.disconnect", stream.clone());
        if draft.choices.one_in(2) {
            draft.outlast(&request);
            resume(draft, &stream, |draft| draft.check_liveness());
        } else {
            resume(draft, &stream, |draft| draft.outlast(&request));
        }
    });
    draft.check_liveness();
}

/// The same on HTTP+SSE, where the session ends with its one stream.
fn disconnect_from_sse(draft: &mut ScriptDraft<'_>) {
    let request = draft.lasting_call();
    draft.in_new_session(|draft| {
        let stream = get(draft, OPENING);
        draft.handshake();
        draft.send("stream.disconnect", request.clone()).wait = false;
        draft.check_liveness();
        close(draft, "stream.disconnect", stream);
    });
    draft.outlast(&request);
}
