//! Finds one secret in text, however the text spells it.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use regex::{Regex, RegexBuilder};
use std::ops::Range;
use std::sync::OnceLock;

/// Shorter base64 would turn up by chance.
const SHORTEST_BASE64: usize = 5;
/// How much of a secret's start is recognised where a quotation cuts it short.
const SHORTEST_START: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A short word or number, such as the password `test`. It also occurs by chance, so it counts
    /// only where it stands alone.
    Word,
    Text,
    Base64,
}

#[derive(Clone)]
pub(super) struct Pattern {
    pub text: String,
    kind: Kind,
    /// The longest run of letters and digits, which no escaping changes. Most output lacks it, and
    /// then the regular expression is never built.
    anchor: String,
    spellings: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// The secret itself, and its base64 in both alphabets at each offset within a longer text.
    pub fn all_for(secret: &str) -> Vec<Self> {
        let is_all = |test: fn(&u8) -> bool| secret.as_bytes().iter().all(test);
        let is_simple = is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit);
        let is_word = secret.len() < 6 || (is_simple && secret.len() <= 12);
        let mut all = vec![Self::new(secret, if is_word { Kind::Word } else { Kind::Text })];
        for offset in 0..3_usize {
            let bytes = [&[0; 2][..offset], secret.as_bytes()].concat();
            // The characters at either end also depend on the neighbouring bytes.
            let own = (offset * 8).div_ceil(6)..bytes.len() * 8 / 6;
            for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
                let text = &alphabet.encode(&bytes)[own.clone()];
                if text.len() >= SHORTEST_BASE64 && all.iter().all(|known| known.text != text) {
                    all.push(Self::new(text, Kind::Base64));
                }
            }
        }
        all
    }

    fn new(text: &str, kind: Kind) -> Self {
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
        let anchor = runs.max_by_key(|run| run.len()).unwrap_or_default().to_owned();
        Self { text: text.to_owned(), kind, anchor, spellings: OnceLock::new() }
    }

    pub fn is_word(&self) -> bool {
        self.kind == Kind::Word
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if text.contains(&self.anchor) {
            match self.spellings.get_or_init(|| self.compile()) {
                Some(spellings) => found.extend(spellings.find_iter(text).map(|it| it.range())),
                None => {
                    found.extend(text.match_indices(&self.text).map(|(at, it)| at..at + it.len()))
                }
            }
        }
        match self.kind {
            Kind::Word => found.retain(|span| stands_alone(text, span)),
            Kind::Text | Kind::Base64 => found.extend(self.find_cut_short(text)),
        }
        found
    }

    /// The span with the characters at the edges of base64, which hold a few bits of the secret.
    pub fn widen(&self, text: &str, span: Range<usize>) -> Range<usize> {
        if self.kind != Kind::Base64 {
            return span;
        }
        let is_digit = |c: char| c.is_ascii_alphanumeric() || "+/-_".contains(c);
        let before = usize::from(is_joined(&text[..span.start], is_digit));
        let after = &text[span.end..];
        let rest = after.strip_prefix(is_digit).unwrap_or(after).trim_start_matches('=');
        span.start - before..text.len() - rest.len()
    }

    /// Summaries quote the start of a long value and add an ellipsis, perhaps in mid-secret.
    fn find_cut_short<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let start = &self.text[..self.text.ceil_char_boundary(SHORTEST_START)];
        text.match_indices(start).filter_map(move |(at, _)| {
            let pairs = text[at..].chars().zip(self.text.chars());
            let same = pairs.take_while(|(seen, own)| seen == own).map(|(seen, _)| seen.len_utf8());
            let end = at + same.sum::<usize>();
            (text[end..].starts_with('…') || text[end..].starts_with("...")).then_some(at..end)
        })
    }

    /// None for a value too long for a regular expression, which is then found only as it is.
    fn compile(&self) -> Option<Regex> {
        let pattern: String = self.text.chars().map(spellings).collect();
        RegexBuilder::new(&pattern).size_limit(64 << 20).build().ok()
    }
}

/// A regular expression for `c` in JSON, a string literal, a URL, a JSON Pointer or HTML. Encoders
/// differ in which characters they escape, so each character is matched by itself.
fn spellings(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.to_string();
    }
    let (mut bytes, mut units) = ([0; 4], [0; 2]);
    let (bytes, units) = (c.encode_utf8(&mut bytes).as_bytes(), c.encode_utf16(&mut units));
    let escaped: [String; 4] = [
        bytes.iter().map(|byte| format!("%(?:25)*{byte:02x}")).collect(),
        bytes.iter().map(|byte| format!(r"\\+x{byte:02x}")).collect(),
        units.iter().map(|unit| format!(r"\\+u{unit:04x}")).collect(),
        format!("&#{0};|&#x{0:x};", u32::from(c)),
    ];
    let special = match c {
        ' ' => r"\+|",
        '\n' => r"\\+n|",
        '\r' => r"\\+r|",
        '\t' => r"\\+t|",
        '~' => "~0|",
        '/' => "~1|",
        '&' => "&amp;|",
        '<' => "&lt;|",
        '>' => "&gt;|",
        '"' => "&quot;|",
        _ => "",
    };
    let literal = regex::escape(&c.to_string());
    format!(r"(?:{special}(?i-u:{})|\\*{literal})", escaped.join("|"))
}

/// Whether the span is neither a piece of a longer name, such as `postgres_query` or `error.code`,
/// nor the key of a JSON member.
fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let is_key = after.trim_start_matches('\\').starts_with("\":");
    !is_key
        && !is_joined(before.strip_suffix(['-', '.']).unwrap_or(before), is_letter)
        && !after.strip_prefix(['-', '.']).unwrap_or(after).starts_with(is_letter)
}

/// Whether `before` ends in such a character that is not the end of an escape like `\n` or `%20`.
fn is_joined(before: &str, is_letter: impl Fn(char) -> bool) -> bool {
    let back = |distance: usize| before.as_bytes().iter().rev().nth(distance - 1).copied();
    let is_escape = back(2) == Some(b'\\')
        || back(3) == Some(b'%')
        || (back(6), back(5)) == (Some(b'\\'), Some(b'u'));
    before.ends_with(is_letter) && !is_escape
}
