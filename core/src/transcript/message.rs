//! What can be told from one JSON-RPC message alone: its kind, and which side sends its method.

use crate::script::read::Members;
use serde_json::Value;
use serde_json::value::RawValue;

const SERVER_ONLY: [&str; 10] = [
    "sampling/createMessage",
    "elicitation/create",
    "roots/list",
    "notifications/message",
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
    "notifications/elicitation/complete",
    "notifications/subscriptions/acknowledged",
];
/// Either side may send these, but in practice servers do.
const USUALLY_SERVER: [&str; 2] = ["notifications/progress", "notifications/tasks/status"];

/// How the names begin of the methods that the specification gives to clients alone.
const CLIENT_FAMILIES: [&str; 6] =
    ["tools/", "resources/", "prompts/", "completion/", "logging/", "subscriptions/"];
const CLIENT_ONLY: [&str; 4] = [
    "initialize",
    "server/discover",
    "notifications/initialized",
    "notifications/roots/list_changed",
];

/// Whether `json` is a JSON-RPC message or a batch.
pub fn is_message(json: &str) -> bool {
    let batch: Option<Vec<&RawValue>> = serde_json::from_str(json).ok();
    let first = batch.and_then(|batch| batch.first().map(|first| first.get()));
    Members::of(first.unwrap_or(json)).is_some_and(|members| members.is_message())
}

pub fn method(message: &Value) -> Option<&str> {
    message.get("method")?.as_str()
}

pub fn cancelled_id(message: &Value) -> Option<&Value> {
    let id = message.pointer("/params/requestId");
    id.filter(|_| method(message) == Some("notifications/cancelled"))
}

/// The server request that a response answers, where its result could answer no other.
pub fn answered_method(response: &Value) -> Option<&'static str> {
    let result = response.get("result")?;
    let has = |member| result.get(member).is_some();
    if result["roots"].is_array() {
        Some("roots/list")
    } else if has("model") && has("role") {
        Some("sampling/createMessage")
    } else if matches!(result["action"].as_str(), Some("accept" | "decline" | "cancel")) {
        Some("elicitation/create")
    } else {
        None
    }
}

pub fn is_response(message: &Value) -> bool {
    method(message).is_none() && message.get("result").or(message.get("error")).is_some()
}

/// Whether the method is one that a server would not send.
pub fn is_client_method(method: &str) -> bool {
    !SERVER_ONLY.contains(&method) && !method.starts_with("notifications/") && method != "ping"
}

/// Whether the specification gives the method to clients, and to them alone.
pub fn is_known_client_method(method: &str) -> bool {
    CLIENT_ONLY.contains(&method) || CLIENT_FAMILIES.iter().any(|it| method.starts_with(it))
}

/// Whether only a server sends the method, or in practice no client does.
pub fn is_server_method(method: &str) -> bool {
    SERVER_ONLY.contains(&method) || USUALLY_SERVER.contains(&method)
}
