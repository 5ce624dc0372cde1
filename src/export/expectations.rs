//! A step's `expect` as patterns.

use super::notes::{self, Pattern, pointer_to, spelling};
use super::text::{borrowed, encode};
use super::turns::{Turn, Turns};
use crate::script::Hole;
use crate::target::FIXTURE_HOLE;
use serde_json::Value;

/// Each has to match a note. Without an `expect`, any result will do.
pub fn patterns(turns: &Turns, turn: &Turn) -> Vec<Pattern> {
    let owner = if turn.expects_anonymous_refusal() { notes::refuses } else { notes::step };
    let owned = |facts: Pattern| [vec![owner(turn.number)], facts].concat();
    let Some(expect) = &turn.step.expect else {
        return vec![owned(vec!["/result".into(), "!/result/isError=true".into()])];
    };
    let reply = match (&expect.result, &expect.error) {
        (Some(result), _) => list(turns, result, "/result"),
        (_, Some(Value::Object(any))) if any.is_empty() => vec!["refused".into()],
        (_, Some(error)) => list(turns, error, "/error"),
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

fn list(turns: &Turns, wanted: &Value, at: &str) -> Pattern {
    if let Some(hole) = Hole::of(wanted) {
        return list_hole(turns, hole, at);
    }
    match wanted {
        Value::Object(members) if !members.is_empty() => {
            members.iter().flat_map(|(key, it)| list(turns, it, &pointer_to(at, key))).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().flat_map(|item| list(turns, item, &format!("{at}/*"))).collect()
        }
        Value::Bool(false) if at == "/result/isError" => {
            vec!["/result".into(), format!("!{at}=true")]
        }
        Value::Object(_) | Value::Array(_) => vec![literal(at)],
        Value::String(text) if text.contains(FIXTURE_HOLE) => vec![literal(at)],
        scalar => vec![literal(&format!("{at}={}", spelling(scalar)))],
    }
}

fn list_hole(turns: &Turns, hole: Hole, at: &str) -> Pattern {
    match hole {
        Hole::Repeat { text, times } => list(turns, &text.repeat(times).into(), at),
        Hole::Nest(depth) => vec![literal(&(at.to_owned() + &"/*".repeat(depth.max(1) - 1)))],
        Hole::From { label, pointer, fallback } => {
            let source = turns.labelled(label);
            let number = source.map_or(0, |source| source.number);
            match (source.and_then(|source| source.answer.at(pointer)), fallback) {
                (None, Some(fallback)) => list(turns, fallback, at),
                (seen, _) => list_borrowed(&seen.unwrap_or("".into()), number, pointer, at),
            }
        }
    }
}

/// The answer to step `number` gives the values, and `seen` their arrangement.
fn list_borrowed(seen: &Value, number: usize, from: &str, at: &str) -> Pattern {
    let inner = |seen, from: String, at: String| list_borrowed(seen, number, &from, &at);
    match seen {
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .flat_map(|(key, it)| inner(it, pointer_to(from, key), pointer_to(at, key)))
            .collect(),
        Value::Array(items) if !items.is_empty() => (items.iter().enumerate())
            .flat_map(|(index, it)| inner(it, format!("{from}/{index}"), format!("{at}/*")))
            .collect(),
        Value::Object(_) | Value::Array(_) => vec![literal(at)],
        Value::String(_) => vec![format!("{}=\"{}\"", literal(at), borrowed(number, from))],
        _ => vec![format!("{}={}", literal(at), borrowed(number, from))],
    }
}

fn header(turns: &Turns, name: &str, wanted: &Value) -> Pattern {
    match (Hole::of(wanted), wanted) {
        (Some(Hole::From { label, pointer, fallback }), _) => {
            let source = turns.labelled(label).filter(|it| it.answer.at(pointer).is_some());
            if let (None, Some(fallback)) = (source, fallback) {
                return header(turns, name, fallback);
            }
            vec![format!("header:{name}={}", borrowed(source.map_or(0, |it| it.number), pointer))]
        }
        (Some(Hole::Repeat { text, times }), _) => header(turns, name, &text.repeat(times).into()),
        (_, Value::Null) => vec!["status".into(), format!("!header:{name}")],
        (_, Value::String(value)) => {
            let item = |it: &str| literal(&format!("header:{name}~{}", it.trim().to_lowercase()));
            value.split([',', ';']).map(item).collect()
        }
        _ => vec![format!("header:{name}")],
    }
}
