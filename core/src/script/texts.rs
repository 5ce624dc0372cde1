//! Visits all the text that a step sends or expects.

use super::{Action, Step};
use serde_json::{Map, Value};

/// Gives the replacement for a text, or none to leave it. The flag is true for text that is part
/// of a message's structure: a key, or the name of a method.
type Rewrite<'a> = &'a mut dyn FnMut(&str, bool) -> Option<String>;

impl Step {
    /// Labels, and the pointers of `$from`, belong to the script itself and are left alone.
    pub fn rewrite_texts(&mut self, rewrite: Rewrite<'_>) {
        match &mut self.action {
            Action::Send(message) => in_value(message, rewrite),
            Action::Raw(bytes) => *bytes = in_bytes(bytes, rewrite),
            Action::Http { url: Some(url), .. } => in_text(url, false, rewrite),
            _ => {}
        }
        in_members(&mut self.headers, rewrite);
        in_members(&mut self.answers, rewrite);
        if let Some(expect) = &mut self.expect {
            expect.result.iter_mut().chain(&mut expect.error).for_each(|it| in_value(it, rewrite));
            in_members(&mut expect.headers, rewrite);
        }
    }
}

fn in_text(text: &mut String, is_structure: bool, rewrite: Rewrite<'_>) {
    if let Some(new) = rewrite(text, is_structure) {
        *text = new;
    }
}

fn in_bytes(bytes: &[u8], rewrite: Rewrite<'_>) -> Vec<u8> {
    let mut new = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let rewritten = rewrite(chunk.valid(), false);
        new.extend(rewritten.as_deref().unwrap_or(chunk.valid()).as_bytes());
        new.extend(chunk.invalid());
    }
    new
}

fn in_value(value: &mut Value, rewrite: Rewrite<'_>) {
    match value {
        Value::String(text) => in_text(text, false, rewrite),
        Value::Array(items) => items.iter_mut().for_each(|item| in_value(item, rewrite)),
        Value::Object(members) if members.contains_key("$from") => {
            members.get_mut("else").into_iter().for_each(|it| in_value(it, rewrite));
        }
        Value::Object(members) => in_members(members, rewrite),
        _ => {}
    }
}

fn in_members(members: &mut Map<String, Value>, rewrite: Rewrite<'_>) {
    for (mut key, mut value) in std::mem::take(members) {
        match &mut value {
            Value::String(name) if key == "method" => in_text(name, true, rewrite),
            value => in_value(value, rewrite),
        }
        in_text(&mut key, true, rewrite);
        members.insert(key, value);
    }
}
