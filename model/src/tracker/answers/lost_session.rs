//! Notices a session that stops serving after a step which should have changed nothing.
//!
//! Such a server refuses every later request for the same reason. Judged one by one, those
//! refusals would break the rules on error codes, pagination and so on, so they are excused.

use super::obligation;
use crate::tracker::lifecycle::{Duty, Input};
use crate::tracker::observation::Reply;
use crate::tracker::state::Kind;
use crate::verdicts::Excuse;
use crate::wire::Exchange;

const MAY_BE_LOST: Excuse = Excuse {
    key: "session-may-be-lost",
    reason: "A session had served no request since a step that may have upset it, so an answer was \
             not judged. If that step did upset it, lifecycle.state-kept reports that once.",
};

/// What is known of whether one session still serves.
#[derive(Default)]
pub struct Evidence {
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

impl Evidence {
    /// Returns an excuse if a lost session may explain the reply. If the reply proves the loss,
    /// it calls `blame` with the step that caused it.
    pub fn weigh(
        &mut self,
        reply: &Reply<'_>,
        blame: impl FnOnce(Option<usize>),
    ) -> Option<Excuse> {
        let (call, channel) = (reply.call, reply.channel);
        if call.input.is_modern() || channel.handshakes == 0 || channel.kind == Kind::Sessionless {
            return None;
        }
        let has_to_be_served = || {
            matches!(channel.duty(call, reply.facts), Duty::Serve(_))
                && obligation::is_known_to_serve(reply)
        };
        // An error code of the server's own may be a rate limit, once the session has had some work.
        let may_be_declined = self.has_served && reply.has_own_code();
        // Once a second handshake has been accepted, that may explain whatever follows.
        let can_blame = channel.handshakes == 1;
        let doubt = self.doubt.as_ref().filter(|doubt| doubt.since < call.exchange);
        let culprit = doubt.and_then(|doubt| doubt.culprit.as_ref());
        match (call.input.is_initialize(), reply.result.is_some()) {
            (true, false) if culprit.is_none_or(|culprit| !culprit.was_faultless) => {
                let is_supported = call.asked_revision().is_some_and(|it| reply.facts.serves(it));
                let was_faultless =
                    call.input == Input::Initialize && is_supported && !may_be_declined;
                let culprit = Some(Culprit { step: call.step, was_faultless });
                self.doubt = Some(Doubt { since: call.exchange, culprit });
            }
            (true, false) => {}
            (true, true) => {
                // Otherwise the server may accept any second `initialize`, which shows without the refusal.
                let culprit = culprit?;
                if culprit.was_faultless && can_blame {
                    blame(culprit.step);
                }
                return Some(MAY_BE_LOST);
            }
            (false, true) => {
                if doubt.is_some() && call.input == Input::Request {
                    self.doubt = None;
                }
                self.has_served = true;
            }
            (false, false) if doubt.is_some() => {
                let is_proof = can_blame && !may_be_declined && has_to_be_served();
                if let Some(culprit) = culprit.filter(|_| is_proof) {
                    blame(culprit.step);
                }
                return Some(MAY_BE_LOST);
            }
            // This refusal stays decisive, so it is reported as an unmet obligation.
            (false, false) if channel.had_illegal_input && has_to_be_served() => {
                self.doubt.get_or_insert(Doubt { since: call.exchange, culprit: None });
            }
            (false, false) => {}
        }
        None
    }
}
