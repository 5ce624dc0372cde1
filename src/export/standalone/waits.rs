//! What an exported test waits for before it sends the next step.

use super::expectations::patterns;
use super::pattern::{self, Pattern, spelling};
use super::turns::{LISTEN, Turn, Turns};
use crate::export::render::Call;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::trace::{is_nameless_error, is_sound_notification};

const ACKNOWLEDGED: &str = "/method=\"notifications/subscriptions/acknowledged\"";
/// How long to wait for an error without an id, which could otherwise be taken for a later step's.
const REFUSAL_MILLISECONDS: usize = 1000;

pub struct Waits<'a> {
    turns: &'a Turns<'a>,
    /// The last step that expects an error.
    last_refused: Option<usize>,
    /// Something has been waited for, so the server has had its time to start.
    has_waited: bool,
}

impl<'a> Waits<'a> {
    pub fn new(turns: &'a Turns<'a>) -> Self {
        let last_refused = turns.script.steps.iter().rposition(Step::expects_error);
        Self { turns, last_refused, has_waited: false }
    }

    /// The calls that wait for `turn`. `index` is the step that waits: its own, or its `await`.
    pub fn at(&mut self, index: usize, turn: &Turn) -> Vec<Call> {
        let mut calls = self.for_answer(turn);
        let matters = turn.is_routed() || Some(index) < self.last_refused;
        if matters && self.may_get_unawaited_error(turn) {
            if !self.has_waited {
                calls.push(Call::new("wait_for").number(turn.number).list(vec!["output".into()]));
            }
            calls.push(Call::new("pause").number(REFUSAL_MILLISECONDS));
        }
        self.has_waited |= !calls.is_empty();
        calls
    }

    pub fn for_answer(&self, turn: &Turn) -> Vec<Call> {
        // On HTTP+SSE the reply comes on another connection, and may overtake the POST's own status.
        let needs_status = turn.is_routed() && turn.step.expects_http();
        let status = needs_status.then(|| vec![pattern::step(turn.number), "status".into()]);
        let awaited = self.awaited(turn).into_iter().chain(status);
        awaited.map(|pattern| Call::new("wait_for").number(turn.number).list(pattern)).collect()
    }

    /// The pattern that ends the wait for `turn`, or none if no answer is sure to come.
    fn awaited(&self, turn: &Turn) -> Option<Pattern> {
        let is_answered = turn.is_plain_request() || got_own_reply(turn) || turn.json().is_array();
        let fact = match turn.http {
            _ if turn.json()["method"] == LISTEN && turn.answer.reply.is_none() => {
                return Some(vec![ACKNOWLEDGED.into()]);
            }
            Some(_) if turn.is_channel => "endpoint",
            Some(http) if http.method == "GET" && http.url.is_none() => "status",
            Some(_) if turn.is_routed() && !gets_reply(turn) => "status",
            // The whole expectation is awaited, so that an earlier step's late error cannot end the wait.
            None if turn.expects_anonymous_refusal() => {
                return patterns(self.turns, turn).into_iter().next();
            }
            None if turn.step.expects_result() => "answered",
            None if turn.answer.reply.as_ref().is_some_and(is_nameless_error) => return None,
            None if !is_answered => return None,
            _ => "answered",
        };
        Some(vec![pattern::step(turn.number), fact.into()])
    }

    /// Whether the server may send an error without an id for `turn`, while nothing waits for it.
    fn may_get_unawaited_error(&self, turn: &Turn) -> bool {
        let is_unawaited = match turn.http {
            Some(_) => turn.is_routed() && !gets_reply(turn),
            None => self.awaited(turn).is_none(),
        };
        is_unawaited && !is_sound_notification(turn.message)
    }
}

fn gets_reply(turn: &Turn) -> bool {
    let is_expected = turn.step.expects_result() || turn.step.expects_error();
    is_expected || turn.is_plain_request() || got_own_reply(turn)
}

/// Whether the live run got a reply with the turn's id.
fn got_own_reply(turn: &Turn) -> bool {
    turn.answer.reply.as_ref().is_some_and(|reply| Some(spelling(&reply["id"])) == turn.id())
}
