//! Notes how legal requests fare, so that a run can tell a server that was tested from one that
//! only refused.

use super::reply::Reply;
use crate::names::{self, INVALID_PARAMS, METHOD_NOT_FOUND};
use crate::verdicts::Verdicts;

pub fn count(reply: &Reply<'_>, out: &mut Verdicts) {
    let call = reply.call;
    let is_counted = ["tools/call", "ping", "server/discover"].contains(&call.method())
        || names::list_member(call.method()).is_some();
    if !is_counted || call.illegal || call.extreme || call.revision.is_none() {
        return;
    }
    let service = out.judgement.service.entry(call.method().to_owned()).or_default();
    match (reply.result, reply.code()) {
        (Some(_), _) => service.was_served = true,
        (None, Some(METHOD_NOT_FOUND)) => service.is_absent = true,
        // The server found fault with our arguments, so it was at work.
        (None, Some(INVALID_PARAMS)) => {}
        (None, _) if call.target().is_some_and(names::is_made_up) => {}
        (None, _) => _ = service.refusal.get_or_insert_with(|| reply.outcome()),
    }
}
