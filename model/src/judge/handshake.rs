//! The handshake revisions' lifecycle: what the table asks, and how an answer moves it on.

use super::errors::is_bounce;
use super::negotiation;
use super::reply::Reply;
use crate::call::{Call, Form};
use crate::channel::{Channel, Era, Kind};
use crate::ledger::{Ledger, SESSIONLESS};
use crate::lifecycle::{Duty, Input, Phase, Phases};
use crate::names;
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Excuse, Facts, Offer, shapes};
use mcp_lockstep_spec::{Revision, Rule, Transport, rules};
use serde_json::Value;

const REQUIRED_CAPABILITY: Excuse = Excuse {
    key: "client-capability-required",
    reason: "The server refused a handshake that declared fewer client capabilities than one \
             that it accepted.",
};
const NOT_KNOWN_TO_SERVE: Excuse = Excuse {
    key: "not-known-to-serve",
    reason: "The server refused a request of a kind that it was never seen to serve, or one whose \
             params may be the reason.",
};
const AFTER_ILLEGAL_STEP: Excuse = Excuse {
    key: "refused-after-illegal-step",
    reason: "The server refused a request after a step of ours that may have changed its state.",
};

/// Uses the answer to settle what could not be known when the call was sent.
pub fn locate(call: &mut Call, channel: &Channel, facts: &Facts, result: Option<&Value>) {
    if call.input.is_initialize() && !call.ambiguous {
        if let Some(result) = result {
            call.revision = agreed_revision(result);
        }
        if channel.handshakes > 0 && result.is_some() {
            call.phases = channel.settled;
        }
    } else if matches!(call.input, Input::Ping | Input::Request) && !call.ambiguous {
        let is_typed = result.is_some_and(|result| result.get("resultType").is_some());
        if channel.era == Era::Modern
            && channel.kind == Kind::Pipe
            && is_typed
            && !facts.always_typed
        {
            // It was served as a 2026-07-28 request, on the strength of an earlier one.
            call.input = Input::ModernMalformed;
            call.revision = Some(Revision::MODERN);
        } else if call.revision.is_none()
            && channel.kind != Kind::Sessionless
            && channel.era != Era::Mixed
        {
            call.revision = channel.revision.filter(|_| result.is_some());
        }
    }
}

fn agreed_revision(result: &Value) -> Option<Revision> {
    result["protocolVersion"].as_str().and_then(names::legacy_revision)
}

pub fn judge(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) {
    let call = reply.call;
    let is_lifecycle_step = call.input.is_initialize() || !call.phases.is(Phase::Ready);
    let is_opening = is_lifecycle_step && (!call.is_modern() || call.input != Input::Modern);
    if reply.result.is_none() && is_opening {
        channel.memory.refused_last = true;
    } else if channel.open.is_empty() && reply.result.is_some() {
        channel.memory.refused_last = false;
    }
    if !reply.is_decisive || call.input.is_modern() || (call.message.is_batch() && is_bounce(reply))
    {
        return;
    }
    if call.input.is_initialize() {
        if reply.facts.is_modern_only() {
            negotiation::judge_advertised(reply, out);
            return negotiation::judge_refusal(reply, out);
        }
        negotiation::judge_version(reply, out);
        if !channel.tainted {
            negotiation::judge_advertised(reply, out);
        }
    }
    match duty(call, channel, reply.facts) {
        Duty::Serve(rule) if reply.result.is_some() && is_due(reply, channel) => {
            judge_served(reply, rule, channel, out)
        }
        Duty::Serve(rule) if is_due(reply, channel) => judge_unserved(reply, rule, channel, out),
        // These have judges of their own, which know which errors are right.
        Duty::Serve(_) if call.target().is_some() || call.form != Form::Legal => {}
        Duty::Serve(_) if reply.result.is_none() && is_specified(call) => {
            out.excuse(NOT_KNOWN_TO_SERVE)
        }
        Duty::Refuse(rule) => out.require(rule, reply.result.is_none(), || {
            let method = quote(call.method());
            let breach = if call.input.is_initialize() {
                Breach::new("served", "a second initialize was accepted")
            } else if channel.initialized_sent {
                let what = format!("{method} was served after notifications/initialized alone");
                Breach::new("served", what).with_traits(["early initialized".to_owned()])
            } else {
                Breach::new("served", format!("{method} was served before the handshake"))
            };
            breach.allowing("an error, with any code")
        }),
        _ => {}
    }
}

/// The table's duty, where the transport gives the server a handshake state to keep.
pub fn duty(call: &Call, channel: &Channel, facts: &Facts) -> Duty {
    let has_state = channel.kind == Kind::Pipe || (channel.kind == Kind::Session && facts.sessions);
    let may_be_locked = channel.era == Era::Mixed && call.phases.may_be_unopened();
    match call.phases.duty(call.input) {
        Duty::Refuse(_) if !has_state => Duty::Either,
        Duty::Serve(_) if may_be_locked || (!has_state && call.input.is_initialize()) => {
            Duty::Either
        }
        Duty::Serve(rule)
            if rule.id == rules::LIFECYCLE_EARLY_PING.id && facts.newest_legacy().is_none() =>
        {
            Duty::Either
        }
        duty => duty,
    }
}

/// Whether this is a request that the server is known to serve.
pub fn is_due(reply: &Reply<'_>, channel: &Channel) -> bool {
    let call = reply.call;
    let is_bare =
        call.params().as_object().is_none_or(|params| params.keys().all(|key| key == "_meta"));
    call.form == Form::Legal
        && match call.input {
            Input::Initialize => {
                call.asked_revision().is_some_and(|asked| reply.facts.serves(asked))
            }
            Input::Ping => {
                is_bare && (channel.kind == Kind::Pipe || !call.phases.may_be_unopened())
            }
            _ => is_bare && reply.offer().is_some_and(|offer| offer.listed.contains(call.method())),
        }
}

fn is_specified(call: &Call) -> bool {
    let revision = call.revision.unwrap_or(Revision::LATEST_LEGACY);
    shapes::of_client(revision, call.method()).is_some()
}

fn judge_served(reply: &Reply<'_>, rule: &'static Rule, channel: &Channel, out: &mut Verdicts) {
    if channel.tainted && rule.id != rules::LIFECYCLE_EARLY_PING.id {
        out.held(&rules::LIFECYCLE_STATE_KEPT);
    }
    // A server of both eras may give every result the type that 2026-07-28 asks for.
    let is_payload = |key: &&String| !matches!(key.as_str(), "_meta" | "resultType");
    let mut members = reply.result.and_then(Value::as_object).into_iter().flat_map(|it| it.keys());
    let payload = members.find(is_payload).filter(|_| rule.id == rules::PING_ANSWERED.id);
    out.check(
        rule,
        payload.map(|member| {
            let summary = format!("the result of ping is not empty: it has {}", quote(member));
            Breach::new("not empty", summary).allowing("the result {}")
        }),
    );
}

fn judge_unserved(
    reply: &Reply<'_>,
    rule: &'static Rule,
    channel: &mut Channel,
    out: &mut Verdicts,
) {
    let call = reply.call;
    let may_need_more = |offer: &Offer| {
        call.input == Input::Initialize
            && !offer.is_open_to_client_with(&call.params()["capabilities"])
    };
    if reply.offer().is_some_and(may_need_more) {
        return out.excuse(REQUIRED_CAPABILITY);
    }
    // Accepting a second `initialize` is the finding, and may have changed anything.
    let was_reopened = channel.handshakes > 1 && channel.kind != Kind::Sessionless;
    if was_reopened || (channel.tainted && rule.id == rules::LIFECYCLE_EARLY_PING.id) {
        return out.excuse(AFTER_ILLEGAL_STEP);
    }
    let (rule, summary) = match channel.tainted {
        true => (
            &rules::LIFECYCLE_STATE_KEPT,
            format!("after a step that should have changed nothing, {}", reply.summary()),
        ),
        false => (rule, reply.summary()),
    };
    if let Some(rule) = channel.memory.declined.weigh_refusal(reply, rule, out) {
        out.broke(rule, Breach::new("refused", summary).allowing("a result"));
    }
}

/// Moves the channel on, now that the call has been served or refused.
pub fn conclude(ledger: &mut Ledger, index: usize, result: Option<&Value>) {
    let call = &ledger.calls[index];
    let mut owner = call.channel;
    let channel = &mut ledger.channels[owner];
    if call.input == Input::Request && result.is_some() && channel.era == Era::Modern {
        channel.era = Era::Mixed;
    }
    if !call.input.is_initialize() || ledger.facts.is_modern_only() {
        return;
    }
    channel.handshakes_in_flight = channel.handshakes_in_flight.saturating_sub(1);
    let Some(result) = result else { return };
    let has_session = ledger.web.sessions.values().any(|session| *session == owner);
    if ledger.transport == Transport::Http && !has_session {
        owner = SESSIONLESS;
        ledger.channels[owner].client_capabilities.push(call.params()["capabilities"].clone());
    }
    let channel = &mut ledger.channels[owner];
    let agreed = agreed_revision(result);
    // A process that began in the other era need not serve this one, whatever it said to `initialize`.
    channel.muddled |= channel.settled.contains(Phase::Stateless);
    if channel.handshakes == 0 || channel.kind == Kind::Sessionless {
        channel.settled = channel.after_handshake();
        channel.revision = agreed;
    } else {
        channel.settled = channel.settled.with(Phase::Greeted);
        channel.revision = agreed.filter(|_| agreed == channel.revision);
        channel.memory.log_severity = None;
    }
    channel.handshakes += 1;
    channel.capabilities = result.get("capabilities").cloned();
    ledger.spread_phases(owner);
}

/// An `initialize` inside a session that is answered with another session id has opened a new one.
pub fn split_session(ledger: &mut Ledger, index: usize) -> usize {
    let fresh = ledger.add_channel(Kind::Session);
    let call = &mut ledger.calls[index];
    let old = &mut ledger.channels[call.channel];
    old.open.remove(&index);
    old.handshakes_in_flight = old.handshakes_in_flight.saturating_sub(1);
    call.channel = fresh;
    call.phases = Phases::only(Phase::Fresh);
    let channel = &mut ledger.channels[fresh];
    channel.open.insert(index);
    channel.client_capabilities.push(call.params()["capabilities"].clone());
    fresh
}
