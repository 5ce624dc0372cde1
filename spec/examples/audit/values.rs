//! Values that fit a schema, and small changes to them.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use proptest::{collection, option};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A place is mutated in this many values, since what it may hold can depend on its siblings.
const VISITS: usize = 3;

/// Values for the keywords that the official schemas use. Most are valid.
pub fn fitting(schema: &Value) -> BoxedStrategy<Value> {
    if let Some(value) = schema.get("const") {
        return Just(value.clone()).boxed();
    }
    if let Some(values) = schema["enum"].as_array() {
        return select(values.clone()).boxed();
    }
    if let Some(alternatives) = schema["anyOf"].as_array() {
        return Union::new(alternatives.iter().map(fitting)).boxed();
    }
    if let Some(parts) = schema["allOf"].as_array() {
        let parts: Vec<_> = parts.iter().map(fitting).collect();
        return parts.prop_map(merge).boxed();
    }
    match &schema["type"] {
        Value::Array(types) => {
            Union::new(types.iter().map(|it| fitting(&json!({"type": it})))).boxed()
        }
        Value::String(name) => of_type(name, schema),
        _ => select(replacements()).boxed(),
    }
}

fn of_type(name: &str, schema: &Value) -> BoxedStrategy<Value> {
    match name {
        "object" => object(schema),
        "array" => collection::vec(fitting(&schema["items"]), 0..4).prop_map(Value::from).boxed(),
        "string" => select(vec!["", "text"]).prop_map(Value::from).boxed(),
        "integer" => (0..3).prop_map(Value::from).boxed(),
        "number" => (0.0..=1.0).prop_map(Value::from).boxed(),
        "boolean" => any::<bool>().prop_map(Value::from).boxed(),
        _ => Just(Value::Null).boxed(),
    }
}

fn object(schema: &Value) -> BoxedStrategy<Value> {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let named = schema["properties"].as_object().into_iter().flatten();
    let others = schema.get("additionalProperties").into_iter();
    let members: Vec<_> = named
        .map(|(key, member)| (key.clone(), member))
        .chain(others.flat_map(|member| ["a", "b"].map(|key| (key.to_owned(), member))))
        .map(|(key, member)| {
            let is_required = required.contains(&json!(key));
            let entry = (Just(key), fitting(member));
            match is_required {
                true => entry.prop_map(Some).boxed(),
                false => option::weighted(0.7, entry).boxed(),
            }
        })
        .collect();
    members.prop_map(|members| members.into_iter().flatten().collect()).boxed()
}

fn merge(parts: Vec<Value>) -> Value {
    let members = parts.iter().filter_map(Value::as_object).flatten();
    members.map(|(key, value)| (key, value.clone())).collect()
}

fn replacements() -> Vec<Value> {
    let scalars = [json!(null), json!(true), json!(-1), json!(2), json!(0.5), json!("other")];
    let containers = [json!([]), json!({}), json!(vec!["text"; 101])];
    scalars.into_iter().chain(containers).collect()
}

/// Removes and replaces each part of a value, skipping places that it has covered.
#[derive(Default)]
pub struct Mutator {
    visits: BTreeMap<String, usize>,
}

impl Mutator {
    pub fn mutants(&mut self, value: &Value) -> Vec<Value> {
        self.below(value, "")
    }

    fn below(&mut self, value: &Value, place: &str) -> Vec<Value> {
        let mut mutants = if self.visit(place) { replacements() } else { Vec::new() };
        let tag = value["type"].as_str().or(value["method"].as_str()).unwrap_or_default();
        for (key, member) in value.as_object().into_iter().flatten() {
            let changed = self.below(member, &format!("{place}({tag}).{key}"));
            if !changed.is_empty() {
                let others = value.as_object().into_iter().flatten().filter(|(it, _)| *it != key);
                mutants.push(others.map(|(key, it)| (key, it.clone())).collect());
            }
            mutants.extend(changed.into_iter().map(|it| with(value, key, it)));
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            let changed = self.below(item, &format!("{place}[]"));
            mutants.extend(changed.into_iter().map(|it| with(value, index, it)));
        }
        mutants
    }

    fn visit(&mut self, place: &str) -> bool {
        let visits = self.visits.entry(place.to_owned()).or_default();
        *visits += 1;
        *visits <= VISITS
    }
}

fn with(value: &Value, index: impl serde_json::value::Index, part: Value) -> Value {
    let mut changed = value.clone();
    changed[index] = part;
    changed
}
