//! How an answer moves a channel through the lifecycle.

use crate::tracker::lifecycle::{Input, Phase};
use crate::tracker::state::{Call, Channel, Era, History, Kind, SESSIONLESS};
use crate::wire::{Facts, names};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::Value;

/// Uses the answer to settle what could not be known when the call was sent.
pub fn reclassify(call: &mut Call, channel: &Channel, facts: &Facts, result: Option<&Value>) {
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
            // The server took it for a 2026-07-28 request because an earlier request was one.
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

/// Moves the channel on, now that the call has been served or refused.
pub fn advance(history: &mut History, index: usize, result: Option<&Value>) {
    let call = &history.calls[index];
    let mut owner = call.channel;
    let channel = &mut history.channels[owner];
    let is_lifecycle_step = call.input.is_initialize() || !call.phases.is(Phase::Ready);
    let is_opening = is_lifecycle_step && (!call.is_modern() || call.input != Input::Modern);
    if result.is_none() && is_opening {
        channel.refused_last = true;
    } else if channel.open.is_empty() && result.is_some() {
        channel.refused_last = false;
    }
    if call.input == Input::Request && result.is_some() && channel.era == Era::Modern {
        channel.era = Era::Mixed;
    }
    if !call.input.is_initialize() || history.facts.is_modern_only() {
        return;
    }
    channel.handshakes_in_flight = channel.handshakes_in_flight.saturating_sub(1);
    let Some(result) = result else { return };
    if history.transport == Transport::Http && !history.http.has_session_id_for(owner) {
        owner = SESSIONLESS;
        history.channels[owner].client_capabilities.push(call.params()["capabilities"].clone());
    }
    let channel = &mut history.channels[owner];
    let agreed = agreed_revision(result);
    // A process that began in the other era need not serve this one, whatever it said to `initialize`.
    channel.is_state_unknown |= channel.settled.contains(Phase::Stateless);
    if channel.handshakes == 0 || channel.kind == Kind::Sessionless {
        channel.settled = channel.after_handshake();
        channel.revision = agreed;
    } else {
        channel.settled = channel.settled.with(Phase::Greeted);
        channel.revision = agreed.filter(|_| agreed == channel.revision);
    }
    channel.handshakes += 1;
    channel.capabilities = result.get("capabilities").cloned();
    history.spread_phases(owner);
}
