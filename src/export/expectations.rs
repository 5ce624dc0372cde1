//! A step's `expect` as a pattern.

use super::notes::{self, Pattern, pointer_to, spelling};
use super::turns::Turn;
use crate::script::Hole;
use crate::target::FIXTURE_HOLE;
use serde_json::Value;

/// Without an `expect`, any result.
pub fn pattern(turn: &Turn) -> Result<Pattern, String> {
    let owner = if turn.expects_anonymous_refusal() { notes::refuses } else { notes::step };
    let mut pattern = vec![owner(turn.number)];
    let Some(expect) = &turn.step.expect else {
        return Ok([pattern, vec!["/result".into(), "!/result/isError=true".into()]].concat());
    };
    if !Hole::all_in(&expect.to_json()).is_empty() {
        return Err(format!(
            "the expectation of step {} has a hole; write its value out",
            turn.index + 1
        ));
    }
    match (&expect.result, &expect.error) {
        (Some(result), _) => list(result, "/result", &mut pattern),
        (_, Some(Value::Object(any))) if any.is_empty() => pattern.push("refused".into()),
        (_, Some(error)) => list(error, "/error", &mut pattern),
        (None, None) => {}
    }
    if turn.http.is_some() {
        pattern.extend(expect.status.map(|status| format!("status={status}")));
        pattern.extend(expect.headers.iter().flat_map(|(name, wanted)| header(name, wanted)));
    }
    Ok(pattern)
}

fn list(wanted: &Value, at: &str, pattern: &mut Pattern) {
    match wanted {
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                list(member, &pointer_to(at, key), pattern);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| list(item, &format!("{at}/*"), pattern));
        }
        Value::Bool(false) if at == "/result/isError" => {
            pattern.extend(["/result".into(), format!("!{at}=true")])
        }
        Value::Object(_) | Value::Array(_) => pattern.push(at.to_owned()),
        Value::String(text) if text.contains(FIXTURE_HOLE) => pattern.push(at.to_owned()),
        scalar => pattern.push(format!("{at}={}", spelling(scalar))),
    }
}

fn header(name: &str, wanted: &Value) -> Pattern {
    match wanted {
        Value::Null => vec!["status".into(), format!("!header:{name}")],
        Value::String(value) => {
            let item = |item: &str| format!("header:{name}~{}", item.trim().to_lowercase());
            value.split([',', ';']).map(item).collect()
        }
        _ => vec![format!("header:{name}")],
    }
}
