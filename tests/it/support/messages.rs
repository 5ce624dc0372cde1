//! The pieces of a script.

use serde_json::{Value, json};
use std::fmt::Display;

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn lines(values: impl IntoIterator<Item: Display>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}
