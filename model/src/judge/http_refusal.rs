//! An HTTP error status, which answers each request of its POST whatever the body holds.

use super::http::is_excused;
use super::{reply, strays};
use crate::call::{Call, Form, Wait};
use crate::id::Id;
use crate::ledger::Ledger;
use crate::lifecycle::Phase;
use crate::verdicts::{Breach, Verdicts};
use crate::{Exchange, Excuse, Message, names};
use mcp_lockstep_spec::rules;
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

pub fn refuse(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    body: Option<&Arc<Message>>,
) {
    let request = ledger.web.requests.get(&exchange);
    let status = request.and_then(|request| request.status).unwrap_or_default();
    for index in ledger.calls_of(exchange) {
        if !ledger.is_open(index) {
            continue;
        }
        out.subject = ledger.calls[index].subject();
        let error = body.and_then(|body| Some((body, error_for(&ledger.calls[index], body)?)));
        let code = error.and_then(|(body, part)| body.parts()[part]["error"]["code"].as_i64());
        match error {
            _ if may_be_an_intermediarys(ledger, index, status, code) => {
                out.excuse(INTERMEDIARY);
                ledger.calls[index].ambiguous = true;
            }
            Some((body, part)) => judge_id(ledger, out, index, status, Id::in_message(body, part)),
            None => {
                let is_json = body.is_some_and(|body| body.json().is_some());
                ledger.calls[index].ambiguous |= !judge_bare(ledger, out, index, status, is_json);
            }
        }
        reply::settle(ledger, out, index, error);
    }
}

/// An intermediary that routes by the headers of 2026-07-28 owes only an error status.
fn may_be_an_intermediarys(ledger: &Ledger, index: usize, status: u16, code: Option<i64>) -> bool {
    let call = &ledger.calls[index];
    let is_on_mismatch = call.mismatch.is_some() && code != Some(names::HEADER_MISMATCH);
    let is_on_method =
        call.is_modern() && names::is_made_up(call.method()) && (status, code) == (404, None);
    (is_on_mismatch || is_on_method) && (ledger.web.relayed || ledger.facts.remote)
}

/// The part of the body that is an error, and if possible one with the call's id.
fn error_for(call: &Call, body: &Message) -> Option<usize> {
    let is_error = |part: &usize| body.parts()[*part]["error"]["code"].is_number();
    (0..body.parts().len()).filter(is_error).max_by_key(|at| Id::in_message(body, *at) == call.id)
}

/// An error may lack an id, but one that has an id claims to answer that request.
fn judge_id(ledger: &Ledger, out: &mut Verdicts, index: usize, status: u16, id: Option<Id>) {
    let call = &ledger.calls[index];
    let Some(sent) = call.id.as_ref().filter(|_| call.form <= Form::BadParams) else {
        return;
    };
    if id.as_ref() == Some(sent) {
        return out.held(&rules::JSONRPC_REPLY_ID);
    }
    // A check of the transport's, which comes before the body is read, may use a fixed id.
    let was_read = call.is_clear()
        && !(call.extreme || call.message.is_batch() || ledger.channels[call.channel].muddled)
        && ledger.web.requests.get(&call.exchange).is_some_and(|it| it.flaws.is_empty())
        && !is_excused(status)
        && status < 500;
    let is_another_members = |id: &Id| {
        ledger.calls[ledger.calls_of(call.exchange)].iter().any(|it| it.id.as_ref() == Some(id))
    };
    let id = id.filter(|id| *id != Id::Null && !is_another_members(id));
    let cause =
        id.as_ref().and_then(|id| id.damage_to(sent).or(was_read.then_some(strays::OTHER_ID)));
    match cause.zip(id) {
        Some((cause, id)) => _ = strays::wrong_id(ledger, out, index, cause, &id),
        None => out.excuse(ID_OF_A_REFUSAL),
    }
}

/// Judges a status that came with no JSON-RPC error. Tells whether other judges may judge it too.
fn judge_bare(
    ledger: &Ledger,
    out: &mut Verdicts,
    index: usize,
    status: u16,
    is_json: bool,
) -> bool {
    let call = &ledger.calls[index];
    // 2026-07-28 has its own rule for this, and so do illegal requests.
    if call.illegal || call.is_modern() || call.message.is_batch() || is_excused(status) {
        return true;
    }
    let is_due_an_error = call.wait == Wait::Owed
        && !call.extreme
        && !ledger.channels[call.channel].tainted
        && call.phases.is(Phase::Ready);
    if is_json || !is_due_an_error {
        out.excuse(BARE_STATUS);
        return true;
    }
    let summary = format!("{} got HTTP {status} with no JSON-RPC response", call.name());
    out.broke(&rules::HTTP_CONTENT_TYPE, Breach::new("bare status", summary));
    false
}
