//! Patterns, with which a pin's test describes an answer. The test keeps a note of each thing that
//! it receives, as a list of facts. `templates/export/standalone/legend.txt` lists the facts.

use serde_json::Value;

/// Facts that one note must have, or must lack if they start with `!`.
pub type Pattern = Vec<String>;

pub fn step(number: usize) -> String {
    format!("step={number}")
}

pub fn refuses(number: usize) -> String {
    format!("refuses={number}")
}

pub fn pointer_to(parent: &str, key: &str) -> String {
    let quoted = Value::from(key).to_string();
    format!("{parent}/{}", quoted[1..quoted.len() - 1].replace('/', "~1"))
}

/// A scalar's JSON, or a container's brackets.
pub fn spelling(value: &Value) -> String {
    match value {
        Value::Object(_) => "{}".to_owned(),
        Value::Array(_) => "[]".to_owned(),
        scalar => scalar.to_string().trim_end_matches(".0").to_owned(),
    }
}

/// One item of the array at `at` has all these facts, whose pointers start at that item.
pub fn some_item(at: &str, facts: Pattern) -> Pattern {
    // The empty pointer asks only that there is an item.
    if facts == [""] {
        return vec![format!("{at}/0")];
    }
    let nested = facts.into_iter().map(|fact| format!(">{fact}"));
    [format!("{at}/*")].into_iter().chain(nested).collect()
}
