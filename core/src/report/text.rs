//! Escapes a server's text, so that it cannot control a terminal, break a parser or mislead a
//! reader.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::borrow::Cow;

/// `text` on one line, with every control character written as its JSON escape.
pub fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            c if is_hidden(c) => shown.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => shown.push(c),
        }
    }
    shown
}

/// Like [`line`], but keeps the line breaks.
pub fn block(text: &str) -> String {
    let lines = text.lines().map(|one| line(&one.replace('\t', "    ")));
    lines.collect::<Vec<_>>().join("\n")
}

/// Whether it is a control character, a mark that reorders or hides text, a line separator, or a
/// character that XML cannot hold.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// The first `most` characters, and a mark if there were more.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// A copy of a report or a finding in which every string is safe to show, so that each format has
/// only its own markup left to escape. No field is trusted, since `merge` reads reports from files.
pub fn displayable<T: Serialize + DeserializeOwned>(original: &T) -> T {
    fn escape(key: &str, value: &mut Value) {
        match value {
            // The `text` of a message in an exchange is the only string that keeps its lines.
            Value::String(text) if key == "text" => *text = block(text),
            Value::String(text) => *text = line(text),
            Value::Array(items) => items.iter_mut().for_each(|item| escape(key, item)),
            Value::Object(members) => members.iter_mut().for_each(|(key, it)| escape(key, it)),
            _ => {}
        }
    }
    let mut json = serde_json::json!(original);
    escape("", &mut json);
    serde_json::from_value(json).expect("escaping changes only free text")
}

/// Breaks prose between words, into rows of at most `room` characters. A longer word stays whole.
pub fn wrap_words(prose: &str, room: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for word in prose.split(' ') {
        match rows.last_mut() {
            Some(row) if row.chars().count() + word.chars().count() < room => {
                row.extend([" ", word])
            }
            _ => rows.push(word.to_owned()),
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_overrides_become_escapes() {
        assert_eq!(line("\x1b[2J\u{9b}\u{202e}é\n"), r"\u001b[2J\u009b\u202eé\n");
        assert_eq!(block("a\r\n\tb\rc\0"), "a\n    b\\rc\\u0000");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééé", 2), "éé…");
        assert_eq!(clip("ééé", 3), "ééé");
    }
}
