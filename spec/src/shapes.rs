//! JSON Schemas for the messages of each revision.

use crate::Revision;
use serde_json::{Value, json};

/// Something that a server sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape<'a> {
    /// The `result` that answers a request with this method.
    Result(&'a str),
    /// A `result` whose `resultType` is `input_required`.
    InputRequired,
    /// A whole notification with this method.
    Notification(&'a str),
    /// A whole request with this method.
    Request(&'a str),
    /// The `data` of an error with this code.
    ErrorData(i64),
}

/// A self-contained JSON Schema, or `None` if the revision does not define the shape.
pub fn schema(_revision: Revision, _shape: Shape<'_>) -> Option<Value> {
    None
}

/// The schema of `params` in a client's request or notification, or `None` if the revision
/// has no such method. Judge a message without `params` as if they were `{}`.
pub fn client_params(_revision: Revision, _method: &str) -> Option<Value> {
    Some(json!({"type": "object"}))
}
