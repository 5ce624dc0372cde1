//! Reads a tool's reply: whether it succeeded, its text, and the values in it that could be handles.

use super::names;
use crate::pointer;
use crate::script::{Locator, words_in};
use mcp_lockstep_model::reads_as_failure;
use serde_json::Value;

/// The most values that are taken from one reply.
const MAX_VALUES: usize = 200;
const LONGEST_VALUE: usize = 200;
/// Only this much of a text is searched for values.
const SEARCHED_BYTES: usize = 16 << 10;

/// A value in a reply that a later call could use.
#[derive(Clone, Debug)]
pub struct Found {
    pub value: Value,
    /// The words of its member's name. None for a word of prose.
    pub name: Vec<String>,
    /// The words of the enclosing member's name, or the words before it in prose.
    pub context: Vec<String>,
    pub locator: Locator,
}

/// A part of a reply that holds what the tool has to say.
pub enum Document<'a> {
    /// `structuredContent`, or a list of resources.
    Structured(&'a Value),
    /// JSON that was written as text.
    Parsed(Value),
    Prose(&'a str),
}

impl Document<'_> {
    /// None for prose.
    pub fn json(&self) -> Option<&Value> {
        match self {
            Self::Structured(json) => Some(json),
            Self::Parsed(json) => Some(json),
            Self::Prose(_) => None,
        }
    }
}

pub fn succeeded(reply: &Value) -> bool {
    reply["result"].is_object() && reply["result"]["isError"] != true
}

/// Whether the call did what it was asked to, as far as its reply shows.
pub fn worked(reply: &Value) -> bool {
    succeeded(reply) && !reads_as_failure(&reply["result"])
}

/// Each with its pointer in the reply.
pub fn documents(reply: &Value) -> Vec<(String, Document<'_>)> {
    let mut documents = Vec::new();
    for member in ["structuredContent", "resources", "completion"] {
        if let Some(json) = reply["result"].get(member) {
            documents.push((format!("/result/{member}"), Document::Structured(json)));
        }
    }
    for member in ["content", "contents"] {
        for (index, block) in reply["result"][member].as_array().into_iter().flatten().enumerate() {
            let at = format!("/result/{member}/{index}");
            let texts = ["/text", "/resource/text"].into_iter();
            for (inner, text) in texts.filter_map(|it| Some((it, block.pointer(it)?.as_str()?))) {
                let json = serde_json::from_str(text).ok();
                let json = json.filter(|json: &Value| json.is_object() || json.is_array());
                let document = json.map_or(Document::Prose(text), Document::Parsed);
                documents.push((format!("{at}{inner}"), document));
            }
            if block["type"] == "resource_link" {
                documents.push((at, Document::Structured(block)));
            }
        }
    }
    documents.extend(
        reply["error"]["message"]
            .as_str()
            .map(|text| ("/error/message".to_owned(), Document::Prose(text))),
    );
    documents
}

/// Everything that the reply says, for searching.
pub fn text(reply: &Value) -> String {
    let texts = documents(reply).into_iter().map(|(_, document)| match document {
        Document::Structured(json) => json.to_string(),
        Document::Parsed(json) => json.to_string(),
        Document::Prose(text) => text.to_owned(),
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// Calls `visit` with each string, number and boolean, its pointer, and the names of the members
/// that lead to it.
pub fn visit_leaves<'a>(json: &'a Value, visit: &mut impl FnMut(&'a Value, &str, &[&'a str])) {
    fn walk<'a>(
        json: &'a Value,
        at: &str,
        keys: &mut Vec<&'a str>,
        visit: &mut impl FnMut(&'a Value, &str, &[&'a str]),
    ) {
        match json {
            Value::Null => {}
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    walk(item, &format!("{at}/{index}"), keys, visit);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    keys.push(key);
                    walk(member, &pointer::inside(at, key), keys, visit);
                    keys.pop();
                }
            }
            leaf => visit(leaf, at, keys),
        }
    }
    walk(json, "", &mut Vec::new(), visit);
}

/// The values that could be handles, those of `structuredContent` first.
pub fn values(reply: &Value) -> Vec<Found> {
    let mut found = Vec::new();
    for (pointer, document) in documents(reply) {
        let locator = |pointer, json| Locator { pointer, json, after: None };
        match &document {
            Document::Structured(json) => {
                in_json(json, |at| locator(format!("{pointer}{at}"), None), &mut found);
            }
            Document::Parsed(json) => {
                in_json(json, |at| locator(pointer.clone(), Some(at.to_owned())), &mut found);
            }
            Document::Prose(text) => in_prose(text, &locator(pointer.clone(), None), &mut found),
        }
    }
    found.truncate(MAX_VALUES);
    found
}

fn in_json(json: &Value, locator: impl Fn(&str) -> Locator, found: &mut Vec<Found>) {
    visit_leaves(json, &mut |leaf, at, keys| {
        let is_short = leaf.as_str().is_some_and(|it| (1..=LONGEST_VALUE).contains(&it.len()));
        if found.len() < MAX_VALUES && (is_short || leaf.is_i64()) {
            let words = |back| keys.iter().nth_back(back).map(|key| names::stems(key));
            found.push(Found {
                value: leaf.clone(),
                name: words(0).unwrap_or_default(),
                context: words(1).unwrap_or_default(),
                locator: locator(at),
            });
        }
    });
}

/// The last word on the line, and the one before it if that word is only "id" or the like.
fn label_before(text: &str) -> Vec<String> {
    let line = text.rsplit(['\n', '(', ',']).next().unwrap_or_default();
    let last_words =
        line.split_whitespace().rev().take(2).flat_map(|it| names::stems(it).into_iter().rev());
    let mut label: Vec<_> = last_words.take(2).collect();
    label.truncate(if label.first().is_some_and(|it| names::is_identifier(it)) { 2 } else { 1 });
    label.reverse();
    label
}

/// Takes the words that stand out: those with a digit, in quotes, or after a colon.
fn in_prose(text: &str, place: &Locator, found: &mut Vec<Found>) {
    const WORDS_OF_CONTEXT: usize = 3;
    let words: Vec<_> = words_in(text).take_while(|(start, _)| *start < SEARCHED_BYTES).collect();
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    for (index, &(start, word)) in words.iter().enumerate() {
        let before = &text[..start];
        let stands_out = has_digit(word)
            || before.ends_with(['\'', '"', '`', '#'])
            || before.ends_with(": ")
            || word.len() == text.trim().len();
        if !stands_out || word.len() > LONGEST_VALUE || found.len() >= MAX_VALUES {
            continue;
        }
        let earlier = &words[index.saturating_sub(WORDS_OF_CONTEXT)..index];
        // The text that leads to the word has to be the same on another server, so it has no digit.
        let starts = earlier.iter().rev().map(|(start, _)| *start).chain((index == 0).then_some(0));
        let mut leads = starts.map(|from| &text[from..start]).take_while(|lead| !has_digit(lead));
        let lead = leads.find(|lead| text.find(lead) == Some(start - lead.len()));
        // Failing that, the punctuation before it may do, as in "Created zq1z (#7)".
        let gap = earlier.last().map(|(from, word)| &text[from + word.len()..start]);
        let gap = gap.filter(|gap| gap.len() > 1 && text.find(gap) == Some(start - gap.len()));
        if let Some(after) = lead.or(gap) {
            found.push(Found {
                value: word.into(),
                name: Vec::new(),
                context: label_before(before),
                locator: Locator { after: Some(after.to_owned()), ..place.clone() },
            });
        }
    }
}
