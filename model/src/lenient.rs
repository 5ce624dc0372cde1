//! Reads legal JSON that `serde_json::Value` refuses, so that it is not mistaken for garbage.

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;

/// Below the depth at which `serde_json` gives up.
const KEPT_DEPTH: usize = 100;

/// How closely the parsed JSON follows the bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fidelity {
    #[default]
    Exact,
    /// Very deep containers were emptied.
    Pruned,
    /// A lone surrogate or a number out of range was replaced.
    Repaired,
    NotUtf8,
}

pub fn parse(bytes: &[u8]) -> (Option<Value>, Fidelity) {
    let text = String::from_utf8_lossy(bytes);
    // Skipping checks the grammar alone, and does not recurse.
    if serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return (None, Fidelity::Exact);
    }
    let (tamed, fidelity) = tame(&text);
    let fidelity = match text {
        Cow::Owned(_) => Fidelity::NotUtf8,
        Cow::Borrowed(_) => fidelity,
    };
    (serde_json::from_str(&tamed).ok(), fidelity)
}

fn tame(text: &str) -> (String, Fidelity) {
    let mut tamed = String::new();
    let mut fidelity = Fidelity::Pruned;
    let mut depth = 0usize;
    for token in tokens(text) {
        depth -= usize::from(matches!(token, "]" | "}"));
        if depth <= KEPT_DEPTH {
            let stand_in = stand_in(token);
            if stand_in.is_some() {
                fidelity = Fidelity::Repaired;
            }
            tamed.push_str(stand_in.unwrap_or(token));
        }
        depth += usize::from(matches!(token, "[" | "{"));
    }
    (tamed, fidelity)
}

fn stand_in(token: &str) -> Option<&'static str> {
    let replacement = match token.as_bytes().first()? {
        b'"' => "\"\u{fffd}\"",
        b'-' | b'0'..=b'9' => "1e308",
        _ => return None,
    };
    serde_json::from_str::<Value>(token).is_err().then_some(replacement)
}

/// Splits well-formed JSON into strings, numbers and single characters.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match rest.as_bytes().first()? {
            b'"' => string_length(rest.as_bytes()),
            b'-' | b'0'..=b'9' => rest
                .find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c))
                .unwrap_or(rest.len()),
            _ => 1,
        };
        let (token, after) = rest.split_at_checked(length)?;
        rest = after;
        Some(token)
    })
}

/// The length of the string that opens `bytes`, quotes included. One that never ends takes all
/// the bytes.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    bytes.len()
}

/// The bytes of a JSON text that are in no string. Long strings are skipped quickly.
pub fn outside_strings(mut rest: &[u8]) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        while rest.first() == Some(&b'"') {
            rest = &rest[string_length(rest)..];
        }
        rest.split_off_first().copied()
    })
}

/// How many object members the text spells out; more than its value holds if keys repeat.
pub fn written_members(bytes: &[u8]) -> usize {
    outside_strings(bytes).filter(|byte| *byte == b':').count()
}

/// A key that is written twice in the object at this path. A `Value` keeps only one of the two.
pub fn repeated_key(bytes: &[u8], path: &[&str]) -> Option<String> {
    struct FirstRepeat;
    impl<'de> Visitor<'de> for FirstRepeat {
        type Value = Option<String>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
            let (mut seen, mut repeated) = (HashSet::new(), None);
            while let Some((key, IgnoredAny)) = object.next_entry::<String, _>()? {
                repeated = repeated.or(seen.replace(key));
            }
            Ok(repeated)
        }
    }
    let mut text = std::str::from_utf8(bytes).ok()?;
    for name in path {
        text = serde_json::from_str::<HashMap<String, &RawValue>>(text).ok()?.get(*name)?.get();
    }
    serde_json::Deserializer::from_str(text).deserialize_map(FirstRepeat).ok()?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn very_deep_json_keeps_its_top() {
        let text = format!(r#"{{"x":{}{},"id":7}}"#, "[".repeat(100_000), "]".repeat(100_000));
        let (json, fidelity) = parse(text.as_bytes());
        assert_eq!((json.unwrap()["id"].as_i64(), fidelity), (Some(7), Fidelity::Pruned));
    }

    #[test]
    fn lone_surrogates_and_huge_numbers_are_json() {
        let (json, fidelity) = parse(br#"{"a":"\ud800","b":1e999,"ok":true}"#);
        assert_eq!((json.unwrap()["ok"].as_bool(), fidelity), (Some(true), Fidelity::Repaired));
    }

    #[test]
    fn bad_utf8_is_read_and_marked() {
        let (json, fidelity) = parse(b"{\"id\":1,\"a\":\"\xff\"}");
        assert_eq!((json.unwrap()["id"].as_i64(), fidelity), (Some(1), Fidelity::NotUtf8));
    }

    #[test]
    fn garbage_stays_garbage() {
        assert_eq!(parse(br#"{"id":1"#).0, None);
    }

    #[test]
    fn a_string_that_never_ends_takes_the_rest() {
        for text in [r#"["a,"#, r#"["a,\"#, r#"["a\","#, r#"[""#] {
            assert!(outside_strings(text.as_bytes()).eq(*b"["), "{text}");
        }
    }

    #[test]
    fn colons_in_strings_are_not_members() {
        assert_eq!(written_members(br#"{"a":"\":","a":2}"#), 2);
    }
}
