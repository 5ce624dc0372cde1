//! Notices a process of both eras that falls back to the handshake era because of a notification.
//!
//! A notification need not name its revision, so a server may take it for the first message of an
//! older client. Every later answer then lacks what 2026-07-28 adds. That is observed once, and the
//! later answers are excused.

use crate::tracker::observation::{Observation, Observer};
use crate::tracker::state::{Call, Channel, Era, Form, History, Kind};
use crate::verdicts::Excuse;
use crate::wire::Facts;
use crate::wire::names::{self, META_SERVER_INFO, METHOD_NOT_FOUND};
use serde_json::Value;

const MAY_BE_LOST: Excuse = Excuse {
    key: "era-may-be-lost",
    reason: "A 2026-07-28 request was answered by a process that a notification may have sent back \
             to the handshake era. If it did, that is reported once, for the first answer that shows it.",
};

const DISCOVER: &str = "server/discover";

/// What one process has shown of its era.
#[derive(Default)]
pub struct Evidence {
    /// The latest call whose result had a `resultType`.
    last_typed: Option<usize>,
    /// It has served more than `server/discover`, after which a client may still choose either era.
    is_committed: bool,
    is_lost: bool,
}

impl Evidence {
    /// Makes the call ambiguous if its answer is, or may be, of the older era.
    pub fn weigh(&mut self, history: &mut History, to: &mut dyn Observer, index: usize) {
        let call = &history.calls[index];
        let channel = call.channel;
        if !applies(call, &history.channels[channel], &history.facts) {
            return;
        }
        let Some(answer) = call.reply() else { return };
        if answer["result"].get("resultType").is_some() {
            self.last_typed = self.last_typed.max(Some(index));
            self.is_committed |= call.method() != DISCOVER;
            return;
        }
        if !self.is_lost {
            let since_typed =
                history.calls.get(self.last_typed.map_or(0, |typed| typed + 1)..index);
            let is_notification = |call: &&Call| call.id.is_none() && call.form <= Form::BadParams;
            let Some(notification) = since_typed.unwrap_or_default().iter().find(is_notification)
            else {
                return;
            };
            if self.shows_older_era(call, answer, &history.facts) {
                to.observe(history, call.subject(), Observation::EraLost { notification, call });
                (self.is_lost, history.channels[channel].era) = (true, Era::Mixed);
            } else if self.is_committed || answer.get("error").is_none() {
                return;
            } else {
                to.excuse(MAY_BE_LOST);
            }
        }
        let call = &mut history.calls[index];
        (call.ambiguous, call.revision) = (true, None);
    }

    /// Whether the answer is of the older era, where the server is known to answer otherwise.
    fn shows_older_era(&self, call: &Call, answer: &Value, facts: &Facts) -> bool {
        let Some(result) = answer.get("result") else {
            let has_discovery =
                facts.offer(call.revision).is_some_and(|it| it.capabilities.is_object());
            let is_unknown = answer["error"]["code"] == METHOD_NOT_FOUND;
            return call.method() == DISCOVER && has_discovery && is_unknown;
        };
        let was_seen_typed =
            call.method() == DISCOVER || names::list_member(call.method()).is_some();
        let is_bare =
            result.get("ttlMs").is_none() && result["_meta"].get(META_SERVER_INFO).is_none();
        is_bare && (was_seen_typed || !self.is_committed)
    }
}

fn applies(call: &Call, channel: &Channel, facts: &Facts) -> bool {
    channel.kind == Kind::Pipe
        && call.is_modern()
        && call.is_clear()
        && !facts.is_modern_only()
        && !facts.omits_result_type
}
