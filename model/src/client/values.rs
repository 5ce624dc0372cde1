//! What is unusual about the values in a client message.

use crate::call::Call;
use crate::id::Id;
use serde_json::Value;
use std::collections::BTreeSet;

const DEEP_LEVELS: usize = 24;
/// The smallest body limit among common HTTP frameworks is 100 kB.
const LARGE_BYTES: usize = 60_000;
const LONG_STRING_BYTES: usize = 1000;

/// The ways in which the call goes beyond limits that RFC 8259 lets a server set.
pub fn extremes(call: &Call) -> impl Iterator<Item = &'static str> + use<> {
    let bytes = call.message.bytes().len();
    present([
        (bytes > 2 * DEEP_LEVELS && depth(call.json()) > DEEP_LEVELS, "deep nesting"),
        (bytes > LARGE_BYTES, "large message"),
        (call.id.as_ref().is_some_and(Id::is_huge), "id beyond 2^53"),
    ])
}

/// Legal values that trip servers up. Worked out only for a violation.
pub fn oddities(call: &Call) -> BTreeSet<&'static str> {
    let mut found = BTreeSet::from_iter(match &call.id {
        Some(Id::Integer(0)) => Some("id 0"),
        Some(Id::Integer(..0)) => Some("negative id"),
        Some(id @ Id::Integer(0x8000_0000..)) if !id.is_huge() => Some("id beyond 2^31"),
        Some(Id::Text(text)) if text.is_empty() => Some("empty id"),
        Some(Id::Text(_)) => Some("string id"),
        _ => None,
    });
    any_leaf(call.json(), &mut |leaf| {
        if let Value::String(text) = leaf {
            let is_long = text.len() > LONG_STRING_BYTES && !call.extreme;
            // So that a server which fails on all such text gets one finding, not one for each kind.
            found.extend((!text.is_ascii()).then_some("non-ASCII character"));
            found.extend(
                text.chars().filter_map(odd_character).chain(is_long.then_some("long string")),
            );
        }
        false
    });
    found
}

fn odd_character(character: char) -> Option<&'static str> {
    match character {
        '\u{2028}' | '\u{2029}' | '\u{85}' => Some("line separator"),
        '\u{10000}'.. => Some("astral character"),
        _ => character.is_ascii_control().then_some("control character"),
    }
}

/// How many object members the value holds, at any depth.
pub fn members(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(members).sum(),
        Value::Object(map) => map.values().map(members).sum::<usize>() + map.len(),
        _ => 0,
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn any_leaf(value: &Value, test: &mut impl FnMut(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| any_leaf(item, test)),
        Value::Object(map) => map.values().any(|member| any_leaf(member, test)),
        leaf => test(leaf),
    }
}

fn present<const N: usize>(cases: [(bool, &'static str); N]) -> impl Iterator<Item = &'static str> {
    cases.into_iter().filter_map(|(is_present, name)| is_present.then_some(name))
}
