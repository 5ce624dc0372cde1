//! Turns a file's bytes into text.

use super::Flaw;
use std::borrow::Cow;

/// Reads UTF-8, or the encoding that a byte-order mark names. Anything else is refused, since a
/// guess could change a message or a secret without a word. No text file holds a NUL.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Flaw> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let Some(at) = text.find(if is_malformed { char::REPLACEMENT_CHARACTER } else { '\0' }) else {
        return Ok(text);
    };
    let cause = "this is not text in UTF-8, nor in UTF-16 with a byte-order mark; save it as UTF-8";
    Err(Flaw::at(1 + line_feeds(&text.as_bytes()[..at]), cause))
}

pub fn line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
