//! Expands the notation of `schemas/*.shapes` into JSON Schemas for one revision.
//!
//! | Notation | Meaning |
//! | --- | --- |
//! | `Name = T` | A definition, for use further down. |
//! | `string`, `integer`, `number`, `boolean`, `null`, `any` | A JSON type. |
//! | `"text"` | That string. |
//! | `[T]` | An array. |
//! | `{ a: T, b?: T, *: T, ...Name }` | Required, optional, other and borrowed members. |
//! | `A \| B` | Either. |
//! | `by tag { a: A, b: B }` | An object whose member `tag` says which shape it has. |
//! | `T with KEYWORD N` | A numeric JSON Schema keyword. |
//! | `@SPAN` | The next definition, member or alternative exists only in these revisions. |

use crate::Revision;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, VecDeque};

type Definitions<'a> = BTreeMap<&'a str, Value>;
type Read<T> = Result<T, String>;

const PUNCTUATION: [char; 8] = ['{', '}', '[', ']', '|', '=', ':', ','];

pub fn expand(source: &str, revision: Revision) -> Read<Definitions<'_>> {
    let mut reader = Reader { tokens: tokens(source), revision, defined: Definitions::new() };
    while !reader.tokens.is_empty() {
        let applies = reader.marker()?;
        let name = reader.next()?;
        let schema = reader.require("=").and_then(|()| reader.union());
        let schema = schema.map_err(|error| format!("{name}: {error}"))?;
        if applies {
            reader.defined.insert(name, schema);
        }
    }
    Ok(reader.defined)
}

fn tokens(source: &str) -> VecDeque<&str> {
    source
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace)
        .flat_map(|word| word.split_inclusive(PUNCTUATION))
        .flat_map(|piece| {
            <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(PUNCTUATION).len()))
        })
        .filter(|token| !token.is_empty())
        .collect()
}

struct Reader<'a> {
    tokens: VecDeque<&'a str>,
    revision: Revision,
    defined: Definitions<'a>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Read<&'a str> {
        self.tokens.pop_front().ok_or_else(|| "unexpected end".into())
    }

    fn skip(&mut self, token: &str) -> bool {
        self.tokens.pop_front_if(|next| *next == token).is_some()
    }

    fn require(&mut self, token: &str) -> Read<()> {
        match self.next()? {
            next if next == token => Ok(()),
            next => Err(format!("expected `{token}`, found `{next}`")),
        }
    }

    /// Whether what follows exists in this revision.
    fn marker(&mut self) -> Read<bool> {
        let Some(marker) = self.tokens.pop_front_if(|next| next.starts_with('@')) else {
            return Ok(true);
        };
        let span = Revision::span(&marker[1..]).ok_or(format!("bad span `{marker}`"))?;
        Ok(span.contains(&self.revision))
    }

    fn union(&mut self) -> Read<Value> {
        let mut alternatives = Vec::new();
        loop {
            let applies = self.marker()?;
            let schema = self.bounded()?;
            alternatives.extend(applies.then_some(schema));
            if !self.skip("|") {
                return Ok(either(alternatives));
            }
        }
    }

    fn bounded(&mut self) -> Read<Value> {
        let mut schema = self.single()?;
        while self.skip("with") {
            let (keyword, bound) = (self.next()?, self.next()?);
            schema[keyword] =
                Value::Number(bound.parse().map_err(|_| format!("bad bound `{bound}`"))?);
        }
        Ok(schema)
    }

    fn single(&mut self) -> Read<Value> {
        Ok(match self.next()? {
            "any" => json!({}),
            name @ ("string" | "integer" | "number" | "boolean" | "null") => json!({"type": name}),
            "[" => {
                let items = self.union()?;
                self.require("]")?;
                json!({"type": "array", "items": items})
            }
            "{" => object(self.members()?),
            "by" => {
                let tag = self.next()?;
                self.require("{")?;
                tagged(tag, self.members()?)
            }
            text if text.starts_with('"') => json!({"const": text.trim_matches('"')}),
            name => self.named(name)?,
        })
    }

    fn named(&self, name: &str) -> Read<Value> {
        let schema = self.defined.get(name).cloned();
        schema.ok_or_else(|| format!("`{name}` is not defined"))
    }

    /// The entries up to the closing brace, each under its key as written.
    fn members(&mut self) -> Read<Vec<(&'a str, Value)>> {
        let mut members = Vec::new();
        while !self.skip("}") {
            let applies = self.marker()?;
            let key = self.next()?;
            let member = match key.strip_prefix("...") {
                Some(name) => ("...", self.named(name)?),
                None => (key, self.require(":").and_then(|()| self.union())?),
            };
            members.extend(applies.then_some(member));
            self.skip(",");
        }
        Ok(members)
    }
}

fn either(mut alternatives: Vec<Value>) -> Value {
    if alternatives.len() == 1 {
        return alternatives.remove(0);
    }
    let constants: Option<Vec<_>> = alternatives.iter().map(|it| it.get("const")).collect();
    match constants {
        Some(constants) => json!({"enum": constants}),
        None => json!({"anyOf": alternatives}),
    }
}

fn object(members: Vec<(&str, Value)>) -> Value {
    let mut schema = json!({"type": "object"});
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (key, member) in members {
        match key {
            "*" => schema["additionalProperties"] = member,
            "..." => {
                properties.extend(member["properties"].as_object().cloned().unwrap_or_default());
                required.extend(member["required"].as_array().cloned().unwrap_or_default());
            }
            _ => {
                required.extend((!key.ends_with('?')).then(|| json!(key)));
                properties.insert(key.trim_end_matches('?').to_owned(), member);
            }
        }
    }
    if !properties.is_empty() {
        schema["properties"] = properties.into();
    }
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// Unlike `anyOf`, this lets a validator name the member that is wrong.
fn tagged(tag: &str, cases: Vec<(&str, Value)>) -> Value {
    let names: Vec<_> = cases.iter().map(|(name, _)| name).collect();
    let mut schema = object(vec![(tag, json!({"enum": names}))]);
    let case =
        |(name, then)| json!({"if": object(vec![(tag, json!({"const": name}))]), "then": then});
    schema["allOf"] = cases.into_iter().map(case).collect();
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_limits_a_member_to_its_revisions() {
        let source = "A = { a: string }\nB = { ...A, @2025-06-18.. b?: [\"x\" | \"y\"] }";
        let old = expand(source, Revision::V2025_03_26).unwrap();
        assert_eq!(old["B"], old["A"]);
        let new = expand(source, Revision::V2025_06_18).unwrap();
        assert_eq!(new["B"]["required"], json!(["a"]));
        assert_eq!(new["B"]["properties"]["b"]["items"], json!({"enum": ["x", "y"]}));
    }

    #[test]
    fn a_mistake_names_its_definition() {
        let error = |source| expand(source, Revision::MODERN).unwrap_err();
        assert_eq!(error("A = [B]"), "A: `B` is not defined");
        assert_eq!(error("A = { a string }"), "A: expected `:`, found `string`");
        assert_eq!(error("A = { @2020.. a: any }"), "A: bad span `@2020..`");
        assert_eq!(error("A = {"), "A: unexpected end");
    }
}
