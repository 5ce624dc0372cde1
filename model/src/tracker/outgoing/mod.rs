//! Enters what the client sent in the history, and works out what it is owed.

mod era;
mod form;
mod http_request;
mod ids;
mod routing;

use super::lifecycle::{Duty, Input, Phase};
use super::state::{Call, Channel, Form, History, Kind, MAIN, Oddity, Unanswerable, Wait};
use super::tasks;
use crate::shapes;
use crate::wire::{Exchange, Facts, HttpRequest, Id, Message, names};
use mcp_lockstep_spec::Revision;
use serde_json::{Map, Value};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

/// Servers commonly cap batches, which the specification does not forbid.
const LONGEST_BATCH: usize = 20;

/// Returns the indexes of the calls in the message.
pub fn sent(
    history: &mut History,
    exchange: Exchange,
    step: Option<usize>,
    message: &Arc<Message>,
    http: Option<&HttpRequest>,
) -> Range<usize> {
    let first = history.calls.len();
    match http {
        Some(request) => {
            let channel = http_request::open(history, exchange, step, message, request);
            if let Some(channel) = channel.filter(|_| request.method == "POST") {
                enter(history, exchange, step, channel, message, http);
            }
        }
        None if message.bytes().trim_ascii_end().contains(&b'\n') => {
            for line in message.bytes().split(|byte| *byte == b'\n') {
                enter(
                    history,
                    exchange,
                    step,
                    MAIN,
                    &Arc::new(Message::parse(line.to_vec())),
                    None,
                );
            }
            // A server that reads JSON values rather than lines sees all these lines as one message.
            history.channels[MAIN].unreadable.push(message.clone());
        }
        None => enter(history, exchange, step, MAIN, message, None),
    }
    history.calls_by_exchange.insert(exchange, first..history.calls.len());
    first..history.calls.len()
}

fn enter(
    history: &mut History,
    exchange: Exchange,
    step: Option<usize>,
    channel: usize,
    message: &Arc<Message>,
    http: Option<&HttpRequest>,
) {
    let byte_defect = form::of_bytes(message);
    if byte_defect.is_some() {
        let channel = &mut history.channels[channel];
        channel.unreadable.push(message.clone());
        channel.is_state_unknown |=
            message.json().is_none() && message.text().contains("\"initialize\"");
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
            method: json["method"].as_str().unwrap_or_default().to_owned(),
            form: Form::Legal,
            input: Input::Notification,
            phases: history.channels[channel].phases(),
            revision: None,
            oddities: Vec::new(),
            illegal: false,
            extreme: false,
            ambiguous: false,
            mismatch: None,
            cancelled: false,
            look_alike_cancelled: false,
            acknowledged: false,
            answer: None,
        };
        if let Some((form, oddity)) = defect {
            call.form = form;
            call.fault(oddity);
        }
        // Bytes that are neither UTF-8 nor JSON can trip a decoder or a parser, so they get both traits.
        if message.json().is_none() && std::str::from_utf8(message.bytes()).is_err() {
            call.fault(Oddity::NotUtf8);
        }
        era::place(&mut call, &history.channels[channel], &history.facts);
        if let Some(request) = http {
            http_request::apply(&mut call, history, request);
        }
        classify(&mut call, &history.channels[channel], &history.facts);
        register(history, call);
    }
}

fn classify(call: &mut Call, channel: &Channel, facts: &Facts) {
    let known = call.oddities.len();
    let extremes = Oddity::extremes(call.message.bytes().len(), call.json(), call.id.as_ref());
    call.oddities.extend(extremes.into_iter().flatten());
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
            call.oddities.push(Oddity::UnknownMethod);
        }
        return;
    };
    static NO_PARAMS: LazyLock<Value> = LazyLock::new(|| Map::new().into());
    if call.method().starts_with("notifications/") != call.id.is_none() {
        call.form = Form::Doubtful;
        call.fault(if call.id.is_none() {
            Oddity::RequestWithoutId
        } else {
            Oddity::NotificationWithId
        });
    } else if !schema.is_valid(call.json().get("params").unwrap_or(&NO_PARAMS)) {
        call.form = Form::BadParams;
        call.fault(if call.params().is_null() {
            Oddity::MissingParams
        } else {
            Oddity::MalformedParams
        });
    }
    let needed = names::capability_for(call.method(), revision);
    let declared = channel.capabilities(call.revision, facts);
    if needed.zip(declared).is_some_and(|(needed, declared)| declared[needed].is_null()) {
        call.fault(Oddity::UndeclaredCapability);
    }
    if call.method() != "resources/read" && call.target().is_some_and(names::is_made_up) {
        call.oddities.push(Oddity::UnknownName);
    }
    // Only 2025-11-25 defines this member, but a server may act on it in any revision.
    if call.params().get("task").is_some() && !call.asks_for_task() {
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
        call.oddities.push(Oddity::Batch);
    } else {
        call.form = call.form.max(Form::Doubtful);
        call.fault(Oddity::Batch);
    }
}

/// How the call comes at a wrong point of the lifecycle.
fn misplacement(call: &Call, channel: &Channel) -> Option<Oddity> {
    let is_second = channel.handshakes + channel.handshakes_in_flight > 0;
    match call.input {
        _ if call.is_modern() || call.form >= Form::Invalid => None,
        input if input.is_initialize() => is_second.then_some(Oddity::SecondInitialize),
        Input::Initialized if call.phases.may_be_unopened() => Some(Oddity::EarlyInitialized),
        Input::Initialized if channel.kind != Kind::Sessionless && channel.initialized_sent => {
            Some(Oddity::SecondInitialized)
        }
        Input::Request if call.phases.may_be_unopened() => Some(Oddity::EarlyRequest),
        Input::Request if !channel.initialized_sent => Some(Oddity::RequestBeforeInitialized),
        Input::Notification if call.is_notification() && call.phases.may_be_unopened() => {
            Some(Oddity::EarlyNotification)
        }
        _ => None,
    }
}

fn register(history: &mut History, mut call: Call) {
    let index = history.calls.len();
    ids::track(history, &mut call, index);
    tasks::sent(history, &mut call);
    match call.method() {
        "notifications/cancelled" if call.id.is_none() => ids::cancel(history, &mut call),
        // The client's own answers belong to no step.
        "" if call.form == Form::Legal && call.step.is_some() => {
            call.fault(Oddity::UnsolicitedResponse);
            // 2026-07-28 has no responses from the client, so it prescribes no status for one.
            call.ambiguous |= call.is_modern();
        }
        _ => {}
    }
    let channel = &mut history.channels[call.channel];
    if call.is_notification() && call.form == Form::Legal {
        channel.last_notification = Some(index);
    }
    if call.form >= Form::Invalid {
        channel.note_unanswerable(Unanswerable::Malformed);
    } else if call.form != Form::Legal || call.extreme || (call.method().is_empty() && call.illegal)
    {
        channel.note_unanswerable(Unanswerable::Unusual);
    }
    if call.illegal
        && call.wait == Wait::Owed
        && call.phases.may_be_unopened()
        && call.phases.duty(call.input) == Duty::Either
    {
        call.wait = Wait::Hoped;
    }
    channel.had_illegal_input |= call.illegal;
    let (before, owner) = (channel.phases(), call.channel);
    era::advance(channel, &call, &history.facts);
    if channel.phases() != before || call.input.is_initialize() {
        history.spread_phases(owner);
    }
    if call.id.is_some() {
        history.channels[owner].open.insert(index);
    }
    history.calls.push(call);
}
