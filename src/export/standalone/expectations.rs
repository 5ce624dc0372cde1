//! A step's `expect` as patterns.

use super::pattern::{self, Pattern, pointer_to, some_item, spelling};
use super::references::Reference;
use super::turns::{Turn, Turns};
use crate::export::text::encode;
use mcp_lockstep_core::script::Hole;
use serde_json::Value;

/// No note has this fact, so a `$from` that found nothing leaves its expectation unmet, as in a run.
const NOT_FOUND: &str = "a value that no earlier reply gave";

/// The patterns that the turn's answer has to match, the first of which is the one to wait for.
/// Without an `expect`, any result matches.
pub fn patterns(turns: &Turns, turn: &Turn) -> Vec<Pattern> {
    let owner = if turn.expects_anonymous_refusal() { pattern::refuses } else { pattern::step };
    let owned = |facts: Pattern| [vec![owner(turn.number)], facts].concat();
    let Some(expect) = &turn.step.expect else {
        return vec![owned(vec!["/result".into(), "!/result/isError=true".into()])];
    };
    let reply = match (&expect.result, &expect.error) {
        (Some(result), _) => value_pattern(turns, result, "/result"),
        (_, Some(Value::Object(any))) if any.is_empty() => vec!["refused".into()],
        (_, Some(error)) => value_pattern(turns, error, "/error"),
        (None, None) => Pattern::new(),
    };
    let mut head = Pattern::new();
    if turn.http.is_some() {
        head.extend(expect.status.map(|status| format!("status={status}")));
        head.extend(expect.headers.iter().flat_map(|(name, wanted)| header(turns, name, wanted)));
    }
    match turn.is_routed() && !reply.is_empty() && !head.is_empty() {
        true => vec![owned(reply), owned(head)],
        false => vec![owned([reply, head].concat())],
    }
}

fn literal(text: &str) -> String {
    encode(text.as_bytes(), &[])
}

fn value_pattern(turns: &Turns, wanted: &Value, at: &str) -> Pattern {
    if let Some(reference) = turns.reference(wanted) {
        return reference_pattern(&reference, at);
    }
    if let Some(hole) = Hole::of(wanted) {
        return hole_pattern(turns, hole, at);
    }
    match wanted {
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .flat_map(|(key, it)| value_pattern(turns, it, &pointer_to(at, key)))
            .collect(),
        Value::Array(items) => array(at, items.iter().map(|item| value_pattern(turns, item, ""))),
        Value::Bool(false) if at == "/result/isError" => {
            vec!["/result".into(), format!("!{at}=true")]
        }
        Value::Object(_) => vec![literal(at)],
        scalar => {
            let value = turns.encoder.json(spelling(scalar).as_bytes(), &[]);
            vec![format!("{}={value}", literal(at))]
        }
    }
}

/// An array that has, for each of these patterns, an item that matches all of it.
fn array(at: &str, items: impl Iterator<Item = Pattern>) -> Pattern {
    let at = literal(at);
    [format!("{at}=[]")].into_iter().chain(items.flat_map(|item| some_item(&at, item))).collect()
}

fn hole_pattern(turns: &Turns, hole: Hole, at: &str) -> Pattern {
    match hole {
        Hole::Repeat { text, times } => value_pattern(turns, &text.repeat(times).into(), at),
        Hole::Nest(depth) => vec![literal(&(at.to_owned() + &"/0".repeat(depth.max(1) - 1)))],
        Hole::From { fallback: Some(fallback), .. } => value_pattern(turns, fallback, at),
        Hole::From { .. } => vec![NOT_FOUND.into()],
    }
}

fn reference_pattern(reference: &Reference, at: &str) -> Pattern {
    let parts = reference.parts().into_iter();
    match &reference.value {
        Value::Object(members) if members.is_empty() => vec![literal(at)],
        Value::Object(_) => {
            parts.flat_map(|(key, it)| reference_pattern(&it, &pointer_to(at, &key))).collect()
        }
        Value::Array(_) => array(at, parts.map(|(_, it)| reference_pattern(&it, ""))),
        _ => vec![format!("{}={}", literal(at), reference.json())],
    }
}

fn header(turns: &Turns, name: &str, wanted: &Value) -> Pattern {
    if let Some(reference) = turns.reference(wanted) {
        return vec![format!("header:{name}={}", reference.mark())];
    }
    match (Hole::of(wanted), wanted) {
        (Some(Hole::From { fallback: Some(fallback), .. }), _) => header(turns, name, fallback),
        (Some(Hole::From { .. }), _) => vec![NOT_FOUND.into()],
        (Some(Hole::Repeat { text, times }), _) => header(turns, name, &text.repeat(times).into()),
        (_, Value::Null) => vec!["status".into(), format!("!header:{name}")],
        // A test cannot split a secret into items or change its case, so it compares the whole value.
        (_, Value::String(value)) if turns.encoder.has_secret(value) => {
            vec![format!("header:{name}={}", turns.encoder.text(value, &[]))]
        }
        (_, Value::String(value)) => {
            let item = |it: &str| literal(&format!("header:{name}~{}", it.trim().to_lowercase()));
            value.split([',', ';']).map(item).collect()
        }
        _ => vec![format!("header:{name}")],
    }
}
