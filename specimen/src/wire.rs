//! JSON-RPC messages, read from bytes and written as text. Ids keep their exact spelling.

use super::Config;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const RESOURCE_NOT_FOUND: i64 = -32002;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// How many levels are kept of params that `Value` cannot hold whole. No handler looks deeper.
const LOSSY_DEPTH: usize = 80;

pub enum Input {
    One(Message),
    Batch(Vec<Message>),
    NotJson,
    NotUtf8,
}

pub enum Message {
    Request(Request),
    Notification { method: String, params: Value },
    Response { id: Value, result: Option<Value> },
    Invalid(Option<Id>),
}

pub struct Request {
    pub id: Id,
    pub method: String,
    pub params: Value,
}

/// The JSON text of a string or an integer.
#[derive(Clone)]
pub struct Id(pub String);

#[derive(Clone)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Value>,
}

impl Input {
    pub fn request(&self) -> Option<&Request> {
        match self {
            Self::One(Message::Request(request)) => Some(request),
            _ => None,
        }
    }

    pub fn parse(bytes: &[u8], config: &Config) -> Self {
        let Ok(text) = str::from_utf8(bytes) else {
            return Self::NotUtf8;
        };
        let Ok(whole) = serde_json::from_str::<&RawValue>(text) else {
            return Self::NotJson;
        };
        let parse = |raw: &RawValue| Message::parse(raw, config);
        match items(whole) {
            Some(members) if !members.is_empty() => {
                Self::Batch(members.into_iter().map(parse).collect())
            }
            _ => Self::One(parse(whole)),
        }
    }
}

impl Message {
    fn parse(raw: &RawValue, config: &Config) -> Self {
        let Some(members) = members(raw) else {
            return Self::Invalid(None);
        };
        let member = |name: &str| members.get(name).map(|raw| parse_lossy(raw, LOSSY_DEPTH));
        let id = members.get("id").map(|raw| Id::parse(raw));
        let params = member("params");
        let versioned = member("jsonrpc").is_some_and(|version| version == "2.0")
            || config.fault("jsonrpc.invalid-request");
        let structured = params.as_ref().is_none_or(Value::is_object);
        let params = params.unwrap_or_default();
        let scalar = params.is_string() || params.is_number() || params.is_boolean();
        let answers = members.contains_key("result") || members.contains_key("error");
        match (member("method"), id) {
            (None, _) if answers => {
                Self::Response { id: member("id").unwrap_or_default(), result: member("result") }
            }
            (Some(Value::String(method)), None) if versioned && !scalar => {
                Self::Notification { method, params }
            }
            (Some(Value::String(method)), Some(Some(id))) if versioned && structured => {
                Self::Request(Request { id, method, params })
            }
            (_, id) => Self::Invalid(id.flatten()),
        }
    }
}

fn members(raw: &RawValue) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(raw.get()).ok()
}

fn items(raw: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(raw.get()).ok()
}

/// Parses as much of the JSON as `Value` can hold. It cannot hold very deep nesting, a number
/// beyond the range of a double, or half a surrogate pair.
fn parse_lossy(raw: &RawValue, depth: usize) -> Value {
    if let Ok(value) = serde_json::from_str(raw.get()) {
        return value;
    }
    let inner = |raw| parse_lossy(raw, depth - 1);
    match raw.get().as_bytes().first() {
        _ if depth == 0 => Value::Null,
        Some(b'{') => {
            (members(raw).into_iter().flatten()).map(|(name, raw)| (name, inner(raw))).collect()
        }
        Some(b'[') => items(raw).into_iter().flatten().map(inner).collect(),
        Some(b'"') => char::REPLACEMENT_CHARACTER.to_string().into(),
        _ => f64::MAX.into(),
    }
}

impl Id {
    fn parse(raw: &RawValue) -> Option<Self> {
        let text = raw.get();
        let whole = |number: f64| number == number.trunc();
        (text.starts_with('"') || text.parse().is_ok_and(whole)).then(|| Self(text.to_owned()))
    }

    pub fn is(&self, value: &Value) -> bool {
        serde_json::from_str::<Value>(&self.0).is_ok_and(|own| own == *value)
    }

    /// Whether it is a number that a double may not hold exactly.
    pub fn is_huge(&self) -> bool {
        let huge = |number: f64| number.abs() >= 2f64.powi(53);
        self.0.parse().is_ok_and(huge)
    }
}

impl RpcError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub fn with(mut self, data: Value) -> Self {
        self.data = Some(data);
        self
    }

    pub fn to_json(&self) -> Value {
        let mut error = json!({"code": self.code, "message": self.message});
        if let Some(data) = &self.data {
            error["data"] = data.clone();
        }
        error
    }

    /// The whole error response. `id` is none when the request's could not be read.
    pub fn response(&self, id: Option<&Id>, config: &Config) -> String {
        let error = self.to_json();
        match id {
            Some(Id(id)) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#),
            None if config.style("absent-id") => format!(r#"{{"jsonrpc":"2.0","error":{error}}}"#),
            None => format!(r#"{{"jsonrpc":"2.0","id":null,"error":{error}}}"#),
        }
    }
}

pub fn notification(method: &str, params: impl std::fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#)
}

/// The same JSON in ASCII alone, as Python writes it.
pub fn escape_non_ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}
