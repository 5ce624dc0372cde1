//! Small helpers for building messages, and the names of things that no server has.

use serde_json::{Value, json};

/// The name of a tool or a prompt that no server has.
pub const MISSING: &str = "lockstep-missing";
pub const MISSING_URI: &str = "lockstep-missing://a";
/// A session id, request id or token that nobody handed out.
pub const NEVER_ISSUED: &str = "lockstep-never-issued";
/// A notification that a client of any handshake revision may send at any time.
pub const ROOTS_CHANGED: &str = "notifications/roots/list_changed";

/// Null params are left out.
pub fn notification(method: &str, params: Value) -> Value {
    with_params(json!({"jsonrpc": "2.0", "method": method}), params)
}

/// Null params are left out.
pub fn with_params(mut message: Value, params: Value) -> Value {
    if !params.is_null() {
        message["params"] = params;
    }
    message
}

/// Removes a member, and keeps the order of the others.
pub fn remove(object: &mut Value, member: &str) {
    if let Some(object) = object.as_object_mut() {
        object.shift_remove(member);
    }
}
