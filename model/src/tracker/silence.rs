//! Decides what it means that a call has had no answer by its deadline.

use super::lifecycle::{Duty, Phase};
use super::observation::{Awaited, Observation, Observer, Stray};
use super::state::{Call, Form, History, Wait};
use crate::verdicts::{Excuse, Violation};
use crate::wire::Exchange;
use mcp_lockstep_spec::Level;

const BEHIND_ANOTHER: Excuse = Excuse {
    key: "behind-a-hang",
    reason: "A request got no reply after an earlier one had stopped the server. The earlier one \
             is blamed.",
};
const NO_REPLY_OWED: Excuse = Excuse {
    key: "no-reply-owed",
    reason: "A request that was out of order in the lifecycle, or in an ended session, got no \
             reply. None is owed for certain.",
};
const BATCH_OF_CALLS: Excuse = Excuse {
    key: "batch-of-calls",
    reason: "A batch with a tool call, prompt or resource in it got no reply. The call may be the \
             cause, so batches and calls are judged apart.",
};

pub fn deadline(history: &mut History, to: &mut dyn Observer, exchange: Exchange) {
    let sent_so_far = history.calls.len();
    for index in history.indexes_of(exchange) {
        let call = &history.calls[index];
        if !call.is_awaited() {
            continue;
        }
        let deadlines = &mut history.channels[call.channel].deadlines;
        if deadlines.first_call_after.is_none_or(|first_after| index >= first_after) {
            deadlines.in_a_row += 1;
            deadlines.first_call_after = Some(sent_so_far);
        }
        if call.wait == Wait::Owed {
            timed_out(history, to, index);
        }
        history.calls[index].wait = Wait::No;
    }
}

fn timed_out(history: &mut History, to: &mut dyn Observer, index: usize) {
    let call = &history.calls[index];
    // A request that is never answered owns a stray response that came while it was open.
    let strays = &mut history.channels[call.channel].strays;
    if let Some(at) = strays.iter().position(|stray| stray.requests.contains(&index)) {
        let quoted = &strays.remove(at).quoted;
        return to.observe(
            history,
            call.subject(),
            Observation::Stray(Stray::WithoutId { call, quoted }),
        );
    }
    match awaited(history, to.violations(), index) {
        Err(excuse) => to.excuse(excuse),
        Ok(awaited) => {
            to.observe(history, call.subject(), Observation::TimedOut(index, awaited));
            if matches!(awaited, Awaited::Reply) {
                let channel = &mut history.channels[call.channel];
                channel.deadlines.has_hung = channel.last_answered <= Some(index);
            }
        }
    }
}

/// What the call was owed, or why its silence says nothing against the server, or nothing new.
fn awaited(history: &History, violations: &[Violation], index: usize) -> Result<Awaited, Excuse> {
    let call = &history.calls[index];
    let channel = &history.channels[call.channel];
    let last_answered = history.last_answered().map(|answered| history.calls[answered].exchange);
    let is_blamed = |slow: &Call| {
        last_answered < Some(slow.exchange)
            && violations.iter().any(|it| it.timed_out && it.exchange == Some(slow.exchange))
    };
    let has_answered_later_call = channel.last_answered > Some(index);
    if !has_answered_later_call
        && (channel.deadlines.has_hung || history.slow_calls().any(is_blamed))
    {
        return Err(BEHIND_ANOTHER);
    } else if call.phases.contains(Phase::Ended) {
        return Err(NO_REPLY_OWED);
    } else if call.message.is_batch() && history.slow_calls().any(|it| it.exchange == call.exchange)
    {
        return Err(BATCH_OF_CALLS);
    }
    if let Duty::Refuse(rule) | Duty::Serve(rule) = channel.duty(call, &history.facts)
        && rule.level == Level::Reference
    {
        // A server that stopped at an earlier request has not ignored this one.
        let since = channel.last_answered.map_or(0, |answered| answered + 1).min(index);
        let is_behind = channel.open.range(since..index).any(|it| !history.calls[*it].illegal);
        return if is_behind { Err(BEHIND_ANOTHER) } else { Ok(Awaited::LifecycleReply(rule)) };
    }
    // Whether such a request is owed a reply depends on a state that we cannot know.
    if (call.illegal && call.form == Form::Legal)
        || (call.phases.may_be_unopened() && !call.is_modern() && !call.input.is_initialize())
    {
        Err(NO_REPLY_OWED)
    } else if call.message.is_batch() {
        Ok(Awaited::BatchReply)
    } else if call.is_subscription()
        && call.is_modern()
        && call.form == Form::Legal
        && !call.extreme
    {
        Ok(Awaited::Acknowledgement)
    } else {
        Ok(Awaited::Reply)
    }
}
