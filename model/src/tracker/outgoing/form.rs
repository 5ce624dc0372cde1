//! Classifies a client message by its bytes, whatever its sender meant by it.

use crate::lenient::{self, Fidelity};
use crate::tracker::state::{Form, Oddity};
use crate::wire::{Id, Message};
use serde_json::{Map, Value};

pub(super) type Defect = (Form, Oddity);

/// What is wrong with the message as a whole.
pub fn of_bytes(message: &Message) -> Option<Defect> {
    let Some(json) = message.json() else {
        return Some((Form::Unreadable, Oddity::Unparseable));
    };
    match message.fidelity() {
        Fidelity::NotUtf8 => Some((Form::Unreadable, Oddity::NotUtf8)),
        Fidelity::Repaired => Some((Form::Unreadable, Oddity::Unrepresentable)),
        Fidelity::Pruned => None,
        Fidelity::Exact => (lenient::written_members(message.bytes()) != count_members(json))
            .then_some((Form::Unreadable, Oddity::RepeatedKey)),
    }
}

/// What is wrong with one part's envelope.
pub fn of_envelope(part: &Value, id: Option<&Id>) -> Option<Defect> {
    let Some(members) = part.as_object() else {
        return Some((Form::Invalid, Oddity::NoMessage));
    };
    if part["jsonrpc"] != "2.0" {
        return Some((Form::Invalid, Oddity::WrongJsonRpc));
    }
    match members.get("method") {
        Some(Value::String(_)) => of_id(part, id).or_else(|| of_call(members)),
        None if members.contains_key("result") != members.contains_key("error") => None,
        _ => Some((Form::Invalid, Oddity::MalformedMethod)),
    }
}

fn of_id(part: &Value, id: Option<&Id>) -> Option<Defect> {
    match id? {
        Id::Null => Some((Form::Invalid, Oddity::NullId)),
        Id::Other(_) if !part["id"].is_number() => Some((Form::Invalid, Oddity::IdOfWrongType)),
        Id::Text(_) => None,
        _ if part["id"].is_i64() => None,
        _ => Some((Form::Doubtful, Oddity::IdNotInt64)),
    }
}

fn of_call(members: &Map<String, Value>) -> Option<Defect> {
    const ENVELOPE: [&str; 4] = ["jsonrpc", "id", "method", "params"];
    if members.keys().any(|key| !ENVELOPE.contains(&key.as_str())) {
        return Some((Form::Doubtful, Oddity::ExtraMember));
    }
    let meta = match members.get("params")? {
        Value::Object(params) => params.get("_meta")?,
        Value::Null | Value::Array(_) => {
            return Some((Form::Doubtful, Oddity::ParamsNoObject));
        }
        _ => return Some((Form::Invalid, Oddity::ParamsNoObject)),
    };
    let is_token =
        |token: &Value| token.is_string() || (token.is_i64() && !Id::of(token).is_huge());
    let is_sound = meta.is_object() && meta.get("progressToken").is_none_or(is_token);
    (!is_sound).then_some((Form::Doubtful, Oddity::MalformedMeta))
}

/// How many object members the value holds, at any depth.
fn count_members(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count_members).sum(),
        Value::Object(map) => map.values().map(count_members).sum::<usize>() + map.len(),
        _ => 0,
    }
}
