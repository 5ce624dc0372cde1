//! Finds the JSON values in a text, and the lines that they start on.

use crate::files::{ParseError, line_feeds, with_likely_typo};
use crate::script::read::{Members, without_position};
use regex::Regex;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// Keys under which an object may hold a whole transcript.
const LISTS: [&str; 5] = ["messages", "entries", "events", "transcript", "history"];

/// One well-formed JSON value.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub line: usize,
    pub json: &'a str,
}

/// The unread part of a text.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub line: usize,
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { line: 1, rest: text }
    }

    pub fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        self.line += line_feeds(passed.as_bytes());
        self.rest = rest;
    }

    pub fn rest_of_line(&self) -> &'a str {
        self.rest.split_inclusive('\n').next().unwrap_or_default()
    }

    pub fn skip_line(&mut self) {
        self.advance(self.rest_of_line().len());
    }

    /// Skips space, commas, BOMs, comment lines and code fences. False at the end of the text.
    pub fn skip_filler(&mut self) -> bool {
        let is_filler =
            |c: char| c.is_whitespace() || matches!(c, ',' | '\u{feff}' | '\x1a' | '\x1e');
        loop {
            self.advance(self.rest.len() - self.rest.trim_start_matches(is_filler).len());
            if !["#", "//", "```"].iter().any(|mark| self.rest.starts_with(mark)) {
                return !self.rest.is_empty();
            }
            self.skip_line();
        }
    }

    /// Takes the value that starts here.
    pub fn value(&mut self) -> Result<Item<'a>, ParseError> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter::<&RawValue>();
        match values.next() {
            Some(Ok(value)) => {
                let (line, json) = (self.line, value.get());
                self.advance(values.byte_offset());
                Ok(Item { line, json })
            }
            Some(Err(error)) => Err(self.parse_error(&error)),
            None => Err(ParseError::at(self.line, "expected JSON")),
        }
    }

    fn parse_error(&self, error: &serde_json::Error) -> ParseError {
        let opening = self.rest_of_line().trim();
        let spans_lines = opening.starts_with('[') || opening.ends_with(['{', '[']);
        // The parser notices that a line was cut short only when it is on the next one.
        if error.is_eof() || (error.line() > 1 && !spans_lines) {
            return ParseError::at(
                self.line,
                "invalid JSON: the value that starts here is cut short",
            );
        }
        let line = self.line + error.line().saturating_sub(1);
        let cause = format!("invalid JSON: {}", without_position(error));
        ParseError::at(line, with_likely_typo(&cause, self.rest, error.line()))
    }
}

/// Whether the text opens with an object or a list of them, as no log line does.
pub fn opens_as_json(text: &str) -> bool {
    let mut cursor = Cursor::new(text);
    cursor.skip_filler();
    let inner = cursor.rest.trim_start_matches(|c: char| c == '[' || c.is_whitespace());
    let is_shell_group = |rest: &str| ["echo ", "printf "].iter().any(|it| rest.starts_with(it));
    inner.starts_with(['{', ']']) && !is_shell_group(inner[1..].trim_start())
}

/// The text as a terminal or an editor shows it: without colour codes, and in lines even if they
/// end in a carriage return alone. Neither can be part of a JSON string.
pub fn as_displayed(mut text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\x1b') {
        let colour = Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid");
        text = colour.replace_all(&text, "").into_owned().into();
    }
    if text.contains('\n') { text } else { text.replace('\r', "\n").into() }
}

pub fn all_values(mut cursor: Cursor<'_>) -> Result<Vec<Item<'_>>, ParseError> {
    let mut items = Vec::new();
    while cursor.skip_filler() {
        items.push(cursor.value()?);
    }
    Ok(items)
}

/// The list that `item` is or holds. An array that is alone in its file lists messages; it is not
/// one batch, which would have no handshake before it.
pub fn list_in(item: Item<'_>) -> Option<Item<'_>> {
    if item.json.starts_with('[') {
        return Some(item);
    }
    let members = Members::of(item.json).filter(|m| !m.is_message() && !m.is_header())?;
    let list = LISTS.iter().find_map(|key| members.json(key))?;
    list.starts_with('[').then(|| item.part(list))
}

/// The elements of `array`, whose text has to start with `[`.
pub fn elements(array: Item<'_>) -> Result<Vec<Item<'_>>, ParseError> {
    all_values(Cursor { line: array.line, rest: &array.json[1..array.json.len() - 1] })
}

impl<'a> Item<'a> {
    /// The item for `json`, which is a slice of this item's text.
    pub fn part(self, json: &'a str) -> Self {
        let offset = json.as_ptr().addr() - self.json.as_ptr().addr();
        let line = self.line + line_feeds(&self.json.as_bytes()[..offset]);
        Self { line, json }
    }
}
