//! Reads a file as text, and says on which line it is wrong.

use super::typos::with_likely_typo;
use crate::failure::Failure;
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

/// Reads UTF-8, or the encoding that a byte-order mark names. Anything else is refused, because a
/// wrong guess could silently change a message or a secret. A NUL is refused too, since it suggests
/// UTF-16 without a mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ParseError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let Some(at) = text.find(if is_malformed { char::REPLACEMENT_CHARACTER } else { '\0' }) else {
        return Ok(text);
    };
    let cause = "this is not text in UTF-8, nor in UTF-16 with a byte-order mark; save it as UTF-8";
    Err(ParseError::at_offset(&text, at, cause))
}

pub fn line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// The text of a file that the user named.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    let bytes = std::fs::read(path).map_err(|cause| Failure::unreadable(path, &cause))?;
    let text = decode(&bytes).map_err(|error| error.in_file(path.display()))?;
    Ok(text.into_owned())
}

/// What is wrong with an input file, and where.
#[derive(Debug)]
pub struct ParseError {
    pub line: usize,
    pub cause: String,
}

impl ParseError {
    pub fn at(line: usize, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { line, cause }
    }

    /// The error is on the line that holds this byte of `text`.
    pub fn at_offset(text: &str, offset: usize, cause: impl Into<String>) -> Self {
        Self::at(1 + line_feeds(&text.as_bytes()[..offset]), cause)
    }

    /// What a parser said of these bytes of `text`. Only the line's number is shown, since the line
    /// may hold a token.
    pub fn of_syntax(text: &str, span: Option<Range<usize>>, cause: &str) -> Self {
        let Self { line, .. } = Self::at_offset(text, span.map_or(0, |span| span.start), "");
        Self::at(line, with_likely_typo(cause, text, line))
    }

    pub fn in_file(self, name: impl std::fmt::Display) -> Failure {
        Failure::Usage(format!("{name}:{}: {}", self.line, self.cause))
    }
}
