//! Closes a request with its answer, and puts the pair before each judge.

use super::{
    arguments, cancellation, errors, handshake, lists, lost_era, lost_session, modern, results,
    subscriptions,
};
use crate::call::{Call, Form, Wait};
use crate::channel::{Channel, Kind};
use crate::ledger::Ledger;
use crate::lifecycle::{Input, Phase};
use crate::message::Fidelity;
use crate::verdicts::{Verdicts, quote};
use crate::{Excuse, Facts, Message, Offer, names, shapes};
use mcp_lockstep_spec::{Revision, Transport, rules};
use serde_json::Value;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub const INEXACT: Excuse = Excuse {
    key: "inexact-message",
    reason: "A message was too deep, or held text or numbers that cannot be read exactly, so its \
             values were not checked.",
};
const TURNED_AWAY: Excuse = Excuse {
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

/// The cause of a violation that consists in an error's code.
pub const WRONG_CODE: &str = "wrong code";

/// A request and its answer.
pub struct Reply<'a> {
    pub call: &'a Call,
    pub facts: &'a Facts,
    pub transport: Transport,
    pub result: Option<&'a Value>,
    /// None too where an HTTP status alone refused the request.
    pub error: Option<&'a Value>,
    pub status: Option<u16>,
    /// The JSON holds all that the bytes did.
    pub is_exact: bool,
    /// The outcome can be held against a rule.
    pub is_decisive: bool,
    /// Besides, the lifecycle and the capabilities let the request through to its feature.
    pub reached_feature: bool,
}

impl Reply<'_> {
    pub fn code(&self) -> Option<i64> {
        self.error?["code"].as_i64()
    }

    /// The outcome as the end of a sentence, with the server's own words.
    pub fn outcome(&self) -> String {
        let status = self.status.filter(|status| *status != 200);
        let status = status.map(|status| format!("HTTP {status}"));
        let error = self
            .error
            .map(|error| format!("error {} {}", quote(&error["code"]), quote(&error["message"])));
        match (status, error) {
            _ if self.result.is_some() => "was served".to_owned(),
            (Some(status), Some(error)) => format!("got {status} with {error}"),
            (status, error) => format!("got {}", status.or(error).unwrap_or_default()),
        }
    }

    pub fn summary(&self) -> String {
        format!("{} {}", self.call.name(), self.outcome())
    }

    /// The outcome as a cause: the same for the same behaviour.
    pub fn cause(&self) -> &'static str {
        if self.result.is_some() { "served" } else { WRONG_CODE }
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.facts.offer(self.call.revision)
    }

    /// The result, unless it only asks for more input.
    pub fn complete_result(&self) -> Option<&Value> {
        let is_complete =
            |result: &&Value| result.get("resultType").is_none_or(|kind| kind == "complete");
        self.result.filter(|result| result.is_object()).filter(is_complete)
    }

    /// Why the outcome cannot be held against a rule, if it cannot.
    fn excuse(&self, channel: &Channel) -> Option<Excuse> {
        let is_refused = self.result.is_none();
        if !self.call.is_clear() {
            Some(UNCLEAR)
        } else if channel.muddled {
            Some(STATE_UNKNOWN)
        } else if is_refused && self.status.is_some_and(super::http::is_excused) {
            Some(TURNED_AWAY)
        } else if is_refused && self.call.extreme {
            Some(EXTREME)
        } else {
            channel.memory.declined.excuse(self)
        }
    }
}

/// `answer` is the response that closes the request; none if an HTTP status alone did.
pub fn settle(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    index: usize,
    answer: Option<(&Arc<Message>, usize)>,
) {
    close(ledger, out, index);
    let request = ledger.web.requests.get(&ledger.calls[index].exchange);
    let status = request.and_then(|request| request.status);
    let response = answer.and_then(|(message, part)| message.parts().get(part));
    let error =
        response.and_then(|response| response.get("error")).filter(|error| !error.is_null());
    let result = response.and_then(|response| response.get("result"));
    let is_muddled = response.is_some() && result.is_some() == error.is_some();
    let result = result.filter(|result| error.is_none() || !result.is_null());

    let call = &mut ledger.calls[index];
    call.answer = answer.map(|(message, part)| (message.clone(), part));
    let channel = &mut ledger.channels[call.channel];
    handshake::locate(call, channel, &ledger.facts, result);
    lost_era::judge(ledger, out, index);
    let call = &ledger.calls[index];
    let channel = &mut ledger.channels[call.channel];
    let mut reply = Reply {
        call,
        facts: &ledger.facts,
        transport: ledger.transport,
        result,
        error,
        status,
        is_exact: answer.is_none_or(|(message, _)| message.fidelity() == Fidelity::Exact),
        is_decisive: false,
        reached_feature: false,
    };
    // These two have rules of their own.
    let is_judged_apart = is_muddled || (call.cancelled && result.is_none());
    let mut excuse = reply.excuse(channel);
    if excuse.is_none() && !is_judged_apart {
        excuse = lost_session::judge(&reply, channel, out);
    }
    if let Some(excuse) = excuse.filter(|_| call.form < Form::Invalid) {
        out.excuse(excuse);
    }
    reply.is_decisive = excuse.is_none() && !is_judged_apart;
    reply.reached_feature = reply.is_decisive && reaches_feature(&reply, channel);
    out.subject = call.subject();
    record_behaviour(&reply, out);
    super::service::count(&reply, out);
    judge(&reply, channel, out);
    handshake::conclude(ledger, index, result);
}

fn close(ledger: &mut Ledger, out: &mut Verdicts, index: usize) {
    let call = &mut ledger.calls[index];
    let channel = &mut ledger.channels[call.channel];
    channel.open.remove(&index);
    channel.last_answered = channel.last_answered.max(Some(index));
    // A reply that only the end of input shakes loose would never have reached a client.
    let is_late = channel.memory.silent_before > Some(index);
    if is_late && !ledger.input_closed {
        out.retract(|violation| violation.timed_out && violation.exchange == Some(call.exchange));
    }
    channel.memory.silences = 0;
    channel.memory.accused_of_silence = false;
    out.subject = call.subject();
    if call.wait == Wait::Owed {
        out.held(&rules::JSONRPC_REPLY);
        if channel.tainted {
            out.held(&rules::SERVER_KEEPS_SERVING);
        }
    }
    out.held(if call.illegal || channel.tainted {
        &rules::SERVER_SURVIVES
    } else {
        &rules::SERVER_CRASH
    });
    call.wait = Wait::No;
}

fn reaches_feature(reply: &Reply<'_>, channel: &Channel) -> bool {
    let call = reply.call;
    let Some(revision) = call.revision else {
        return false;
    };
    let is_in_order = match call.input {
        Input::Modern => call.mismatch.is_none() && reply.code() != Some(names::MISSING_CAPABILITY),
        Input::Ping | Input::Request => call.phases.is(Phase::Ready),
        _ => false,
    };
    let is_declared = names::capability_for(call.method(), revision).is_none_or(|needed| {
        channel
            .capabilities(call.revision, reply.facts)
            .is_some_and(|declared| !declared[needed].is_null())
    });
    // A batch that was refused as a whole says nothing of its members.
    let is_bounced = call.message.is_batch() && errors::is_bounce(reply);
    is_in_order && is_declared && !is_bounced
}

fn judge(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) {
    errors::judge_admission(reply, out);
    cancellation::judge(reply, &mut channel.memory.uncancelled_failures, out);
    handshake::judge(reply, channel, out);
    if reply.call.is_modern() {
        modern::judge(reply, channel, out);
        subscriptions::judge_end(reply, out);
    }
    results::judge(reply, channel, out);
    lists::judge(reply, channel, out);
    if reply.reached_feature {
        errors::judge(reply, channel, out);
        arguments::judge(reply, channel, out);
    }
    channel.memory.declined.record(reply, out);
    channel.memory.listings.note_reply(reply);
    if reply.call.method() == "logging/setLevel" {
        // What earlier requests log may still follow the old level.
        let level = names::log_severity(&reply.call.params()["level"]);
        let is_in_force =
            reply.result.is_some() && channel.open.is_empty() && channel.kind != Kind::Sessionless;
        channel.memory.log_severity = level.filter(|_| is_in_force);
    }
}

fn record_behaviour(reply: &Reply<'_>, out: &mut Verdicts) {
    let call = reply.call;
    let row = record_transition(call, out);
    let revision = call.revision.unwrap_or(Revision::LATEST_LEGACY);
    let mut hasher = fnv::FnvHasher::default();
    let method = shapes::of_client(revision, call.method()).map(|_| call.method());
    let failed = reply.result.map(|result| result["isError"] == true);
    (row, method, call.form, call.oddities.first(), failed, reply.code(), reply.status)
        .hash(&mut hasher);
    out.judgement.behaviours.insert(hasher.finish());
}

/// Counts the row of the table that the call took, if only one is possible.
pub fn record_transition(call: &Call, out: &mut Verdicts) -> Option<usize> {
    let phase = call.phases.iter().next().filter(|phase| call.phases.is(*phase))?;
    let row = phase.row(call.input)?;
    out.judgement.transitions.insert(row);
    Some(row)
}
