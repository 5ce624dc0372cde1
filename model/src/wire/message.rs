//! Bytes from the wire, and the JSON in them, parsed once.

use crate::lenient::{self, Fidelity};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

/// The length to which `abridge` cuts a string. It is a multiple of four, so base64 stays valid.
const ABRIDGED_BYTES: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct Message {
    bytes: Bytes,
    parsed: OnceLock<(Option<Value>, Fidelity)>,
}

impl Message {
    pub fn parse(bytes: Vec<u8>) -> Self {
        let parsed = OnceLock::from(read(&bytes));
        Self { bytes: bytes.into(), parsed }
    }

    /// `json` must be shallow enough to walk by recursion.
    pub fn from_json(json: Value) -> Self {
        Self {
            bytes: serde_json::to_vec(&json).unwrap_or_default().into(),
            parsed: OnceLock::from((Some(json), Fidelity::Exact)),
        }
    }

    /// Frees the parsed JSON, which takes many times as much memory as the bytes. The message is
    /// parsed again when its JSON is next needed.
    pub fn shelve(self: &mut Arc<Self>) {
        match Arc::get_mut(self) {
            Some(message) => drop(message.parsed.take()),
            None => *self = Arc::new(Self { bytes: self.bytes.clone(), parsed: OnceLock::new() }),
        }
    }

    /// Cuts each long string short, so that a message which has been judged takes little room.
    pub fn abridge(self: &mut Arc<Self>) {
        if self.bytes.len() > ABRIDGED_BYTES
            && let Some(mut json) = self.borrow_from_shelf().json().cloned()
        {
            cut_strings(&mut json);
            *self = Arc::new(Self::from_json(json));
            self.shelve();
        }
    }

    pub fn is_shelved(&self) -> bool {
        self.parsed.get().is_none()
    }

    /// The message with its JSON. A shelved one is parsed into a copy, and so stays small itself.
    pub fn borrow_from_shelf(&self) -> Cow<'_, Self> {
        match self.parsed.get() {
            Some(_) => Cow::Borrowed(self),
            None => {
                Cow::Owned(Self { bytes: self.bytes.clone(), parsed: read(&self.bytes).into() })
            }
        }
    }

    fn parsed(&self) -> &(Option<Value>, Fidelity) {
        self.parsed.get_or_init(|| read(&self.bytes))
    }

    pub(crate) fn fidelity(&self) -> Fidelity {
        self.parsed().1
    }

    /// The members of a batch, or the one value of any other message.
    pub(crate) fn parts(&self) -> &[Value] {
        match &self.parsed().0 {
            Some(Value::Array(parts)) if !parts.is_empty() => parts,
            other => other.as_slice(),
        }
    }

    /// Whether one of the parts is meant as JSON-RPC. A line of a JSON log is stray output, and not
    /// a damaged message.
    pub(crate) fn is_jsonrpc(part: &Value) -> bool {
        let has = |member| part.get(member).is_some();
        has("jsonrpc") || (has("id") && (has("result") || has("error")))
    }

    pub(crate) fn is_batch(&self) -> bool {
        matches!(&self.parsed().0, Some(Value::Array(parts)) if !parts.is_empty())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn json(&self) -> Option<&Value> {
        self.parsed().0.as_ref()
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

fn cut_strings(json: &mut Value) {
    match json {
        Value::String(text) => text.truncate(text.floor_char_boundary(ABRIDGED_BYTES)),
        Value::Array(items) => items.iter_mut().for_each(cut_strings),
        Value::Object(members) => members.values_mut().for_each(cut_strings),
        _ => {}
    }
}

fn read(bytes: &[u8]) -> (Option<Value>, Fidelity) {
    match serde_json::from_slice(bytes) {
        Ok(json) => (Some(json), Fidelity::Exact),
        Err(_) => lenient::parse(bytes),
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored<'a> {
    Text(Cow<'a, str>),
    Bytes { base64: String },
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match std::str::from_utf8(&self.bytes) {
            Ok(text) => Stored::Text(text.into()),
            Err(_) => Stored::Bytes { base64: BASE64_STANDARD.encode(&self.bytes) },
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::parse(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into_owned().into_bytes(),
            Stored::Bytes { base64 } => {
                BASE64_STANDARD.decode(base64).map_err(serde::de::Error::custom)?
            }
        }))
    }
}
