//! Builds a tool's arguments one parameter at a time, for a caller that chooses each value itself.

use super::examples::leads_nowhere;
use super::hints::Location;
use super::sample::{Sample, SampleKind};
use super::schema::{Kind, Shape};
use super::strings;
use super::tool::words;
use super::tree::Node;
use serde_json::{Map, Value};

/// A place in a tool's arguments that takes a single value.
pub struct Parameter<'a> {
    /// The names of the members that lead to it, joined by dots.
    pub path: &'a str,
    pub name: &'a str,
    pub description: &'a str,
    pub kind: Kind,
    pub location: Option<Location>,
    /// The values that its schema suggests, the simplest first.
    pub samples: &'a [Sample],
    shape: &'a Shape<'a>,
}

pub trait Chooser {
    /// A value for a whole member of any type, which then needs no further choices.
    fn given(&mut self, name: &str) -> Option<Value>;
    fn includes_optional(&mut self, path: &str) -> bool;
    fn value(&mut self, parameter: &Parameter<'_>) -> Value;
}

impl Parameter<'_> {
    pub fn format(&self) -> &str {
        self.shape.text("format").unwrap_or_default()
    }

    /// Whether the schema lists the values that it takes.
    pub fn is_choice(&self) -> bool {
        self.samples.iter().any(|(kind, _)| *kind == SampleKind::Enum)
    }

    /// Whether the text fits the schema's lengths and pattern.
    pub fn admits(&self, text: &str) -> bool {
        self.kind == Kind::String && strings::path_test(self.shape)(text)
    }

    /// Whether text from a server or a description may be sent here. It must not name a host, or a
    /// path outside the fixture, and a length of time could make the tool sleep.
    pub fn is_safe(&self, text: &str) -> bool {
        let is_duration = words(self.shape, self.name).quantity().is_time()
            && text.starts_with(|c: char| c.is_ascii_digit() || c == 'P')
            && !text.contains([':', '-']);
        self.location.is_none() && !is_duration && leads_nowhere(text)
    }
}

/// Where the walk is in the schema.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub root: &'a Value,
    pub schema: &'a Value,
    pub path: &'a str,
    pub name: &'a str,
}

impl Node {
    /// Of several types it takes the first, which is null only if there is no other.
    pub fn fill(&self, at: Position<'_>, chooser: &mut impl Chooser) -> Value {
        let shape = &Shape::all(at.root, at.schema)[0];
        match self {
            Self::Either(options) => options.first().map_or(Value::Null, |it| it.fill(at, chooser)),
            Self::Scalar { samples, .. } => chooser.value(&Parameter {
                path: at.path,
                name: at.name,
                description: shape.text("description").unwrap_or_default(),
                kind: shape.kind,
                location: strings::location(shape, &words(shape, at.name)),
                samples,
                shape,
            }),
            Self::Array { items, least, .. } => {
                let filled = items.iter().take((*least).max(1)).enumerate();
                filled
                    .map(|(index, item)| {
                        item.fill(Position { schema: shape.item(index), ..at }, chooser)
                    })
                    .collect()
            }
            Self::Object { members, .. } => {
                let (schemas, mut object) = (shape.members(), Map::new());
                for member in members {
                    let (name, schema) =
                        (&member.name, schemas.iter().find(|it| it.name == member.name));
                    let path = if at.path.is_empty() {
                        name.clone()
                    } else {
                        format!("{}.{name}", at.path)
                    };
                    let at = Position {
                        schema: schema.map_or(&Value::Null, |it| it.schema),
                        path: &path,
                        name,
                        ..at
                    };
                    if let Some(given) = chooser.given(name) {
                        object.insert(name.clone(), given);
                    } else if member.always || chooser.includes_optional(&path) {
                        object.insert(name.clone(), member.node.fill(at, chooser));
                    }
                }
                Value::Object(object)
            }
        }
    }
}
