//! The patterns in an `expect`. A pattern matches a value that contains it, unless it is an operator.

use serde_json::{Map, Value};

pub const EXACTLY: &str = "$exactly";
pub const NOT: &str = "$not";
/// How much of a value is quoted in a description of a mismatch.
const QUOTED_CHARS: usize = 160;

#[derive(Clone, Copy)]
pub enum Operator<'a> {
    /// Matches this value alone. Nothing inside it is an operator.
    Exactly(&'a Value),
    /// Matches whatever this pattern does not, and so also a member that is absent.
    Not(&'a Value),
}

impl<'a> Operator<'a> {
    pub fn of(pattern: &'a Value) -> Option<Self> {
        pattern.get(EXACTLY).map(Self::Exactly).or(pattern.get(NOT).map(Self::Not))
    }

    /// Whether there is one at any depth.
    pub fn is_in(pattern: &Value) -> bool {
        Operator::of(pattern).is_some() || children(pattern).any(Self::is_in)
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(Map::values);
    members.chain(value.as_array().into_iter().flatten())
}

/// Refuses an operator with other keys beside it, since those would never be checked.
pub fn check_operators(pattern: &Value) -> Result<(), String> {
    let operator = match Operator::of(pattern) {
        Some(Operator::Exactly(_)) => EXACTLY,
        Some(Operator::Not(_)) => NOT,
        None => return children(pattern).try_for_each(check_operators),
    };
    let mut keys = pattern.as_object().into_iter().flat_map(Map::keys);
    match keys.find(|key| *key != operator) {
        Some(other) => Err(format!(
            "{operator:?} must be the only key of its object, but {other:?} is beside it"
        )),
        None if operator == NOT => check_operators(&pattern[NOT]),
        None => Ok(()),
    }
}

pub fn is_wildcard(pattern: &Value) -> bool {
    pattern.as_object().is_some_and(Map::is_empty)
}

/// Describes the first part of `wanted` that `got` does not match. `at` is the pointer to `got`,
/// which is none for an absent member.
pub fn mismatch(wanted: &Value, got: Option<&Value>, at: &str) -> Option<String> {
    let expected = |what: String| {
        Some(format!("expected {what} at {at}, got {}", got.map_or("nothing".to_owned(), quote)))
    };
    match (Operator::of(wanted), wanted, got) {
        (Some(Operator::Exactly(value)), _, Some(got)) if is_equal(value, got) => None,
        (Some(Operator::Not(pattern)), ..) if mismatch(pattern, got, at).is_some() => None,
        (Some(_), ..) => expected(describe(wanted)),
        // The specification gives it this default.
        (_, Value::Bool(false), None) if at == "/result/isError" => None,
        (_, _, Some(_)) if is_wildcard(wanted) => None,
        (_, Value::Object(wanted), Some(Value::Object(got))) => {
            wanted.iter().find_map(|(key, it)| mismatch(it, got.get(key), &format!("{at}/{key}")))
        }
        (_, Value::Array(wanted), Some(got @ Value::Array(items))) => {
            let is_absent =
                |wanted: &&Value| items.iter().all(|it| mismatch(wanted, Some(it), at).is_some());
            let absent = describe(wanted.iter().find(is_absent)?);
            Some(format!("expected {absent} among {at}, got {}", quote(got)))
        }
        (_, _, Some(got)) if is_equal(wanted, got) => None,
        _ => expected(quote(wanted)),
    }
}

/// The order of members does not count, and nor does the way that a number is written.
fn is_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_equal(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => a == b,
    }
}

/// What a pattern asks for, in words that can follow "expected".
pub fn describe(pattern: &Value) -> String {
    match Operator::of(pattern) {
        Some(Operator::Exactly(value)) => format!("exactly {}", quote(value)),
        Some(Operator::Not(inner)) => match Operator::of(inner) {
            Some(Operator::Not(twice_negated)) => describe(twice_negated),
            Some(Operator::Exactly(value)) => format!("anything but {}", quote(value)),
            None if is_wildcard(inner) => "nothing".to_owned(),
            None if inner.is_object() || inner.is_array() => {
                format!("a value that does not contain {}", quote(inner))
            }
            None => format!("anything but {}", quote(inner)),
        },
        None => quote(pattern),
    }
}

pub fn quote(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn operators_match_at_any_depth_and_explain_a_mismatch() {
        let got = json!({"n": 1.0, "items": [{"id": 1, "tags": []}, {"id": 2}], "q": {"$not": 1}});
        for met in [
            json!({"n": {"$exactly": 1}, "q": {"$exactly": {"$not": 1}}}),
            json!({"items": {"$exactly": [{"tags": [], "id": 1}, {"id": 2}]}}),
            json!({"items": [{"$exactly": {"id": 2}}, {"$not": {"id": 2}}]}),
            json!({"items": {"$not": [{"id": 3}]}, "absent": {"$not": {}}}),
            json!({"isError": {"$not": true}, "n": {"$not": {"$not": 1}}}),
            json!({"$not": {"$exactly": {}}}),
        ] {
            assert_eq!(mismatch(&met, Some(&got), "/result"), None, "{met}");
        }
        for (unmet, sentence) in [
            (json!({"n": {"$not": 1}}), "anything but 1 at /result/n, got 1.0"),
            (json!({"n": {"$not": {}}}), "nothing at /result/n, got 1.0"),
            (json!({"m": {"$exactly": null}}), "exactly null at /result/m, got nothing"),
            (json!({"items": {"$exactly": []}}), "exactly [] at /result/items"),
            (json!({"items": {"$exactly": [{"id": 2}, {"id": 1, "tags": []}]}}), "exactly ["),
            (
                json!({"items": [{"$exactly": {"id": 1}}]}),
                r#"exactly {"id":1} among /result/items"#,
            ),
            (
                json!({"items": {"$not": [{"id": 2}]}}),
                r#"a value that does not contain [{"id":2}]"#,
            ),
            (json!({"isError": {"$not": false}}), "anything but false at /result/isError"),
            (json!({"$not": {"q": {"$exactly": {"$not": 1}}}}), "a value that does not contain"),
        ] {
            let said = mismatch(&unmet, Some(&got), "/result").unwrap_or_default();
            assert!(said.starts_with(&format!("expected {sentence}")), "{unmet}: {said}");
        }
    }
}
