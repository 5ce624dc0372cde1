//! Closes a request with its answer, and decides what that answer can show.

mod handshake;
mod listing;
mod lost_era;
mod lost_session;
mod obligation;

use super::lifecycle::{Input, Phase};
use super::observation::{GENERAL_CODE, Obligation, Observation, Observer, Reply, Standing};
use super::state::{Form, History, PerChannel, Wait};
use super::tasks;
use crate::lenient::Fidelity;
use crate::verdicts::{Excuse, Subject};
use crate::wire::names::{self, MISSING_CAPABILITY};
use crate::wire::{Facts, Message};
use mcp_lockstep_spec::Transport;
use std::sync::Arc;

const GENERAL_STATUS: Excuse = Excuse {
    key: "refused-by-status",
    reason: "A request got an HTTP status that a server or a proxy may give to any, such as 429.",
};
const EXTREME: Excuse = Excuse {
    key: "extreme-request-refused",
    reason: "The server refused a request that was very large or deep, or had an id beyond 2^53.",
};
const STATE_UNKNOWN: Excuse = Excuse {
    key: "state-unknown",
    reason: "Earlier input left the session in a state that cannot be known, so no particular \
             answer was owed.",
};
const UNCLEAR: Excuse = Excuse {
    key: "unclear-request",
    reason: "A request could fairly be read in more than one way, so no particular answer was owed.",
};

/// The history, and what earlier answers imply about the standing of later ones.
pub struct Tracker {
    pub history: History,
    evidence: PerChannel<Evidence>,
}

#[derive(Default)]
struct Evidence {
    era: lost_era::Evidence,
    session: lost_session::Evidence,
    refusals: obligation::Refusals,
}

impl Tracker {
    pub fn new(transport: Transport, facts: Arc<Facts>) -> Self {
        Self { history: History::new(transport, facts), evidence: PerChannel::default() }
    }

    /// `answer` is the message and part that close the request; none if an HTTP status alone did.
    pub(super) fn answer(
        &mut self,
        to: &mut dyn Observer,
        index: usize,
        answer: Option<(&Arc<Message>, usize)>,
    ) {
        let history = &mut self.history;
        close(history, to, index);
        let response = answer.and_then(|(message, part)| message.parts().get(part));
        let error = response.and_then(|it| it.get("error")).filter(|error| !error.is_null());
        let result = response.and_then(|it| it.get("result"));
        let is_malformed = response.is_some() && result.is_some() == error.is_some();
        let result = result.filter(|result| error.is_none() || !result.is_null());

        let call = &mut history.calls[index];
        let (as_sent, evidence) = (call.subject(), self.evidence.of(call.channel));
        call.answer = answer.map(|(message, part)| (message.clone(), part));
        handshake::reclassify(call, &history.channels[call.channel], &history.facts, result);
        evidence.era.weigh(history, to, index);

        let (call, facts) = (&history.calls[index], &*history.facts);
        let channel = &history.channels[call.channel];
        let mut reply = Reply {
            call,
            channel,
            facts,
            transport: history.transport,
            result,
            error,
            code: error.and_then(|error| error["code"].as_i64()),
            status: history.http.requests.get(&call.exchange).and_then(|request| request.status),
            offer: facts.offer(call.revision),
            capabilities: channel.capabilities(call.revision, facts),
            is_exact: answer.is_none_or(|(message, _)| message.fidelity() == Fidelity::Exact),
            standing: Standing::Decisive,
            reached_handler: false,
            obligation: Obligation::None,
            has_general_code: false,
        };
        reply.standing = match excuse(&reply, &evidence.refusals) {
            _ if call.form >= Form::Invalid => Standing::OwnRuleOnly,
            Some(excuse) => Standing::Excused(excuse),
            None if is_malformed || (call.cancelled && result.is_none()) => Standing::OwnRuleOnly,
            None => evidence
                .session
                .weigh(&reply, |step| {
                    to.observe(
                        history,
                        Subject { step, ..as_sent },
                        Observation::SessionLost(&reply),
                    )
                })
                .into(),
        };
        reply.reached_handler = reply.is_decisive() && reaches_handler(&reply);
        evidence.refusals.set_obligation(&mut reply);
        to.observe(history, call.subject(), Observation::Answered(&reply));

        if let Some(outcome) = reply.task_outcome(&history.calls) {
            to.observe(history, call.subject(), Observation::TaskFinished(&outcome));
        }
        let (reports, creator) =
            (reply.reported_tasks().to_vec(), reply.created_task().map(|_| index));
        let channel = call.channel;
        let effect = listing::Effect::of(&reply);
        effect.apply(history, to, index);
        reports.iter().for_each(|report| tasks::reported(history, channel, report, creator));
        handshake::advance(history, index, result);
    }
}

fn close(history: &mut History, to: &mut dyn Observer, index: usize) {
    let call = &mut history.calls[index];
    let was_owed = std::mem::replace(&mut call.wait, Wait::No) == Wait::Owed;
    let channel = &mut history.channels[call.channel];
    channel.open.remove(&index);
    channel.last_answered = channel.last_answered.max(Some(index));
    (channel.deadlines.in_a_row, channel.deadlines.has_hung) = (0, false);
    let is_late = channel.deadlines.first_call_after > Some(index);
    let call = &history.calls[index];
    // A reply that comes only once the input has closed would never have reached a real client.
    if is_late && !history.is_input_closed {
        to.observe(history, call.subject(), Observation::Late(call.exchange));
    }
    to.observe(history, call.subject(), Observation::Closed { call, was_owed });
}

/// Why the outcome cannot be held against a rule, if it cannot.
fn excuse(reply: &Reply<'_>, refusals: &obligation::Refusals) -> Option<Excuse> {
    let is_refused = reply.result.is_none();
    if !reply.call.is_clear() {
        Some(UNCLEAR)
    } else if reply.channel.is_state_unknown {
        Some(STATE_UNKNOWN)
    } else if is_refused && reply.status.is_some_and(names::is_general_status) {
        Some(GENERAL_STATUS)
    } else if is_refused && reply.call.extreme {
        Some(EXTREME)
    } else {
        refusals.is_general(reply).then_some(GENERAL_CODE)
    }
}

fn reaches_handler(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let Some(revision) = call.revision else {
        return false;
    };
    let is_in_order = match call.input {
        Input::Modern => call.mismatch.is_none() && reply.code != Some(MISSING_CAPABILITY),
        Input::Ping | Input::Request => call.phases.is(Phase::Ready),
        _ => false,
    };
    let is_declared = names::capability_for(call.method(), revision)
        .is_none_or(|needed| reply.capabilities.is_some_and(|it| !it[needed].is_null()));
    is_in_order && is_declared && !reply.is_batch_refused()
}
