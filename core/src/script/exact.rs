//! Keeps JSON as raw bytes where parsing it into a [`Value`] would change it.

use super::{Action, Hole};
use serde_json::Value;
use serde_json::value::RawValue;

/// Any decimal with more digits than this may change on its way through an `f64`.
const FLOAT_DIGITS: usize = 17;

impl Action {
    /// Sends `json` as a value if that loses nothing, and otherwise as raw text on one line.
    pub(super) fn of_json(json: &str) -> Self {
        match serde_json::from_str(json) {
            Ok(value) if is_lossless(&value, json) => Self::Send(value),
            _ => Self::verbatim(json),
        }
    }

    /// Sends again what a real client sent. Anything in it that looks like a hole is sent as it is.
    pub fn captured(bytes: &[u8]) -> Self {
        let Ok(json) = serde_json::from_slice::<&RawValue>(bytes) else {
            return Self::Raw(bytes.to_vec());
        };
        match Self::of_json(json.get()) {
            Self::Send(value) if !Hole::all_in(&value).is_empty() => Self::verbatim(json.get()),
            action => action,
        }
    }

    fn verbatim(json: &str) -> Self {
        Self::Raw(tokens(json).flat_map(str::bytes).collect())
    }
}

/// Whether parsing `json` into `value` rounded no number and dropped no repeated key.
fn is_lossless(value: &Value, json: &str) -> bool {
    let mut colons = 0;
    for token in tokens(json) {
        if token == ":" {
            colons += 1;
        } else if token.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && !is_exact_number(token)
        {
            return false;
        }
    }
    colons == member_count(value)
}

fn is_exact_number(number: &str) -> bool {
    if !number.contains(['.', 'e', 'E']) {
        return number != "-0" && (number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok());
    }
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    let digits = mantissa.replace(['-', '.'], "");
    let significant = digits.trim_matches('0').len();
    significant <= FLOAT_DIGITS && (significant == 0 || number.parse() != Ok(0.0))
}

fn member_count(value: &Value) -> usize {
    match value {
        Value::Object(object) => object.len() + object.values().map(member_count).sum::<usize>(),
        Value::Array(items) => items.iter().map(member_count).sum(),
        _ => 0,
    }
}

/// The strings, numbers, words and punctuation of well-formed JSON.
fn tokens(mut json: &str) -> impl Iterator<Item = &str> {
    let is_punctuation = |c: char| matches!(c, '{' | '}' | '[' | ']' | ':' | ',');
    std::iter::from_fn(move || {
        json = json.trim_start();
        let length = match json.chars().next()? {
            '"' => string_length(json),
            first if is_punctuation(first) => Some(1),
            _ => json.find(|c: char| is_punctuation(c) || c.is_whitespace()),
        };
        let (token, rest) = json.split_at(length.unwrap_or(json.len()));
        json = rest;
        Some(token)
    })
}

fn string_length(json: &str) -> Option<usize> {
    let mut escaped = false;
    let closing = json.bytes().skip(1).position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    closing.map(|index| index + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_that_a_value_would_alter_stays_text() {
        let deep = "[".repeat(300) + &"]".repeat(300);
        for json in [
            r#"{"id":18446744073709551616}"#,
            r#"{"id":1e999}"#,
            r#"{"id":1e-999}"#,
            r#"{"id":-0}"#,
            r#"{"id":0.12345678901234567890123}"#,
            r#"{"a":{"id":1,"\u0069d":2}}"#,
            r#"{"text":"\ud800 \" : "}"#,
            &deep,
        ] {
            assert_eq!(Action::of_json(json), Action::Raw(json.into()));
        }
    }

    #[test]
    fn ordinary_json_becomes_a_value() {
        let json = r#"{"id": 9007199254740993, "a:\\": [1.50, -2e3, 0.0, "1e999:"]}"#;
        assert!(matches!(Action::of_json(json), Action::Send(_)));
    }

    #[test]
    fn kept_text_fits_on_one_line() {
        let action = Action::of_json("{\r\n  \"a b\": 1,\n  \"a b\": true\n}");
        assert_eq!(action, Action::Raw(br#"{"a b":1,"a b":true}"#.into()));
    }
}
