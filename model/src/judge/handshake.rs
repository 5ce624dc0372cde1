//! The handshake revisions' lifecycle: what the table asks, and how an answer moves it on.

use super::errors::is_bounce;
use super::negotiation;
use super::reply::Reply;
use crate::Facts;
use crate::call::{Call, Form};
use crate::channel::{Channel, Era, Kind};
use crate::ledger::{Ledger, SESSIONLESS};
use crate::lifecycle::{Duty, Input, Phase, Phases};
use crate::names;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::{Revision, Rule, Transport, rules};
use serde_json::Value;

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
        Duty::Serve(rule) if is_due(reply, channel) => judge_served(reply, rule, channel, out),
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
fn is_due(reply: &Reply<'_>, channel: &Channel) -> bool {
    let call = reply.call;
    let is_bare =
        call.params().as_object().is_none_or(|params| params.keys().all(|key| key == "_meta"));
    call.form == Form::Legal
        && match call.input {
            Input::Initialize => {
                // A server may insist on a client capability.
                call.asked_revision().is_some_and(|asked| reply.facts.serves(asked))
                    && !reply.error_says(&["capabilit"])
            }
            Input::Ping => {
                is_bare && (channel.kind == Kind::Pipe || !call.phases.may_be_unopened())
            }
            _ => is_bare && reply.offer().is_some_and(|offer| offer.listed.contains(call.method())),
        }
}

fn judge_served(reply: &Reply<'_>, rule: &'static Rule, channel: &Channel, out: &mut Verdicts) {
    let is_early_ping = rule.id == rules::LIFECYCLE_EARLY_PING.id;
    let after_illegal_step = channel.tainted && !is_early_ping;
    if reply.result.is_some() {
        out.held(rule);
        if after_illegal_step {
            out.held(&rules::LIFECYCLE_STATE_KEPT);
        }
    } else if channel.handshakes > 1 && channel.kind != Kind::Sessionless {
        // Accepting a second `initialize` is the finding, and may have changed anything.
    } else if after_illegal_step {
        let summary = format!("after a step that should have changed nothing, {}", reply.summary());
        out.broke(
            &rules::LIFECYCLE_STATE_KEPT,
            Breach::new("refused", summary).allowing("a result"),
        );
    } else if !channel.tainted {
        out.broke(rule, Breach::new("refused", reply.summary()).allowing("a result"));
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
