//! A schema's own default and examples, as far as they are safe to send.

use super::plan::{Planner, wording};
use super::schema::{Kind, Shape};
use super::{Flavour, Sample, strings};
use serde_json::{Map, Value};

const MAX_EXAMPLES: usize = 8;
const MAX_BYTES: usize = 4096;

impl<'a> Planner<'a> {
    pub(super) fn examples(&self, shape: &Shape<'a>, name: &str) -> Vec<Sample> {
        let given = shape.get("default").into_iter().chain(shape.list("examples"));
        let is_usable = |value: &&Value| {
            holds(shape.kind, value)
                && value.to_string().len() <= MAX_BYTES
                && self.is_safe(shape, name, value)
        };
        let usable = given.take(MAX_EXAMPLES).filter(is_usable);
        usable.map(|value| (Flavour::Real, value.clone())).collect()
    }

    fn is_safe(&self, shape: &Shape<'a>, name: &str, value: &Value) -> bool {
        match value {
            // An example of a host or a path is somebody's real one.
            Value::String(text) => {
                strings::place(shape, &wording(shape, name)).is_none() && strings::is_harmless(text)
            }
            Value::Number(number) => {
                number.as_f64().is_some_and(|number| self.range(shape, name).is_cheap(number))
            }
            Value::Array(items) => (items.iter().enumerate())
                .all(|(index, item)| self.is_safe_under(shape.item(index), name, item)),
            Value::Object(given) => self.is_safe_object(shape, name, given),
            Value::Bool(_) | Value::Null => true,
        }
    }

    fn is_safe_object(&self, shape: &Shape<'a>, outer: &str, given: &Map<String, Value>) -> bool {
        let members = shape.members();
        let mut left_out = members.iter().filter(|member| !given.contains_key(member.name));
        let is_safe = |(name, value): (&String, &Value)| {
            match members.iter().find(|member| member.name == name) {
                // It could be taken for a hole in the script.
                _ if name.starts_with('$') => false,
                Some(member) => self.is_safe_under(member.schema, name, value),
                // In a map such as `files` or `hosts`, it is the outer name that says what it holds.
                None => {
                    [name, outer].iter().all(|name| self.is_safe_under(&Value::Null, name, value))
                }
            }
        };
        given.iter().all(is_safe) && !left_out.any(|member| self.sleeps_by_default(member))
    }

    fn is_safe_under(&self, schema: &'a Value, name: &str, value: &Value) -> bool {
        let shapes = Shape::all(self.root, schema);
        let shape = shapes.iter().find(|shape| holds(shape.kind, value)).or(shapes.first());
        shape.is_some_and(|shape| self.is_safe(shape, name, value))
    }
}

/// The other kinds have so few values that all are sent anyway.
fn holds(kind: Kind, value: &Value) -> bool {
    matches!(
        (kind, value),
        (Kind::Object, Value::Object(_))
            | (Kind::Array, Value::Array(_))
            | (Kind::String, Value::String(_))
            | (Kind::Integer | Kind::Number, Value::Number(_))
    )
}
