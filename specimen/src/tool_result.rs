//! The two simplest results of a tool call.

use serde_json::{Value, json};

pub fn text(text: impl Into<String>) -> Value {
    json!({"content": [{"type": "text", "text": text.into()}]})
}

pub fn failure(reason: impl Into<String>) -> Value {
    let mut result = text(reason);
    result["isError"] = json!(true);
    result
}
