//! Cuts a byte stream into messages, however it is chunked.

pub mod lines;
pub mod sse;

/// One line, body or event is longer than its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a message is longer than the limit")]
pub struct TooLong;
