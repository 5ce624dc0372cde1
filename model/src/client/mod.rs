//! Enters what the client sent in the ledger, and works out what it is owed.

mod era;
mod form;
pub mod http;
mod ids;
pub mod mirror;
mod routing;
pub mod values;

use crate::call::{Call, Form, SECOND_INITIALIZE, Wait};
use crate::channel::{Channel, Kind, NamelessError};
use crate::id::Id;
use crate::ledger::{Ledger, MAIN};
use crate::lifecycle::{Duty, Input, Phase};
use crate::{Exchange, Facts, HttpRequest, Message, names, shapes};
use mcp_lockstep_spec::Revision;
use serde_json::{Map, Value};
use std::sync::Arc;

/// Servers commonly cap batches, which the specification does not forbid.
const LONGEST_BATCH: usize = 20;

pub fn sent(
    ledger: &mut Ledger,
    exchange: Exchange,
    step: Option<usize>,
    message: &Arc<Message>,
    http: Option<&HttpRequest>,
) {
    let first = ledger.calls.len();
    match http {
        Some(request) => {
            let channel = http::open(ledger, exchange, step, message, request);
            if let Some(channel) = channel.filter(|_| request.method == "POST") {
                enter(ledger, exchange, step, channel, message, http);
            }
        }
        None if message.bytes().trim_ascii_end().contains(&b'\n') => {
            for line in message.bytes().split(|byte| *byte == b'\n') {
                enter(ledger, exchange, step, MAIN, &Arc::new(Message::parse(line.to_vec())), None);
            }
            // A server that reads JSON values rather than lines sees the whole.
            ledger.channels[MAIN].unreadable.push(message.clone());
        }
        None => enter(ledger, exchange, step, MAIN, message, None),
    }
    ledger.calls_by_exchange.insert(exchange, first..ledger.calls.len());
}

fn enter(
    ledger: &mut Ledger,
    exchange: Exchange,
    step: Option<usize>,
    channel: usize,
    message: &Arc<Message>,
    http: Option<&HttpRequest>,
) {
    let byte_defect = form::of_bytes(message);
    if byte_defect.is_some() {
        let channel = &mut ledger.channels[channel];
        channel.unreadable.push(message.clone());
        channel.muddled |= message.json().is_none() && message.text().contains("\"initialize\"");
    }
    for part in 0..message.parts().len().max(1) {
        let json = message.parts().get(part).unwrap_or(&Value::Null);
        let is_response = json.get("method").is_none()
            && (json.get("result").is_some() || json.get("error").is_some());
        let id = Id::in_message(message, part).filter(|_| !is_response);
        let defect = byte_defect.or_else(|| form::of_envelope(json, id.as_ref()));
        let mut call = Call {
            exchange,
            step,
            channel,
            message: message.clone(),
            part,
            wait: if id.is_some() { Wait::Owed } else { Wait::No },
            id,
            is_subscription: json["method"] == "subscriptions/listen",
            form: Form::Legal,
            input: Input::Notification,
            phases: ledger.channels[channel].phases(),
            revision: None,
            oddities: Vec::new(),
            illegal: false,
            extreme: false,
            ambiguous: false,
            mismatch: None,
            cancelled: false,
            acknowledged: false,
            progress: None,
            answer: None,
        };
        if let Some((form, oddity)) = defect {
            call.form = form;
            call.fault(oddity);
        }
        // Garbage can trip a server's decoder before its parser, so it has both traits.
        if message.json().is_none() && std::str::from_utf8(message.bytes()).is_err() {
            call.fault(form::NOT_UTF8);
        }
        era::place(&mut call, &ledger.channels[channel], &ledger.facts);
        if let Some(request) = http {
            http::apply(&mut call, ledger, request);
        }
        classify(&mut call, &ledger.channels[channel], &ledger.facts);
        register(ledger, call);
    }
}

fn classify(call: &mut Call, channel: &Channel, facts: &Facts) {
    let known = call.oddities.len();
    call.oddities.extend(values::extremes(call));
    call.extreme = call.oddities.len() > known;
    if call.form == Form::Legal && !call.method().is_empty() {
        classify_params(call, channel, facts);
    }
    if call.message.is_batch() {
        classify_batch(call, channel);
    }
    if call.input.is_initialize() && call.form != Form::Legal {
        call.input = Input::InitializeMalformed;
    }
    if let Some(oddity) = misplacement(call, channel) {
        call.fault(oddity);
    }
    if call.form >= Form::Doubtful {
        call.wait = Wait::No;
    }
}

fn classify_params(call: &mut Call, channel: &Channel, facts: &Facts) {
    let era_default =
        if call.input.is_modern() { Revision::MODERN } else { Revision::LATEST_LEGACY };
    let revision = call.revision.unwrap_or(era_default);
    let Some(schema) = shapes::of_client(revision, call.method()) else {
        if names::is_made_up(call.method()) {
            call.oddities.push("unknown method");
        }
        return;
    };
    let no_params = Value::Object(Map::new());
    if call.method().starts_with("notifications/") != call.id.is_none() {
        call.form = Form::Doubtful;
        call.fault(if call.id.is_none() {
            "request without an id"
        } else {
            "notification with an id"
        });
    } else if !schema.is_valid(call.json().get("params").unwrap_or(&no_params)) {
        call.form = Form::BadParams;
        call.fault(if call.params().is_null() { "missing params" } else { "malformed params" });
    }
    let needed = names::capability_for(call.method(), revision);
    let declared = channel.capabilities(call.revision, facts);
    if needed.zip(declared).is_some_and(|(needed, declared)| declared[needed].is_null()) {
        call.fault("undeclared capability");
    }
    if call.target().is_some_and(names::is_made_up) && call.method() != "resources/read" {
        call.oddities.push("unknown name");
    }
    // Tasks are not modelled, and they change what a request returns.
    if call.params().get("task").is_some() {
        call.ambiguous = true;
        call.revision = None;
    }
}

fn classify_batch(call: &mut Call, channel: &Channel) {
    let is_sound = |part: &Value| {
        form::of_envelope(part, part.get("id").map(Id::of).as_ref()).is_none()
            && part["method"].as_str().is_some_and(|method| method != "initialize")
    };
    let allowed = call.revision == Some(Revision::V2025_03_26)
        && channel.revision == call.revision
        && call.phases.is(Phase::Ready);
    if allowed
        && call.message.parts().len() <= LONGEST_BATCH
        && call.message.parts().iter().all(is_sound)
    {
        call.oddities.push("batch");
    } else {
        call.form = call.form.max(Form::Doubtful);
        call.fault("batch");
    }
}

/// How the call comes at a wrong point of the lifecycle.
fn misplacement(call: &Call, channel: &Channel) -> Option<&'static str> {
    let is_second = channel.handshakes + channel.handshakes_in_flight > 0;
    match call.input {
        _ if call.is_modern() || call.form >= Form::Invalid => None,
        input if input.is_initialize() => is_second.then_some(SECOND_INITIALIZE),
        Input::Initialized if call.phases.may_be_unopened() => Some("early initialized"),
        Input::Initialized if channel.kind != Kind::Sessionless && channel.initialized_sent => {
            Some("second initialized")
        }
        Input::Request if call.phases.may_be_unopened() => Some("early request"),
        Input::Request if !channel.initialized_sent => Some("request before initialized"),
        Input::Notification if call.is_notification() && call.phases.may_be_unopened() => {
            Some("early notification")
        }
        _ => None,
    }
}

fn register(ledger: &mut Ledger, mut call: Call) {
    let index = ledger.calls.len();
    ids::track(ledger, &mut call, index);
    match call.method() {
        "notifications/cancelled" if call.id.is_none() => ids::cancel(ledger, &mut call),
        // The client's own answers belong to no step.
        "" if call.form == Form::Legal && call.step.is_some() => {
            call.fault("unsolicited response");
            // 2026-07-28 has no responses from the client, so it prescribes no status for one.
            call.ambiguous |= call.is_modern();
        }
        _ => {}
    }
    let channel = &mut ledger.channels[call.channel];
    if let Some(token) = call.meta("progressToken") {
        channel.by_progress_token.entry(Id::of(token)).or_default().push(index);
    }
    if call.is_notification() && call.form == Form::Legal {
        channel.last_notification = Some(index);
    }
    if call.form >= Form::Invalid {
        channel.excuse(NamelessError::Malformed);
    } else if call.form != Form::Legal || call.extreme || (call.method().is_empty() && call.illegal)
    {
        channel.excuse(NamelessError::Unusual);
    }
    if call.wait == Wait::Owed
        && call.phases.duty(call.input) == Duty::Either
        && call.phases.may_be_unopened()
        && call.illegal
    {
        call.wait = Wait::Hoped;
    }
    channel.tainted |= call.illegal;
    let (before, owner) = (channel.phases(), call.channel);
    era::advance(channel, &call, &ledger.facts);
    if channel.phases() != before || call.input.is_initialize() {
        ledger.spread_phases(owner);
    }
    if call.id.is_some() {
        ledger.channels[owner].open.insert(index);
    }
    ledger.calls.push(call);
}
