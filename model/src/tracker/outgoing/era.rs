//! Which era and revision a client message belongs to, and what sending it does to the lifecycle.

use crate::tracker::lifecycle::{Input, Phase, Phases};
use crate::tracker::state::{Call, Channel, Era, Form, Kind, Oddity, Wait};
use crate::wire::Facts;
use crate::wire::names::{META_CAPABILITIES, META_VERSION};
use mcp_lockstep_spec::Revision;
use serde_json::Value;

/// Sets the call's lifecycle input and its revision.
pub fn place(call: &mut Call, channel: &Channel, facts: &Facts) {
    let is_request = call.id.is_some();
    let is_modern_channel = channel.kind == Kind::Stateless || facts.is_modern_only();
    if is_request && call.method() == "initialize" {
        place_initialize(call, facts);
        call.ambiguous |= channel.kind == Kind::Stateless && !facts.is_modern_only();
    } else if is_request && (is_modern_channel || call.meta(META_VERSION).is_some()) {
        place_modern(call, channel, facts);
    } else {
        call.input = match call.method() {
            "ping" if is_request => Input::Ping,
            _ if is_request => Input::Request,
            "notifications/initialized" if !is_modern_channel => Input::Initialized,
            _ => Input::Notification,
        };
        // A server of both eras may take `clientCapabilities` alone as a sign of 2026-07-28.
        call.ambiguous |= is_request
            && facts.is_modern()
            && channel.era != Era::Modern
            && call.meta(META_CAPABILITIES).is_some();
        let follows_modern = !is_request && facts.is_modern() && channel.era == Era::Modern;
        call.revision = if is_modern_channel || (follows_modern && call.input != Input::Initialized)
        {
            Some(Revision::MODERN)
        } else {
            channel.revision
        };
    }
}

fn place_initialize(call: &mut Call, facts: &Facts) {
    let asked = call.asked_revision();
    call.input = if asked.is_some() { Input::Initialize } else { Input::InitializeUnknown };
    if asked.is_none() {
        call.oddities.push(Oddity::UnknownVersion);
    }
    call.revision = asked.filter(|asked| facts.serves(*asked));
    // An `initialize` with a version in `_meta` could belong to either era.
    call.ambiguous |= call.meta(META_VERSION).is_some();
}

fn place_modern(call: &mut Call, channel: &Channel, facts: &Facts) {
    let version = call.meta(META_VERSION).map(Value::as_str);
    let is_current = version == Some(Some(Revision::MODERN.as_str()));
    let is_clear =
        is_current || version.is_none_or(|named| named.is_some_and(|named| facts.rules_out(named)));
    let is_complete = is_current && call.meta(META_CAPABILITIES).is_some();
    if version.is_some() && !is_current {
        call.oddities.push(Oddity::UnknownVersion);
    }
    call.input = if is_complete { Input::Modern } else { Input::ModernMalformed };
    let era_is_open = match channel.kind {
        Kind::Stateless => true,
        Kind::Pipe => matches!(channel.era, Era::Untouched | Era::Modern),
        Kind::Session | Kind::Sessionless => false,
    };
    if is_clear && (facts.is_modern_only() || (facts.is_modern() && era_is_open)) {
        call.revision = Some(Revision::MODERN);
        return;
    }
    call.ambiguous = true;
    if call.phases.may_be_unopened() {
        // A handshake server may even stay silent.
        call.wait = Wait::Hoped;
    }
    if !facts.is_modern() && call.method() == "server/discover" {
        call.oddities.push(Oddity::UnknownMethod);
    }
    if !facts.is_modern() && call.phases.may_be_unopened() {
        call.fault(Oddity::EarlyRequest);
    }
}

/// Applies the changes that sending the call makes to the channel. Its answer may make more.
pub fn advance(channel: &mut Channel, call: &Call, facts: &Facts) {
    channel.era = next_era(channel.era, call, facts);
    match call.input {
        input if input.is_initialize() && !facts.is_modern_only() => {
            channel.handshakes_in_flight += 1;
            channel.client_capabilities.push(call.params()["capabilities"].clone());
        }
        Input::Initialized => {
            channel.initialized_sent = true;
            let after = channel.settled.after(Input::Initialized);
            // On HTTP it has counted only once it is accepted.
            let has_counted =
                channel.kind == Kind::Pipe && call.form == Form::Legal && !call.message.is_batch();
            channel.settled = if has_counted { after } else { channel.settled.union(after) };
        }
        input if input.is_modern() && facts.is_modern() && channel.settled.is(Phase::Fresh) => {
            channel.settled = Phases::only(Phase::Stateless);
        }
        _ => {}
    }
}

fn next_era(era: Era, call: &Call, facts: &Facts) -> Era {
    let is_modern = call.input.is_modern() && facts.is_modern();
    match era {
        Era::Untouched if is_modern && call.is_modern() && call.form <= Form::BadParams => {
            Era::Modern
        }
        Era::Untouched | Era::Legacy if is_modern => Era::Mixed,
        Era::Untouched => Era::Legacy,
        Era::Modern if call.input.is_initialize() || call.input == Input::Initialized => Era::Mixed,
        unchanged => unchanged,
    }
}
