//! Quotes a server's text in our own sentences.

use std::fmt::Display;

const QUOTED_BYTES: usize = 240;

/// Puts the text on one line and shortens it. It cuts between words, so that a secret in the text
/// stays whole and can still be redacted.
pub fn quote(text: impl Display) -> String {
    let text = text.to_string();
    let mut quoted = String::new();
    for word in text.split_whitespace().flat_map(|word| [word, " "]) {
        for piece in word.split_inclusive('"') {
            if quoted.len() + piece.len() > QUOTED_BYTES {
                return quoted + "…";
            }
            quoted.push_str(piece);
        }
    }
    quoted.trim_end().to_owned()
}
