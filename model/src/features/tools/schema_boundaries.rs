//! Finds the values in valid arguments that lie on a boundary of their schema: a member that is
//! left out, a default, a limit or one of a few choices.

use serde_json::Value;

/// Only this many items of an array are looked at.
const MAX_ITEMS: usize = 8;

#[derive(Clone, Copy)]
pub enum Boundary<'a> {
    /// An optional member that was left out.
    Absent,
    /// The value that the schema gives as its default.
    Default(&'a Value),
    /// The least or greatest number, or a string or an array that is as short or as long as it may be.
    Limit(&'a Value),
    /// A constant, or a member of an enum.
    Choice(&'a Value),
}

impl<'a> Boundary<'a> {
    pub fn value(self) -> Option<&'a Value> {
        match self {
            Self::Absent => None,
            Self::Default(value) | Self::Limit(value) | Self::Choice(value) => Some(value),
        }
    }
}

#[derive(Default)]
pub struct Place<'a> {
    /// The names of the members that lead to it, without array indexes.
    pub names: Vec<&'a str>,
    /// Its JSON pointer in the arguments.
    pub pointer: String,
}

/// The part of a JSON pointer that leads to this member.
pub fn pointer_step(name: &str) -> String {
    match name.contains(['~', '/']) {
        true => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
        false => ["/", name].concat(),
    }
}

/// `root` must have a validator, which shows that its references end, and that it is small.
/// A value may be several boundaries at once.
pub fn visit<'a>(
    root: &'a Value,
    arguments: &'a Value,
    found: &mut dyn FnMut(&Place<'a>, Boundary<'a>),
) {
    Walk { root, place: Place::default(), found, has_undeclared: false }.value(&[root], arguments);
}

/// Whether the arguments have a member that no `properties` names. `root` must have a validator.
pub fn has_undeclared_member(root: &Value, arguments: &Value) -> bool {
    let found = &mut |_: &Place<'_>, _: Boundary<'_>| ();
    let mut walk = Walk { root, place: Place::default(), found, has_undeclared: false };
    walk.value(&[root], arguments);
    walk.has_undeclared
}

struct Walk<'a, 'f> {
    root: &'a Value,
    place: Place<'a>,
    found: &'f mut dyn FnMut(&Place<'a>, Boundary<'a>),
    has_undeclared: bool,
}

impl<'a> Walk<'a, '_> {
    fn value(&mut self, schemas: &[&'a Value], value: &'a Value) {
        let mut parts = Vec::new();
        schemas.iter().for_each(|schema| gather(self.root, schema, value, &mut parts));
        let mut report = |boundary, holds: fn(&Value, &Value) -> bool| {
            // The arguments as a whole are no parameter.
            if !self.place.names.is_empty() && parts.iter().any(|part| holds(value, part)) {
                (self.found)(&self.place, boundary);
            }
        };
        report(Boundary::Default(value), |value, schema| schema.get("default") == Some(value));
        report(Boundary::Limit(value), is_at_limit);
        report(Boundary::Choice(value), is_choice);
        let length = self.place.pointer.len();
        if let Some(object) = value.as_object() {
            let declared = || parts.iter().filter_map(|part| part["properties"].as_object());
            self.has_undeclared |=
                object.keys().any(|name| declared().all(|names| !names.contains_key(name)));
            for (name, schema) in declared().flatten() {
                self.place.names.push(name);
                self.place.pointer.push_str(&pointer_step(name));
                match object.get(name) {
                    Some(member) => self.value(&[schema], member),
                    None => (self.found)(&self.place, Boundary::Absent),
                }
                self.place.names.pop();
                self.place.pointer.truncate(length);
            }
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate().take(MAX_ITEMS) {
            let schemas = parts.iter().filter_map(|part| item_schema(part, index));
            self.place.pointer.push_str(&format!("/{index}"));
            self.value(&schemas.collect::<Vec<_>>(), item);
            self.place.pointer.truncate(length);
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

/// Whether the object cannot match this alternative, going by its required members and constants.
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

fn is_choice(value: &Value, schema: &Value) -> bool {
    schema.get("const") == Some(value)
        || schema["enum"].as_array().is_some_and(|members| members.contains(value))
}

fn is_at_limit(value: &Value, schema: &Value) -> bool {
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
        Value::Number(number) => {
            let number = number.as_f64().filter(|number| number.abs() < 1e15);
            number.is_some()
                && ["minimum", "maximum"].iter().any(|it| schema[it].as_f64() == number)
        }
        _ => false,
    }
}
