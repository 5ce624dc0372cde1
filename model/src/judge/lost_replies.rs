//! A POST that ends, or falls silent, without its response, in the revisions that have sessions.
//!
//! What that means often shows only with the session's next request. A server may end a session at
//! any time, and then owes no more replies in it. But a connection that breaks off just as its
//! session disappears is what a crash looks like behind a supervisor.

use super::{death, silence};
use crate::Violation;
use crate::call::Call;
use crate::channel::{Channel, Kind};
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts};
use mcp_lockstep_spec::rules;

/// A request that was left without its response.
pub struct Loss {
    call: usize,
    manner: Manner,
    sent_by_then: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// Its event stream ended properly.
    Closed,
    /// The same, after an event id from which the client could have resumed.
    ClosedForResumption,
    /// Its connection broke off.
    Broken,
    /// Its deadline passed while the response stayed open.
    Silent,
}

pub fn judge_closed_stream(call: &Call, out: &mut Verdicts) {
    let summary = format!("the stream for {} ended without its response", call.name());
    out.broke(&rules::HTTP_STREAM_REPLY, Breach::new("no response", summary));
}

pub fn remember(ledger: &mut Ledger, call: usize, manner: Manner) {
    let loss = Loss { call, manner, sent_by_then: ledger.calls.len() };
    ledger.channels[ledger.calls[call].channel].memory.losses.push(loss);
}

/// Whether the session has lost a response, and has answered no later request.
pub fn may_have_ended(channel: &Channel) -> bool {
    let is_latest = |loss: &Loss| channel.last_answered < Some(loss.sent_by_then);
    channel.kind == Kind::Session && !channel.muddled && channel.memory.losses.iter().any(is_latest)
}

/// Judges again each loss after which the session served nothing new, now that it has got a 404.
/// Tells whether there was one.
///
/// Only a POST proves that the session is gone, since a server with no route for DELETE answers
/// 404 too. Without that proof, no verdict that fails the gate is given or withdrawn.
pub fn session_gone(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    channel: usize,
    is_proven: bool,
) -> bool {
    let channel = &mut ledger.channels[channel];
    let last_answered = channel.last_answered;
    let is_explained = |loss: &mut Loss| {
        last_answered < Some(loss.sent_by_then) && (is_proven || loss.manner == Manner::Closed)
    };
    let losses: Vec<_> = channel.memory.losses.extract_if(.., is_explained).collect();
    let subject = out.subject;
    for loss in &losses {
        out.subject = ledger.calls[loss.call].subject();
        match loss.manner {
            Manner::Broken => judge_crash(ledger, out, loss.call),
            manner => judge_dropped_session(&ledger.calls[loss.call], manner, out),
        }
    }
    out.subject = subject;
    !losses.is_empty()
}

fn judge_dropped_session(call: &Call, manner: Manner, out: &mut Verdicts) {
    let is_about_the_loss = |violation: &Violation| {
        violation.exchange == Some(call.exchange)
            && (violation.timed_out || violation.rule.id == rules::HTTP_STREAM_REPLY.id)
    };
    if manner != Manner::ClosedForResumption
        && !out.judgement.violations.iter().any(is_about_the_loss)
    {
        return;
    }
    out.retract(is_about_the_loss);
    let summary = format!("{} lost its response, and the session then got HTTP 404", call.name());
    let breach = Breach::new("in flight", summary);
    let breach = if manner == Manner::Silent { breach.timed_out() } else { breach };
    out.broke(&rules::HTTP_SESSION_DROPPED, breach);
}

/// For a broken connection that was excused at the time, unless another has been reported.
fn judge_crash(ledger: &Ledger, out: &mut Verdicts, call: usize) {
    if out.judgement.violations.iter().all(|violation| violation.cause != death::DROPPED) {
        let what = "lost its connection, and the session was gone afterwards";
        let (_, breach) = silence::unanswered(ledger, call, death::DROPPED, what);
        // The server may end a session, so no MUST is known to be broken.
        out.broke(&rules::SERVER_KEEPS_SERVING, breach);
    }
}
