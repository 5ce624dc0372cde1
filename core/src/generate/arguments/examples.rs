//! A schema's own default and examples, as far as they are safe to send.

use super::sample::{Sample, SampleKind};
use super::schema::{Kind, Shape};
use super::strings;
use super::tool::{ToolSchema, words};
use serde_json::{Map, Value};

const MAX_EXAMPLES: usize = 8;
const MAX_BYTES: usize = 4096;
/// Enough for `10m`, `PT1H30M` and `90 seconds`, and too little for a date and time.
const LONGEST_DURATION: usize = 12;

impl<'a> ToolSchema<'a> {
    pub fn examples(&self, shape: &Shape<'a>, name: &str) -> Vec<Sample> {
        let given = shape.get("default").into_iter().chain(shape.list("examples"));
        let is_usable = |value: &&Value| {
            holds(shape.kind, value)
                && value.to_string().len() <= MAX_BYTES
                && self.is_safe(shape, name, value)
        };
        let usable = given.take(MAX_EXAMPLES).filter(is_usable);
        usable.map(|value| (SampleKind::Real, value.clone())).collect()
    }

    fn is_safe(&self, shape: &Shape<'a>, name: &str, value: &Value) -> bool {
        let words = words(shape, name);
        let is_location = strings::location(shape, &words).is_some();
        let is_time = words.quantity().is_time();
        match value {
            // An example of a host or a path is somebody's real one.
            Value::String(text) => {
                let is_duration = is_time && text.len() <= LONGEST_DURATION;
                !is_location && !is_duration && leads_nowhere(text)
            }
            Value::Number(number) => {
                number.as_f64().is_some_and(|number| self.range(shape, name).is_cheap(number))
            }
            Value::Array(items) => (items.iter().enumerate())
                .all(|(index, item)| self.is_safe_under(shape.item(index), name, item)),
            Value::Object(given) => !is_location && !is_time && self.is_safe_object(shape, given),
            Value::Bool(_) | Value::Null => true,
        }
    }

    fn is_safe_object(&self, shape: &Shape<'a>, given: &Map<String, Value>) -> bool {
        let members = shape.members();
        let mut left_out = members.iter().filter(|member| !given.contains_key(member.name));
        let is_safe = |(name, value): (&String, &Value)| {
            let member = members.iter().find(|member| member.name == name);
            let schema = member.map_or(&Value::Null, |member| member.schema);
            // With `$` it could be taken for a placeholder in the script.
            !name.starts_with('$') && leads_nowhere(name) && self.is_safe_under(schema, name, value)
        };
        given.iter().all(is_safe) && !left_out.any(|member| self.sleeps_by_default(member))
    }

    fn is_safe_under(&self, schema: &'a Value, name: &str, value: &Value) -> bool {
        let shapes = Shape::all(self.root, schema);
        let shape = shapes.iter().find(|shape| holds(shape.kind, value)).or(shapes.first());
        shape.is_some_and(|shape| self.is_safe(shape, name, value))
    }
}

/// Besides URLs and paths, this rules out `db.example`, `db:5432` and `git@db`.
pub fn leads_nowhere(text: &str) -> bool {
    let is_host_like = |bytes: &[u8]| match *bytes {
        [_, b'@', after] => after.is_ascii_alphanumeric(),
        [before, b'.', after] => before.is_ascii_alphanumeric() && after.is_ascii_alphabetic(),
        _ => false,
    };
    let port = text.rsplit_once(':').filter(|(host, _)| !host.contains(':'));
    strings::is_harmless(text)
        && !text.as_bytes().windows(3).any(is_host_like)
        && port.is_none_or(|(_, port)| port.parse::<u16>().is_err())
}

/// Whether the value is of this kind. Booleans, nulls and enums never count, since all their values
/// are sent anyway.
fn holds(kind: Kind, value: &Value) -> bool {
    matches!(
        (kind, value),
        (Kind::Object, Value::Object(_))
            | (Kind::Array, Value::Array(_))
            | (Kind::String, Value::String(_))
            | (Kind::Integer | Kind::Number, Value::Number(_))
    )
}
