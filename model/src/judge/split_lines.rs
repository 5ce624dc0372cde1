//! A line on stdio that the client wrote in several parts, which a pipe may do to any line.

use super::silence;
use crate::Exchange;
use crate::call::Wait;
use crate::channel::NamelessError;
use crate::judgement::SPLIT_TRAIT;
use crate::ledger::Ledger;
use crate::verdicts::Verdicts;

pub fn written_in_parts(ledger: &mut Ledger, exchange: Exchange) {
    for index in ledger.calls_of(exchange) {
        ledger.calls[index].oddities.push(SPLIT_TRAIT);
    }
}

/// Blames an error that has no id on an awaited request that was written in parts, if there is one.
///
/// The server has taken each part for a message. It is the same mistake as dropping the parts in
/// silence, and says nothing of the request's method.
pub fn claim_error(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    channel: usize,
    awaited: &[usize],
) -> bool {
    let is_split = |index: &&usize| ledger.calls[**index].oddities.contains(&SPLIT_TRAIT);
    let Some(&index) = awaited.iter().find(is_split) else {
        return false;
    };
    out.subject = ledger.calls[index].subject();
    let what = "got an error without an id, as if each part were a message";
    let (rule, breach) = silence::unanswered(ledger, index, "no reply", what);
    out.broke(rule, breach);
    ledger.calls[index].wait = Wait::No;
    // The other parts get errors too.
    ledger.channels[channel].excuse(NamelessError::Unusual);
    true
}
