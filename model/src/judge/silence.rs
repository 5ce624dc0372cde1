//! Deadlines: who is to blame when no answer comes.

use super::{errors, handshake, strays, subscriptions};
use crate::call::{Call, Form, Wait};
use crate::judgement::{NO_REPLY, PLAIN_TRAIT};
use crate::ledger::Ledger;
use crate::lifecycle::{Duty, Phase};
use crate::verdicts::{Breach, Verdicts};
use crate::{Exchange, Excuse, concerns};
use mcp_lockstep_spec::{Level, Rule, rules};
use std::collections::BTreeSet;

/// One deadline may be a dropped request. Two in a row are a server that has stopped.
const SILENCES_TO_GIVE_UP: usize = 2;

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

pub fn has_stopped(ledger: &Ledger) -> bool {
    ledger.channels.iter().any(|channel| channel.memory.silences >= SILENCES_TO_GIVE_UP)
}

pub fn deadline(ledger: &mut Ledger, out: &mut Verdicts, exchange: Exchange) {
    let sent_so_far = ledger.calls.len();
    for index in ledger.calls_of(exchange) {
        let call = &ledger.calls[index];
        if !call.is_awaited() {
            continue;
        }
        let memory = &mut ledger.channels[call.channel].memory;
        if memory.silent_before.is_none_or(|first_after| index >= first_after) {
            memory.silences += 1;
            memory.silent_before = Some(sent_so_far);
        }
        out.subject = call.subject();
        if call.wait == Wait::Owed && !strays::claim_stray(ledger, out, index) {
            judge(ledger, out, index);
        }
        ledger.calls[index].wait = Wait::No;
    }
}

/// The unanswered calls, cancelled or not, that run the author's code. They may hold up a server
/// which does one thing at a time.
pub fn slow_calls(ledger: &Ledger) -> impl Iterator<Item = &Call> {
    (0..ledger.channels.len())
        .flat_map(|channel| ledger.open_calls(channel))
        .filter(|open| open.target().is_some())
}

/// Why the call's silence says nothing against the server, or nothing new.
fn excuse(ledger: &Ledger, out: &Verdicts, index: usize) -> Option<Excuse> {
    let call = &ledger.calls[index];
    let channel = &ledger.channels[call.channel];
    let last_answered = ledger.channels.iter().filter_map(|channel| channel.last_answered).max();
    let is_blamed = |slow: &Call| {
        let mut violations = out.judgement.violations.iter();
        last_answered.is_none_or(|answered| ledger.calls[answered].exchange < slow.exchange)
            && violations.any(|it| it.timed_out && it.exchange == Some(slow.exchange))
    };
    let is_alive = channel.last_answered > Some(index);
    if !is_alive && (channel.memory.accused_of_silence || slow_calls(ledger).any(is_blamed)) {
        Some(BEHIND_ANOTHER)
    } else if call.phases.contains(Phase::Ended) {
        Some(NO_REPLY_OWED)
    } else {
        let is_with_call = || slow_calls(ledger).any(|slow| slow.exchange == call.exchange);
        (call.message.is_batch() && is_with_call()).then_some(BATCH_OF_CALLS)
    }
}

fn judge(ledger: &mut Ledger, out: &mut Verdicts, index: usize) {
    if let Some(excuse) = excuse(ledger, out, index) {
        return out.excuse(excuse);
    }
    let call = &ledger.calls[index];
    let channel = &ledger.channels[call.channel];
    let is_alive = channel.last_answered > Some(index);
    let lifecycle_rule = match handshake::duty(call, channel, &ledger.facts) {
        Duty::Refuse(rule) | Duty::Serve(rule) if rule.level == Level::Reference => Some(rule),
        _ => None,
    };
    if let Some(rule) = lifecycle_rule {
        // A server that stopped at an earlier request has not ignored this one.
        let since = channel.last_answered.map_or(0, |answered| answered + 1).min(index);
        if channel.open.range(since..index).any(|earlier| !ledger.calls[*earlier].illegal) {
            return out.excuse(BEHIND_ANOTHER);
        }
        return out.broke(
            rule,
            Breach::new("ignored", format!("{} got no reply", call.name())).timed_out(),
        );
    }
    // Whether such a request is owed a reply depends on a state that we cannot know.
    if (call.illegal && call.form == Form::Legal)
        || (call.phases.may_be_unopened() && !call.is_modern() && !call.input.is_initialize())
    {
        return out.excuse(NO_REPLY_OWED);
    }
    if call.message.is_batch() {
        return out
            .broke(&rules::JSONRPC_BATCH, errors::unserved_batch("got no reply").timed_out());
    }
    if call.is_subscription && call.is_modern() && call.form == Form::Legal && !call.extreme {
        return out.broke(
            &rules::SUBSCRIPTIONS_ACKNOWLEDGED,
            subscriptions::unacknowledged("was left").timed_out(),
        );
    }
    let (rule, breach) = unanswered(ledger, index, NO_REPLY, "got no reply");
    if !is_alive {
        // The step to avoid from now on is the one that stopped the server, not the one that showed it.
        let since = suspects(ledger, channel.last_answered);
        out.subject.step = culprit(&since).and_then(|culprit| culprit.step).or(call.step);
    }
    out.broke(rule, breach.timed_out());
    let owner = call.channel;
    ledger.channels[owner].memory.accused_of_silence = !is_alive;
}

/// The violation for a request that was owed an answer and did not get one.
pub fn unanswered(
    ledger: &Ledger,
    index: usize,
    cause: &str,
    what_happened: &str,
) -> (&'static Rule, Breach) {
    let call = &ledger.calls[index];
    let channel = &ledger.channels[call.channel];
    let is_alive = channel.last_answered > Some(index);
    let mut suspects = if is_alive { vec![call] } else { suspects(ledger, channel.last_answered) };
    let elsewhere = slow_calls(ledger).filter(|slow| slow.channel != call.channel);
    suspects.extend(elsewhere.filter(|_| !is_alive && call.target().is_none()));
    let earlier =
        ledger.calls.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, call)| call);
    let follows_illegal = earlier.clone().any(|other| other.illegal)
        || (call.illegal && call.form != Form::BadParams);
    let culprit =
        suspects.iter().find(|suspect| suspect.illegal && suspect.exchange < call.exchange);
    let summary = match culprit {
        Some(culprit) => format!("after {}, {} {what_happened}", culprit.name(), call.name()),
        None => format!("{} {what_happened}", call.name()),
    };
    let traits = suspects.iter().flat_map(|suspect| suspect.traits()).chain(call.traits());
    let breach = Breach::new(cause, summary)
        .allowing("a result or an error")
        .with_concerns(concerns::of_calls(suspects.iter().copied(), &ledger.facts))
        .with_traits(traits)
        .after(earlier.flat_map(Call::traits));
    (if follows_illegal { &rules::SERVER_KEEPS_SERVING } else { &rules::JSONRPC_REPLY }, breach)
}

/// What was sent since the server last showed life. If all of that is plain, the culprit is
/// likelier to be the last call that was not.
pub fn suspects(ledger: &Ledger, last_answered: Option<usize>) -> Vec<&Call> {
    let (before, since) = ledger.calls.split_at(last_answered.map_or(0, |index| index + 1));
    let mut suspects: Vec<&Call> = since.iter().collect();
    if suspects.iter().all(|call| is_plain(call)) {
        suspects.splice(0..0, before.iter().rfind(|call| !is_plain(call)));
    }
    suspects
}

pub fn culprit<'a>(suspects: &[&'a Call]) -> Option<&'a Call> {
    let telling = suspects.iter().find(|call| !is_plain(call));
    telling.or(suspects.first()).copied()
}

pub fn is_plain(call: &Call) -> bool {
    call.traits().iter().all(|name| name == PLAIN_TRAIT)
}

pub fn traits_of<'a>(calls: impl IntoIterator<Item = &'a Call>) -> BTreeSet<String> {
    calls.into_iter().flat_map(Call::traits).collect()
}
