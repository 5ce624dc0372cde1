//! A session that stops serving after a step which should have changed nothing.
//!
//! Such a server refuses every later request for the same reason. Judged one by one, those
//! refusals would break the rules on error codes, pagination and so on. They are one finding here.

use super::reply::Reply;
use super::{declined, handshake};
use crate::channel::{Channel, Kind};
use crate::lifecycle::{Duty, Input};
use crate::names::INTERNAL_ERROR;
use crate::verdicts::{Breach, Subject, Verdicts};
use crate::{Exchange, Excuse};
use mcp_lockstep_spec::rules;

const MAY_BE_LOST: Excuse = Excuse {
    key: "session-may-be-lost",
    reason: "A session had served no request since a step that may have upset it, so an answer was \
             not judged. If that step did upset it, lifecycle.state-kept reports that once.",
};

/// What is known of whether one session still serves.
#[derive(Default)]
pub struct Health {
    has_served: bool,
    /// Lasts until a request other than `ping` is served, since servers answer that in any state.
    doubt: Option<Doubt>,
}

struct Doubt {
    since: Exchange,
    /// The second `initialize` that was refused. None if the loss has been reported another way.
    culprit: Option<Culprit>,
}

struct Culprit {
    step: Option<usize>,
    /// It can have been refused only for being the second.
    was_faultless: bool,
}

/// Judges the reply if a lost session may explain it, and then says why no other judge should.
pub fn judge(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) -> Option<Excuse> {
    let call = reply.call;
    if call.input.is_modern() || channel.handshakes == 0 || channel.kind == Kind::Sessionless {
        return None;
    }
    let (is_initialize, is_served) = (call.input.is_initialize(), reply.result.is_some());
    let has_to_be_served = matches!(handshake::duty(call, channel, reply.facts), Duty::Serve(_))
        && handshake::is_due(reply, channel);
    // Once a second handshake has been accepted, that may explain whatever follows.
    let can_blame = channel.handshakes == 1;
    let (is_tainted, health) = (channel.tainted, &mut channel.memory.health);
    let doubt = health.doubt.as_ref().filter(|doubt| doubt.since < call.exchange);
    let culprit = doubt.and_then(|doubt| doubt.culprit.as_ref());
    match (is_initialize, is_served) {
        (true, false) if culprit.is_none_or(|culprit| !culprit.was_faultless) => {
            let is_supported = call.asked_revision().is_some_and(|it| reply.facts.serves(it));
            let was_faultless =
                call.input == Input::Initialize && is_supported && !health.may_be_declined(reply);
            let culprit = Some(Culprit { step: call.step, was_faultless });
            health.doubt = Some(Doubt { since: call.exchange, culprit });
        }
        (true, false) => {}
        (true, true) => {
            // Otherwise the server may accept any second `initialize`, which shows without the refusal.
            let culprit = culprit?;
            if culprit.was_faultless && can_blame {
                report(culprit, "a third was accepted", out);
            }
            return Some(MAY_BE_LOST);
        }
        (false, true) => {
            if doubt.is_some() && call.input == Input::Request {
                health.doubt = None;
            }
            health.has_served = true;
        }
        (false, false) if doubt.is_some() => {
            let is_proof = can_blame && has_to_be_served && !health.may_be_declined(reply);
            if let Some(culprit) = culprit.filter(|_| is_proof) {
                report(culprit, &reply.summary(), out);
            }
            return Some(MAY_BE_LOST);
        }
        // The lifecycle's judge reports this one.
        (false, false) if has_to_be_served && is_tainted => {
            health.doubt.get_or_insert(Doubt { since: call.exchange, culprit: None });
        }
        (false, false) => {}
    }
    None
}

impl Health {
    /// An error code of the server's own may be a rate limit, once the session has had some work.
    fn may_be_declined(&self, reply: &Reply<'_>) -> bool {
        self.has_served && declined::code(reply).is_some_and(|code| code != INTERNAL_ERROR)
    }
}

fn report(culprit: &Culprit, consequence: &str, out: &mut Verdicts) {
    let subject = out.subject;
    out.subject = Subject { step: culprit.step, ..subject };
    let summary = format!("after a second initialize was refused, {consequence}");
    let breach = Breach::new("refused", summary).allowing("the session to go on as it was");
    out.broke(&rules::LIFECYCLE_STATE_KEPT, breach);
    out.subject = subject;
}
