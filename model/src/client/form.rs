//! Classifies a client message by its bytes, whatever its sender meant by it.

use super::values;
use crate::Message;
use crate::call::Form;
use crate::id::Id;
use crate::judgement::UNPARSEABLE_TRAIT;
use crate::lenient::written_members;
use crate::message::Fidelity;
use serde_json::{Map, Value};

pub type Defect = (Form, &'static str);

pub const NOT_UTF8: &str = "invalid UTF-8";

/// What is wrong with the message as a whole.
pub fn of_bytes(message: &Message) -> Option<Defect> {
    let Some(json) = message.json() else {
        return Some((Form::Unreadable, UNPARSEABLE_TRAIT));
    };
    match message.fidelity() {
        Fidelity::NotUtf8 => Some((Form::Unreadable, NOT_UTF8)),
        Fidelity::Repaired => Some((Form::Unreadable, "lone surrogate or number out of range")),
        Fidelity::Pruned => None,
        Fidelity::Exact => (written_members(message.bytes()) != values::members(json))
            .then_some((Form::Unreadable, "repeated key")),
    }
}

/// What is wrong with one part's envelope.
pub fn of_envelope(part: &Value, id: Option<&Id>) -> Option<Defect> {
    let Some(members) = part.as_object() else {
        return Some((Form::Invalid, "JSON that is no message"));
    };
    if part["jsonrpc"] != "2.0" {
        return Some((Form::Invalid, "wrong jsonrpc member"));
    }
    match members.get("method") {
        Some(Value::String(_)) => of_id(part, id).or_else(|| of_call(members)),
        None if members.contains_key("result") != members.contains_key("error") => None,
        _ => Some((Form::Invalid, "missing or malformed method")),
    }
}

fn of_id(part: &Value, id: Option<&Id>) -> Option<Defect> {
    match id? {
        Id::Null => Some((Form::Invalid, "null id")),
        Id::Other(_) if !part["id"].is_number() => Some((Form::Invalid, "id of a wrong type")),
        Id::Text(_) => None,
        _ if part["id"].is_i64() => None,
        _ => Some((Form::Doubtful, "id that is no 64-bit integer")),
    }
}

fn of_call(members: &Map<String, Value>) -> Option<Defect> {
    const ENVELOPE: [&str; 4] = ["jsonrpc", "id", "method", "params"];
    if members.keys().any(|key| !ENVELOPE.contains(&key.as_str())) {
        return Some((Form::Doubtful, "extra envelope member"));
    }
    let meta = match members.get("params")? {
        Value::Object(params) => params.get("_meta")?,
        Value::Null | Value::Array(_) => {
            return Some((Form::Doubtful, "params that are no object"));
        }
        _ => return Some((Form::Invalid, "params that are no object")),
    };
    let is_token =
        |token: &Value| token.is_string() || (token.is_i64() && !Id::of(token).is_huge());
    let is_sound = meta.is_object() && meta.get("progressToken").is_none_or(is_token);
    (!is_sound).then_some((Form::Doubtful, "malformed _meta"))
}
