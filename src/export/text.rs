//! Encodes what a test sends and expects as printable text. `@@...@@` marks stand for variables,
//! unprintable bytes and long repetitions, and every template expands them.

use mcp_lockstep_core::report::text::wrap_words;
use std::fmt::Write;

/// The columns that an export fills.
pub const WIDTH: usize = 100;
/// A repetition of at least this many bytes is written as a mark.
const LONG_RUN: usize = 200;
const LONGEST_UNIT: usize = 8;

/// Text to look for, and what stands for it.
pub type Substitute = (String, String);

pub fn mark(name: &str) -> String {
    format!("@@{name}@@")
}

pub fn encode(bytes: &[u8], substitutes: &[Substitute]) -> String {
    let mut out = String::new();
    for chunk in bytes.utf8_chunks() {
        encode_text(chunk.valid(), substitutes, &mut out);
        chunk.invalid().iter().for_each(|&byte| push_byte(byte, &mut out));
    }
    out
}

fn encode_text(mut rest: &str, substitutes: &[Substitute], out: &mut String) {
    while let Some(next) = rest.chars().next() {
        let substitute =
            substitutes.iter().find(|(text, _)| !text.is_empty() && rest.starts_with(text));
        let taken = if let Some((text, marked)) = substitute {
            *out += marked;
            text.len()
        } else if let Some((unit, times)) = run(rest) {
            *out += &mark(&format!("*{times} {unit}"));
            unit.len() * times
        } else {
            if is_plain(next) {
                out.push(next);
            } else {
                rest[..next.len_utf8()].bytes().for_each(|byte| push_byte(byte, out));
            }
            next.len_utf8()
        };
        rest = &rest[taken..];
    }
}

/// Whether a source file can hold it as it is: compilers refuse the marks that reorder text.
pub fn is_plain(c: char) -> bool {
    c != '@'
        && !c.is_control()
        && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

fn push_byte(byte: u8, out: &mut String) {
    let _ = write!(out, "@@#{byte}@@");
}

/// The short text that `rest` starts by repeating at length, and how many times.
fn run(rest: &str) -> Option<(&str, usize)> {
    (1..=LONGEST_UNIT).find_map(|length| {
        let unit = rest.get(..length)?;
        let times =
            rest.as_bytes().chunks(length).take_while(|&chunk| chunk == unit.as_bytes()).count();
        (times * length >= LONG_RUN && unit.chars().all(is_plain)).then_some((unit, times))
    })
}

/// Wraps a paragraph for a comment. It drops control characters, so that a server's text cannot end
/// the comment.
pub fn wrap(paragraph: &str) -> Vec<String> {
    let words = paragraph.split(|c: char| c.is_whitespace() || (c != '@' && !is_plain(c)));
    wrap_words(&Vec::from_iter(words.filter(|word| !word.is_empty())).join(" "), WIDTH - 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_source_file_cannot_hold_becomes_marks() {
        let cursor = [("c1".to_owned(), mark("2 /result/nextCursor"))];
        assert_eq!(
            encode(b"[\"c1\",\"\xff\n\"]", &cursor),
            "[\"@@2 /result/nextCursor@@\",\"@@#255@@@@#10@@\"]"
        );
        assert_eq!(encode(b"a@@", &[]), "a@@#64@@@@#64@@");
        assert_eq!(encode(format!("<{}>", "é!".repeat(500)).as_bytes(), &[]), "<@@*500 é!@@>");
    }
}
