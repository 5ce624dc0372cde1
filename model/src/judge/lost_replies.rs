//! A POST's stream that ends without its response, in the revisions that have sessions.
//!
//! The transport only recommends that the response comes, however the stream ends, and excuses a
//! session that has expired.

use super::death;
use crate::call::Call;
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts};
use mcp_lockstep_spec::rules;

/// A stream that ended while a reply was owed on it.
pub struct Loss {
    call: usize,
    sent_by_then: usize,
}

pub fn judge(call: &Call, out: &mut Verdicts, is_orderly: bool) {
    // If the server proves to have died, that cause is withdrawn in favour of the crash.
    let (cause, end) =
        if is_orderly { ("no response", "ended") } else { (death::DROPPED, "broke off") };
    let summary = format!("the stream for {} {end} without its response", call.name());
    out.broke(&rules::HTTP_STREAM_REPLY, Breach::new(cause, summary));
}

pub fn remember(ledger: &mut Ledger, call: usize) {
    let loss = Loss { call, sent_by_then: ledger.calls.len() };
    ledger.channels[ledger.calls[call].channel].memory.losses.push(loss);
}

/// A 404 excuses each loss after which the session served nothing new. Tells whether there was one.
pub fn session_gone(ledger: &mut Ledger, out: &mut Verdicts, channel: usize) -> bool {
    let channel = &mut ledger.channels[channel];
    let mut losses = std::mem::take(&mut channel.memory.losses);
    losses.retain(|loss| channel.last_answered < Some(loss.sent_by_then));
    let subject = out.subject;
    for loss in &losses {
        let call = &ledger.calls[loss.call];
        let before = out.judgement.violations.len();
        out.retract(|violation| {
            violation.exchange == Some(call.exchange)
                && violation.rule.id == rules::HTTP_STREAM_REPLY.id
        });
        if out.judgement.violations.len() < before {
            let summary =
                format!("{} lost its response, and the session then got HTTP 404", call.name());
            out.subject = call.subject();
            out.broke(&rules::HTTP_SESSION_DROPPED, Breach::new("in flight", summary));
        }
    }
    out.subject = subject;
    !losses.is_empty()
}
