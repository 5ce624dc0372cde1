//! Finds the places in valid arguments of which their schema has something particular to say.

use serde_json::Value;

/// The items of one array that are looked at.
const MAX_ITEMS: usize = 8;

#[derive(Clone, Copy)]
pub enum Corner<'a> {
    /// An optional member that was left out.
    Absent,
    /// The schema itself puts this value forward. Any other may be wrong in ways that no schema can say.
    Named(&'a Value),
    /// A string or an array that is as short or as long as it may be.
    Length(&'a Value),
}

pub struct Place<'a> {
    /// The names of the members that lead to it.
    pub path: Vec<&'a str>,
    /// The arguments hold nothing else.
    pub is_alone: bool,
}

/// `root` must have a validator, which shows that its references end, and that it is small.
pub fn visit<'a>(
    root: &'a Value,
    arguments: &'a Value,
    found: &mut dyn FnMut(&Place<'a>, Corner<'a>),
) {
    let place = Place { path: Vec::new(), is_alone: true };
    Walk { root, place, found }.value(&[root], arguments);
}

struct Walk<'a, 'f> {
    root: &'a Value,
    place: Place<'a>,
    found: &'f mut dyn FnMut(&Place<'a>, Corner<'a>),
}

impl<'a> Walk<'a, '_> {
    fn value(&mut self, schemas: &[&'a Value], value: &'a Value) {
        let mut parts = Vec::new();
        schemas.iter().for_each(|schema| gather(self.root, schema, value, &mut parts));
        if self.place.path.is_empty() {
            // The arguments as a whole are no parameter.
        } else if parts.iter().any(|part| is_named(value, part)) {
            (self.found)(&self.place, Corner::Named(value));
        } else if parts.iter().any(|part| is_at_length_limit(value, part)) {
            (self.found)(&self.place, Corner::Length(value));
        }
        let was_alone = self.place.is_alone;
        match value {
            Value::Object(members) => {
                self.place.is_alone &= members.len() == 1;
                self.members(&parts, value);
            }
            Value::Array(items) => {
                self.place.is_alone &= items.len() == 1;
                for (index, item) in items.iter().enumerate().take(MAX_ITEMS) {
                    let schemas = parts.iter().filter_map(|part| item_schema(part, index));
                    self.value(&schemas.collect::<Vec<_>>(), item);
                }
            }
            _ => {}
        }
        self.place.is_alone = was_alone;
    }

    fn members(&mut self, parts: &[&'a Value], object: &'a Value) {
        for (name, schema) in parts.iter().filter_map(|it| it["properties"].as_object()).flatten() {
            self.place.path.push(name);
            match object.get(name) {
                Some(member) => self.value(&[schema], member),
                None => (self.found)(&self.place, Corner::Absent),
            }
            self.place.path.pop();
        }
    }
}

/// Adds a schema, all that it refers to, and those of its alternatives that the value may have taken.
fn gather<'a>(root: &'a Value, schema: &'a Value, value: &Value, parts: &mut Vec<&'a Value>) {
    parts.push(schema);
    let list = |keyword| schema[keyword].as_array().into_iter().flatten();
    let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    let target = pointer.and_then(|pointer| root.pointer(pointer));
    target.into_iter().chain(list("allOf")).for_each(|part| gather(root, part, value, parts));
    for alternative in list("anyOf").chain(list("oneOf")) {
        let start = parts.len();
        gather(root, alternative, value, parts);
        if parts[start..].iter().any(|part| rules_out(part, value)) {
            parts.truncate(start);
        }
    }
}

/// By the members that tell one kind of object from another.
fn rules_out(schema: &Value, object: &Value) -> bool {
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut members = object.as_object().into_iter().flatten();
    required.any(|name| object.get(name).is_none())
        || members.any(|(name, value)| {
            let member = &schema["properties"][name];
            member.get("const").is_some_and(|only| only != value)
                || member["enum"].as_array().is_some_and(|listed| !listed.contains(value))
        })
}

fn item_schema(array: &Value, index: usize) -> Option<&Value> {
    let positional = array["prefixItems"].get(index).or(array["items"].get(index));
    positional.or(array.get("items").filter(|items| items.is_object()))
}

fn is_named(value: &Value, schema: &Value) -> bool {
    let number = value.as_f64().filter(|number| number.abs() < 1e15);
    (number.is_some() && ["minimum", "maximum"].iter().any(|it| schema[it].as_f64() == number))
        || ["default", "const"].iter().any(|keyword| schema.get(keyword) == Some(value))
        || schema["enum"].as_array().is_some_and(|members| members.contains(value))
}

fn is_at_length_limit(value: &Value, schema: &Value) -> bool {
    let is_limit = |keyword: &str, length: &dyn Fn() -> usize| {
        schema[keyword].as_u64().is_some_and(|limit| limit == length() as u64)
    };
    match value {
        Value::String(text) => {
            ["minLength", "maxLength"].iter().any(|it| is_limit(it, &|| text.chars().count()))
        }
        Value::Array(items) => {
            ["minItems", "maxItems"].iter().any(|it| is_limit(it, &|| items.len()))
        }
        _ => false,
    }
}
