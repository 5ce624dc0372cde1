//! The pieces of a script.

use serde_json::{Value, json};
use std::fmt::Display;

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn handshake() -> [Value; 2] {
    let params = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {"sampling": {}, "elicitation": {}, "roots": {}},
        "clientInfo": {"name": "test", "version": "1"},
    });
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    [request(0, "initialize", params), initialized]
}

pub fn lines(values: impl IntoIterator<Item: Display>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}
