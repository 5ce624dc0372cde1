//! Bytes from the wire, and the JSON in them, parsed once.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    bytes: Vec<u8>,
    json: Option<Value>,
    fidelity: Fidelity,
}

/// How closely [`Message::json`] follows the bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fidelity {
    #[default]
    Exact,
    /// Very deep containers were emptied.
    Pruned,
    /// A lone surrogate or a number out of range was replaced.
    Repaired,
    NotUtf8,
}

impl Message {
    pub fn parse(bytes: Vec<u8>) -> Self {
        let (json, fidelity) = match serde_json::from_slice(&bytes) {
            Ok(json) => (Some(json), Fidelity::Exact),
            Err(_) => crate::lenient::parse(&bytes),
        };
        Self {
            bytes,
            json,
            fidelity,
        }
    }

    /// `json` must be shallow enough to walk by recursion.
    pub fn from_json(json: Value) -> Self {
        Self {
            bytes: serde_json::to_vec(&json).unwrap_or_default(),
            json: Some(json),
            fidelity: Fidelity::Exact,
        }
    }

    pub(crate) fn fidelity(&self) -> Fidelity {
        self.fidelity
    }

    /// The members of a batch, or the one value of any other message.
    pub(crate) fn parts(&self) -> &[Value] {
        match &self.json {
            Some(Value::Array(parts)) if !parts.is_empty() => parts,
            other => other.as_slice(),
        }
    }

    pub(crate) fn is_batch(&self) -> bool {
        matches!(&self.json, Some(Value::Array(parts)) if !parts.is_empty())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn json(&self) -> Option<&Value> {
        self.json.as_ref()
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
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
            Err(_) => Stored::Bytes {
                base64: BASE64_STANDARD.encode(&self.bytes),
            },
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::parse(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into_owned().into_bytes(),
            Stored::Bytes { base64 } => BASE64_STANDARD
                .decode(base64)
                .map_err(serde::de::Error::custom)?,
        }))
    }
}
