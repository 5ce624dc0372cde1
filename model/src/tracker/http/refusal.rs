//! An HTTP error status, which answers each request of its POST whatever the body holds.

use crate::tracker::answers::Tracker;
use crate::tracker::incoming;
use crate::tracker::lifecycle::Phase;
use crate::tracker::observation::{Http, Observation, Observer};
use crate::tracker::state::{Call, Form, History, Request, Wait};
use crate::verdicts::Excuse;
use crate::wire::{Exchange, Id, Message, names};
use std::sync::Arc;

const ID_OF_A_REFUSAL: Excuse = Excuse {
    key: "id-of-an-http-refusal",
    reason: "The error in an HTTP refusal did not carry the request's id. The server may have \
             refused before it read the id.",
};
const BARE_STATUS: Excuse = Excuse {
    key: "bare-status",
    reason: "An HTTP error status came without a JSON-RPC error, where none is owed for certain.",
};
const INTERMEDIARY: Excuse = Excuse {
    key: "intermediary",
    reason: "Mismatched headers or an unknown method were refused without the prescribed error. An \
             intermediary may do that, and one may stand before this server.",
};

pub fn refused(
    tracker: &mut Tracker,
    to: &mut dyn Observer,
    exchange: Exchange,
    body: Option<&Arc<Message>>,
) {
    for index in tracker.history.indexes_of(exchange) {
        let history = &mut tracker.history;
        if !history.is_open(index) {
            continue;
        }
        let request = &history.http.requests[&exchange];
        let status = request.status.unwrap_or_default();
        let error = body.and_then(|body| Some((body, error_for(&history.calls[index], body)?)));
        let code = error.and_then(|(body, part)| body.parts()[part]["error"]["code"].as_i64());
        match error {
            _ if may_be_an_intermediarys(history, index, status, code) => {
                to.excuse(INTERMEDIARY);
                history.calls[index].ambiguous = true;
            }
            Some((body, part)) => {
                compare_id(history, to, request, index, Id::in_message(body, part))
            }
            None => {
                let is_json = body.is_some_and(|body| body.json().is_some());
                history.calls[index].ambiguous |=
                    lacks_its_error(history, to, request, index, is_json);
            }
        }
        tracker.answer(to, index, error);
    }
}

/// An intermediary that routes by the headers of 2026-07-28 owes only an error status.
fn may_be_an_intermediarys(
    history: &History,
    index: usize,
    status: u16,
    code: Option<i64>,
) -> bool {
    let call = &history.calls[index];
    let is_on_mismatch = call.mismatch.is_some() && code != Some(names::HEADER_MISMATCH);
    let is_on_method =
        call.is_modern() && names::is_made_up(call.method()) && (status, code) == (404, None);
    (is_on_mismatch || is_on_method) && (history.http.has_intermediary || history.facts.remote)
}

/// The part of the body that is an error, and if possible one with the call's id.
fn error_for(call: &Call, body: &Message) -> Option<usize> {
    let is_error = |part: &usize| body.parts()[*part]["error"]["code"].is_number();
    (0..body.parts().len()).filter(is_error).max_by_key(|at| Id::in_message(body, *at) == call.id)
}

/// An error may lack an id, but one that has an id claims to answer that request.
fn compare_id(
    history: &History,
    to: &mut dyn Observer,
    request: &Request,
    index: usize,
    id: Option<Id>,
) {
    let call = &history.calls[index];
    let Some(sent) = call.id.as_ref().filter(|_| call.form <= Form::BadParams) else {
        return;
    };
    if id.as_ref() == Some(sent) {
        return to.observe(history, call.subject(), Observation::Http(request, Http::RefusedById));
    }
    // A check of the transport's, which comes before the body is read, may use a fixed id.
    let was_read = call.is_clear()
        && !(call.extreme
            || call.message.is_batch()
            || history.channels[call.channel].is_state_unknown)
        && request.has_telling_status()
        && request.status < Some(500);
    let is_another_members =
        |id: &Id| history.calls_of(call.exchange).iter().any(|it| it.id.as_ref() == Some(id));
    match id.filter(|id| *id != Id::Null && !is_another_members(id)) {
        Some(id) if was_read || id.damage_to(sent).is_some() => {
            incoming::wrong_id(history, to, index, id.damage_to(sent), &id)
        }
        _ => to.excuse(ID_OF_A_REFUSAL),
    }
}

/// For a status that came with no JSON-RPC error: whether one was due. If so, that is all that the
/// answer is judged for.
fn lacks_its_error(
    history: &History,
    to: &mut dyn Observer,
    request: &Request,
    index: usize,
    is_json: bool,
) -> bool {
    let (call, status) = (&history.calls[index], request.status.unwrap_or_default());
    // 2026-07-28 has its own rule for this, and so do illegal requests.
    if call.illegal
        || call.is_modern()
        || call.message.is_batch()
        || names::is_general_status(status)
    {
        return false;
    }
    let is_due = !is_json
        && call.wait == Wait::Owed
        && !call.extreme
        && !history.channels[call.channel].had_illegal_input
        && call.phases.is(Phase::Ready);
    if is_due {
        to.observe(
            history,
            call.subject(),
            Observation::Http(request, Http::BareStatus { call, status }),
        );
    } else {
        to.excuse(BARE_STATUS);
    }
    is_due
}
