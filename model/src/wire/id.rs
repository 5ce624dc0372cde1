//! Request ids, compared by type and exact value.

use super::message::Message;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::fmt;

/// The largest integer that every JSON implementation holds exactly.
const MAX_SAFE_INTEGER: u128 = (1 << 53) - 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Integer(i128),
    Text(String),
    Null,
    /// Any other value, as JSON.
    Other(String),
}

/// How a response's id differs from the request's id of which it is a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdDamage {
    TypeChanged,
    Rounded,
}

impl Id {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::String(text) => Self::Text(text.clone()),
            Value::Number(number) => match number.as_i128() {
                Some(integer) => Self::Integer(integer),
                None => Self::of_number(&number.to_string()),
            },
            other => Self::Other(other.to_string()),
        }
    }

    /// The id of one of a message's parts. Large numbers are read from the bytes, which `Value` rounds.
    pub fn in_message(message: &Message, part: usize) -> Option<Self> {
        let value = message.parts().get(part)?.get("id")?;
        let written = value.is_f64().then(|| written_id(message, part)).flatten();
        Some(written.map_or_else(|| Self::of(value), Self::of_number))
    }

    fn of_number(text: &str) -> Self {
        let float = text.parse::<f64>().unwrap_or(f64::NAN);
        match text.parse() {
            Ok(integer) => Self::Integer(integer),
            Err(_) if float.fract() == 0.0 && float.abs() < 1e38 => Self::Integer(float as i128),
            Err(_) => Self::Other(float.to_string()),
        }
    }

    pub fn is_valid(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Text(_))
    }

    pub fn is_huge(&self) -> bool {
        matches!(self, Self::Integer(n) if n.unsigned_abs() > MAX_SAFE_INTEGER)
    }

    /// How `self` was damaged, if it is plainly a copy of `original` gone wrong.
    pub fn damage_to(&self, original: &Self) -> Option<IdDamage> {
        match (self, original) {
            (Self::Integer(n), Self::Text(text)) | (Self::Text(text), Self::Integer(n)) => {
                (text.parse() == Ok(*n)).then_some(IdDamage::TypeChanged)
            }
            // The shortest digits that name the same double are what JavaScript writes.
            (Self::Integer(n), Self::Integer(m)) => {
                (*n as f64 == *m as f64).then_some(IdDamage::Rounded)
            }
            _ => None,
        }
    }

    /// The same digits in the other type, which some servers take for the same id.
    pub fn twin(&self) -> Option<Self> {
        match self {
            Self::Text(text) => text.parse().ok().map(Self::Integer),
            Self::Integer(integer) => Some(Self::Text(integer.to_string())),
            Self::Null | Self::Other(_) => None,
        }
    }

    /// The id without quotes.
    pub fn bare(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

fn written_id(message: &Message, part: usize) -> Option<&str> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let text = if message.is_batch() {
        let parts: Vec<&RawValue> = serde_json::from_slice(message.bytes()).ok()?;
        parts.get(part)?.get().as_bytes()
    } else {
        message.bytes()
    };
    Some(serde_json::from_slice::<Envelope>(text).ok()?.id.get())
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(out, "{integer}"),
            Self::Text(text) => write!(out, "{}", Value::from(text.as_str())),
            Self::Null => out.write_str("null"),
            Self::Other(json) => out.write_str(json),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(written: &str) -> Id {
        let message = Message::parse(format!(r#"{{"id":{written}}}"#).into_bytes());
        Id::in_message(&message, 0).unwrap()
    }

    #[test]
    fn type_and_value_both_count() {
        assert_ne!(id("1"), id(r#""1""#));
        assert_ne!(id("9007199254740993"), id("9007199254740992"));
        assert_ne!(id("18446744073709551617"), id("18446744073709551616"));
    }

    #[test]
    fn spelling_does_not_count() {
        assert_eq!(id(r#""é""#), id(r#""\u00e9""#));
        assert_eq!(id("1"), id("1.0"));
        assert_eq!(id("100"), id("1e2"));
    }
}
