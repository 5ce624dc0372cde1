//! Redacts JSON text without changing its structure, its layout or its other values.

use super::{REDACTED, Secrets, Words};
use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;
use std::sync::LazyLock;

/// A string or a number in well-formed JSON, and the colon after it if it is a key.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*)(\s*:|)"#).expect("the pattern is valid")
});

impl Secrets {
    /// Well-formed JSON stays well-formed, and keeps keys that merely equal a password such as
    /// `error`. Any other text is redacted as [`Self::redact`] does it.
    pub fn redact_json(&self, json: &str) -> String {
        if self.find(json, Words::Included).is_empty() {
            return json.to_owned();
        }
        if serde_json::from_str::<IgnoredAny>(json).is_err() {
            return self.redact(json);
        }
        let redact = |found: &Captures| {
            let (_, [token, colon]) = found.extract();
            let words = if colon.is_empty() { Words::Included } else { Words::Ignored };
            self.redact_token(token, words) + colon
        };
        TOKEN.replace_all(json, redact).into_owned()
    }

    fn redact_token(&self, token: &str, words: Words) -> String {
        if self.find(token, words).is_empty() {
            return token.to_owned();
        }
        // A number, or a string with a lone surrogate, is replaced whole.
        let text = serde_json::from_str::<String>(token).ok();
        Value::from(text.map_or(REDACTED.to_owned(), |text| self.redact_from(0, &text, words)))
            .to_string()
    }
}
