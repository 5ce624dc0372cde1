//! Redacts JSON text without changing its structure, its layout or its other values.

use super::{REDACTED, Secrets, Words};
use serde::de::IgnoredAny;
use serde_json::Value;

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
        let (mut clean, mut rest) = (String::with_capacity(json.len()), json);
        while let Some(start) = rest.find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
            let (token, after) = rest[start..].split_at(token_length(&rest[start..]));
            let is_key = after.trim_start().starts_with(':');
            clean += &rest[..start];
            clean +=
                &self.redact_token(token, if is_key { Words::Ignored } else { Words::Included });
            rest = after;
        }
        clean + rest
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

/// Of the string or number that `json` starts with.
fn token_length(json: &str) -> usize {
    let Some(content) = json.strip_prefix('"') else {
        return json
            .find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c))
            .unwrap_or(json.len());
    };
    let mut is_escaped = false;
    let closing = content.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(json.len(), |index| index + 2)
}
