//! Finds what one JSON Schema allows and another does not.
//!
//! Each schema is first written as a list of alternatives of one type each, so that it does not
//! matter how a library spells a union, an enum or a reference.

use super::values::{describe, type_name};
use crate::pointer;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

const TYPES: [&str; 6] = ["object", "array", "string", "number", "boolean", "null"];
const LOWER_BOUNDS: [&str; 5] =
    ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] =
    ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// Any change in one of these, other than dropping it, may rule out a value.
const CONSTRAINTS: [&str; 4] = ["pattern", "format", "multipleOf", "uniqueItems"];
const NOT_UNDERSTOOD: [&str; 9] = [
    "allOf",
    "not",
    "if",
    "contains",
    "prefixItems",
    "patternProperties",
    "dependentRequired",
    "dependentSchemas",
    "$ref",
];
/// Zod gives every integer the bounds of JavaScript's exact integers, which rule out nothing there.
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;
/// Recursive schemas are followed this deep, and large ones for this many steps.
const MAX_DEPTH: usize = 8;
const MAX_STEPS: usize = 20_000;

type Alternative = Map<String, Value>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The new schema has to allow all that the old one does.
    Input,
    /// The old schema has to allow all that the new one does, apart from new members.
    Output,
}

#[derive(Debug)]
pub struct Break {
    /// A pointer into the value, with `*` for each index.
    pub path: String,
    /// The keyword that changed. Finding ids hash it.
    pub keyword: &'static str,
    /// Completes "the schema …".
    pub description: String,
}

#[derive(Default)]
pub struct Report {
    pub breaks: Vec<Break>,
    /// The keywords that changed in a way that we cannot judge.
    pub unjudged: BTreeSet<&'static str>,
}

pub fn compare(new: &Value, old: &Value, role: Role) -> Report {
    if new == old {
        return Report::default();
    }
    let roots = if role == Role::Input { [old, new] } else { [new, old] };
    let mut walk = Walk { roots, role, steps: 0, unjudged: BTreeSet::new() };
    let breaks = walk.schemas(roots[0], roots[1], "", 0);
    Report { breaks, unjudged: walk.unjudged }
}

/// Checks that the *outer* schema allows all that the *inner* one does.
struct Walk<'a> {
    /// The inner schema's root, then the outer one's.
    roots: [&'a Value; 2],
    role: Role,
    steps: usize,
    unjudged: BTreeSet<&'static str>,
}

impl Walk<'_> {
    fn schemas(&mut self, inner: &Value, outer: &Value, path: &str, depth: usize) -> Vec<Break> {
        if depth > MAX_DEPTH || (inner == outer && !inner.to_string().contains("$ref")) {
            return Vec::new();
        }
        let outer = self.alternatives(outer, 1, 0);
        let mut breaks = Vec::new();
        for inner in self.alternatives(inner, 0, 0) {
            let candidates = outer.iter().filter(|outer| may_hold(outer, &inner));
            let compared = candidates.map(|outer| self.keywords(&inner, outer, path, depth));
            breaks.extend(compared.min_by_key(Vec::len).unwrap_or_else(|| {
                let what = match inner.get("const") {
                    Some(value) => describe(value),
                    None => format!("any {}", inner["type"].as_str().unwrap_or_default()),
                };
                let words = [format!("no longer takes {what}"), format!("now allows {what}")];
                vec![self.broken(path, "type", words)]
            }));
        }
        breaks.dedup_by(|a, b| (&a.path, a.keyword) == (&b.path, b.keyword));
        breaks
    }

    fn keywords(
        &mut self,
        inner: &Alternative,
        outer: &Alternative,
        path: &str,
        depth: usize,
    ) -> Vec<Break> {
        let is_literal = inner.contains_key("const");
        let differs = |keyword: &&str| {
            let is_set = outer.get(*keyword).is_some_and(|it| *it != false);
            !is_literal && is_set && outer.get(*keyword) != inner.get(*keyword)
        };
        self.unjudged.extend(NOT_UNDERSTOOD.into_iter().filter(differs));
        let lower = LOWER_BOUNDS.into_iter().filter(|it| is_tighter(it, outer, inner, 1.0));
        let upper = UPPER_BOUNDS.into_iter().filter(|it| is_tighter(it, outer, inner, -1.0));
        let tightened = lower.chain(upper).chain(CONSTRAINTS.into_iter().filter(differs));
        let applying = tightened.filter(|keyword| applies(keyword, &inner["type"]));
        let mut breaks = Vec::from_iter(applying.map(|keyword| {
            let rule = format!("{keyword} {}", describe(&outer[keyword]));
            self.broken(path, keyword, [format!("now has {rule}"), format!("no longer has {rule}")])
        }));
        let part = |of: &Alternative, keyword| of.get(keyword).cloned().unwrap_or(json!({}));
        if inner["type"] == "array" && !is_literal {
            let items = [inner, outer].map(|it| part(it, "items"));
            breaks.extend(self.schemas(&items[0], &items[1], &format!("{path}/*"), depth + 1));
        } else if inner["type"] == "object" && !is_literal {
            breaks.extend(self.members(inner, outer, path, depth));
            let others = [inner, outer].map(|it| part(it, "additionalProperties"));
            if others[1] != false {
                breaks.extend(self.schemas(
                    &others[0],
                    &others[1],
                    &format!("{path}/*"),
                    depth + 1,
                ));
            } else if others[0] != false && self.role == Role::Input {
                let words = ["no longer takes unlisted members".to_owned(), String::new()];
                breaks.push(self.broken(path, "additionalProperties", words));
            }
        }
        breaks
    }

    fn members(
        &mut self,
        inner: &Alternative,
        outer: &Alternative,
        path: &str,
        depth: usize,
    ) -> Vec<Break> {
        let required = |of: &Alternative| {
            let names = of.get("required").and_then(Value::as_array).into_iter().flatten();
            BTreeSet::from_iter(names.filter_map(|it| it.as_str().map(str::to_owned)))
        };
        let listed = |of: &Alternative| of.get("properties")?.as_object().cloned();
        let [inner_members, outer_members] =
            [inner, outer].map(|it| listed(it).unwrap_or_default());
        let old = if self.role == Role::Input { &inner_members } else { &outer_members };
        let mut breaks = Vec::new();
        for name in old.keys() {
            let path = pointer::inside(path, name);
            match inner_members.get(name).zip(outer_members.get(name)) {
                Some((inner, outer)) => breaks.extend(self.schemas(inner, outer, &path, depth + 1)),
                None => {
                    let words = ["no longer has a member"; 2].map(String::from);
                    breaks.push(self.broken(&path, "properties", words));
                }
            }
        }
        for name in required(outer).difference(&required(inner)) {
            let path = pointer::inside(path, name);
            if breaks.iter().all(|known| known.path != path) {
                let words = ["now requires a member", "no longer promises a member"];
                breaks.push(self.broken(&path, "required", words.map(String::from)));
            }
        }
        breaks
    }

    /// `words` are those for an input schema, and those for an output schema.
    fn broken(&self, path: &str, keyword: &'static str, words: [String; 2]) -> Break {
        let words = &words[usize::from(self.role == Role::Output)];
        let description =
            if path.is_empty() { words.clone() } else { format!("{words} at {path}") };
        Break { path: path.to_owned(), keyword, description }
    }

    /// `root` is the index of the root in which references are looked up.
    fn alternatives(&mut self, schema: &Value, root: usize, depth: usize) -> Vec<Alternative> {
        self.steps += 1;
        if *schema == false || self.steps > MAX_STEPS {
            self.unjudged.extend((self.steps > MAX_STEPS).then_some("size"));
            // An outer schema that we gave up on allows anything.
            return if *schema != false && root == 1 {
                of_each_type(Map::new())
            } else {
                Vec::new()
            };
        }
        let mut own = schema.as_object().cloned().unwrap_or_default();
        let named = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        let named = named.and_then(|it| self.roots[root].pointer(it));
        let single = schema["allOf"].as_array().filter(|all| all.len() == 1);
        let union = |keyword| Some((keyword, schema[keyword].as_array()?.as_slice()));
        let parts = (named.map(|it| ("$ref", std::slice::from_ref(it))))
            .or(single.map(|all| ("allOf", all.as_slice())))
            .or_else(|| union("anyOf").or(union("oneOf")));
        let Some((keyword, parts)) = parts.filter(|_| depth < MAX_DEPTH) else {
            return of_each_type(own);
        };
        own.shift_remove(keyword);
        let merged = parts.iter().map(|part| {
            let mut merged = own.clone();
            merged.extend(part.as_object().cloned().unwrap_or_default());
            Value::Object(merged)
        });
        merged.flat_map(|part| self.alternatives(&part, root, depth + 1)).collect()
    }
}

/// Splits a schema that has no union or reference by its types, or by its listed values.
fn of_each_type(schema: Alternative) -> Vec<Alternative> {
    let with = |extra: Value| {
        let mut alternative = schema.clone();
        alternative.extend(extra.as_object().cloned().unwrap_or_default());
        alternative
    };
    let listed = schema.get("enum").and_then(Value::as_array).map(Vec::as_slice);
    if let Some(values) = schema.get("const").map(std::slice::from_ref).or(listed) {
        let literal = |value: &Value| {
            let length = value.as_str().map(|text| text.chars().count());
            let name = if value.is_i64() { "integer" } else { type_name(value) };
            with(json!({
                "const": value, "type": name, "minimum": value, "maximum": value,
                "minLength": length, "maxLength": length,
            }))
        };
        return values.iter().map(literal).collect();
    }
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().map(|it| with(json!({"type": it}))).collect(),
        Some(_) => vec![schema],
        None => TYPES.iter().map(|name| with(json!({"type": name}))).collect(),
    }
}

fn may_hold(outer: &Alternative, inner: &Alternative) -> bool {
    let is_wider = outer["type"] == "number" && inner["type"] == "integer";
    (outer["type"] == inner["type"] || is_wider)
        && outer.get("const").is_none_or(|value| Some(value) == inner.get("const"))
}

fn applies(keyword: &str, type_name: &Value) -> bool {
    match keyword {
        "minLength" | "maxLength" | "pattern" | "format" => type_name == "string",
        "minItems" | "maxItems" | "uniqueItems" => type_name == "array",
        "minProperties" | "maxProperties" => type_name == "object",
        _ => type_name == "number" || type_name == "integer",
    }
}

/// Whether the outer schema's bound rules out a value of the inner one. `sign` is 1 for a lower
/// bound, and -1 for an upper one.
fn is_tighter(keyword: &str, outer: &Alternative, inner: &Alternative, sign: f64) -> bool {
    let (inclusive, exclusive) = match (keyword.ends_with("mum"), sign > 0.0) {
        (true, true) => ("minimum", "exclusiveMinimum"),
        (true, false) => ("maximum", "exclusiveMaximum"),
        (false, _) => (keyword, ""),
    };
    // An exclusive bound on integers is an inclusive one on the next, and otherwise a little tighter.
    let bound = |of: &Alternative, name: &str| {
        let value = of.get(name)?.as_f64().filter(|it| it.abs() < LARGEST_EXACT)? * sign;
        Some(match name == exclusive {
            true if inner["type"] == "integer" => (value.floor() + 1.0, false),
            is_exclusive => (value, is_exclusive),
        })
    };
    let least_length = (exclusive.is_empty() && sign > 0.0).then_some((0.0, false));
    let mut own = [bound(inner, inclusive), bound(inner, exclusive), least_length].into_iter();
    bound(outer, keyword).is_some_and(|wanted| !own.any(|it| it.is_some_and(|it| it >= wanted)))
}

#[cfg(test)]
mod tests;
