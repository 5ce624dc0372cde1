//! Says where in a reply a value is, also when it is inside the reply's text.

use serde_json::{Map, Value, json};

/// How to get from the value at a `$from`'s pointer to the value that is wanted. The parts apply in
/// the order of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extraction<'a> {
    /// The value is JSON written as text, and this pointer leads into it.
    pub json: Option<&'a str>,
    /// The value is prose, and the word that follows this text is wanted.
    pub after: Option<&'a str>,
    /// `number` or `string`: what a number, or a string of digits, is sent as.
    pub convert_to: Option<&'a str>,
}

impl<'a> Extraction<'a> {
    pub const KEYS: [&'static str; 3] = ["json", "after", "as"];

    /// None if one of the keys has a value that makes no sense.
    pub fn read(hole: &'a Map<String, Value>) -> Option<Self> {
        let text = |key| hole.get(key).map_or(Some(None), |value| value.as_str().map(Some));
        let read = Self { json: text("json")?, after: text("after")?, convert_to: text("as")? };
        let is_pointer = read.json.is_none_or(|it| it.is_empty() || it.starts_with('/'));
        let is_type = matches!(read.convert_to, None | Some("number" | "string"));
        (is_pointer && is_type).then_some(read)
    }

    pub fn is_whole_value(&self) -> bool {
        *self == Self::default()
    }

    pub fn apply(&self, mut value: Value) -> Option<Value> {
        if let Some(pointer) = self.json {
            value =
                serde_json::from_str::<Value>(value.as_str()?).ok()?.pointer_mut(pointer)?.take();
        }
        if let Some(after) = self.after {
            let (_, rest) = value.as_str()?.split_once(after)?;
            let word = words_in(rest).next().filter(|(start, _)| *start == 0)?.1.to_owned();
            value = word.into();
        }
        match (self.convert_to, value) {
            (Some("number"), Value::String(digits)) => digits.parse::<i64>().ok().map(Value::from),
            (Some("string"), Value::Number(number)) => Some(number.to_string().into()),
            (_, value) => Some(value),
        }
    }
}

/// A place in a reply, as a `$from` names it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Locator {
    pub pointer: String,
    pub json: Option<String>,
    pub after: Option<String>,
}

impl Locator {
    /// The hole that takes the value at this place from the reply to the step with this label.
    pub fn hole(&self, label: &str) -> Value {
        let mut hole = json!({"$from": label, "pointer": self.pointer});
        for (key, part) in [("json", &self.json), ("after", &self.after)] {
            if let Some(part) = part {
                hole[key] = part.as_str().into();
            }
        }
        hole
    }
}

/// The words of prose, each with its offset. A word is made of letters, digits, `-` and `_`, and
/// may have `.` or `/` inside it.
pub fn words_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_inner = |c: char| c == '.' || c == '/';
    let pieces =
        text.split(move |c: char| !(c.is_alphanumeric() || "-_".contains(c) || is_inner(c)));
    let words = pieces.map(move |piece| piece.trim_matches(is_inner));
    let words = words.filter(|word| word.chars().any(char::is_alphanumeric));
    words.map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}
