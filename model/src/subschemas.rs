//! Walks the schemas inside a server's JSON Schema, and prepares them for our validator.

use serde_json::{Map, Value};

/// Keywords whose value is data, whatever it looks like.
const DATA: [&str; 4] = ["default", "examples", "const", "enum"];
/// Keywords whose value maps names of the author's choosing to schemas.
const NAMED: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/// In ECMA-262, whose dialect JSON Schema uses, a word is made of ASCII characters. Our validator
/// reads `\w` that way, but `\b` and `\B` as Unicode does, so these are spelled out with `\w`.
const BOUNDARY: &str = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))";
const NO_BOUNDARY: &str = r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))";

/// How many schemas, this one included, have the keyword.
pub fn count_keyword(node: &Value, keyword: &str) -> usize {
    let count = |schema| count_keyword(schema, keyword);
    match node {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| match member {
                _ if key == keyword => 1,
                _ if DATA.contains(&key.as_str()) => 0,
                Value::Object(named) if NAMED.contains(&key.as_str()) => {
                    named.values().map(count).sum()
                }
                _ => count(member),
            })
            .sum(),
        _ => 0,
    }
}

/// Rewrites the schema so that our validator asks no more of a value than every validator must.
pub fn prepare(node: &mut Value) {
    match node {
        Value::Array(items) => items.iter_mut().for_each(prepare),
        Value::Object(members) => {
            prepare_keywords(members);
            for (key, member) in members {
                match member {
                    // Only this data affects validation. A `$ref` may lead into any other member.
                    _ if key == "const" || key == "enum" => {}
                    Value::Object(named) if NAMED.contains(&key.as_str()) => {
                        named.values_mut().for_each(prepare)
                    }
                    _ => prepare(member),
                }
            }
        }
        _ => {}
    }
}

fn prepare_keywords(schema: &mut Map<String, Value>) {
    // Checking these is optional in draft-07, and later dialects make them annotations.
    schema.retain(|key, value| {
        !(matches!(key.as_str(), "format" | "contentEncoding" | "contentMediaType")
            && value.is_string())
    });
    if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
        *pattern = with_ascii_boundaries(pattern);
    }
    if let Some(Value::Object(by_pattern)) = schema.get_mut("patternProperties") {
        let original = std::mem::take(by_pattern).into_iter();
        by_pattern.extend(original.map(|(pattern, it)| (with_ascii_boundaries(&pattern), it)));
    }
}

fn with_ascii_boundaries(pattern: &str) -> String {
    let (mut rewritten, mut in_class) = (String::new(), false);
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            in_class = (in_class || character == '[') && character != ']';
            rewritten.push(character);
            continue;
        }
        match characters.next() {
            // Inside a class, `\b` is a backspace.
            Some('b') if !in_class => rewritten.push_str(BOUNDARY),
            Some('B') if !in_class => rewritten.push_str(NO_BOUNDARY),
            escaped => rewritten.extend([Some('\\'), escaped].into_iter().flatten()),
        }
    }
    rewritten
}

/// A validator's message, with each pattern in it as its author wrote it.
pub fn as_written(message: &str) -> String {
    message.replace(BOUNDARY, r"\b").replace(NO_BOUNDARY, r"\B")
}
