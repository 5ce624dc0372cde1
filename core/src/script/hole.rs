//! Values that are filled in when a script runs.

use super::locator::Extraction;
use super::{Action, Answer, Step};
use serde_json::{Map, Value};

/// How a pointer to a response's header starts.
pub const HEADERS: &str = "/headers/";
/// How a pointer to the id of an event on a response's stream starts.
pub const EVENT_IDS: &str = "/event-ids/";
/// Bounds what one hole expands to, so that a typo does not exhaust memory.
const MAX_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hole<'a> {
    /// The value at `pointer` in the reply to the step with this label, or else `fallback`.
    From {
        label: &'a str,
        pointer: &'a str,
        extraction: Extraction<'a>,
        fallback: Option<&'a Value>,
    },
    Repeat {
        text: &'a str,
        times: usize,
    },
    /// This many arrays, each inside the last.
    Nest(usize),
}

impl<'a> Hole<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        Self::read(value.as_object()?)?.ok()
    }

    /// Every hole in `value`. A malformed one gives advice on how to write it.
    pub fn all_in(value: &'a Value) -> Vec<Result<Self, &'static str>> {
        match value {
            Value::Object(object) => match Self::read(object) {
                Some(hole) => vec![hole],
                None => object.values().flat_map(Self::all_in).collect(),
            },
            Value::Array(items) => items.iter().flat_map(Self::all_in).collect(),
            _ => Vec::new(),
        }
    }

    fn read(object: &'a Map<String, Value>) -> Option<Result<Self, &'static str>> {
        if object.contains_key("$from") {
            Some(Self::from(object).ok_or(
                r#"write {"$from": LABEL, "pointer": "/result/..."}, with an optional "json", "after", "as" or "else""#,
            ))
        } else if object.contains_key("$repeat") {
            Some(
                Self::repeat(object).ok_or(r#"write {"$repeat": TEXT, "times": N}, up to 256 MiB"#),
            )
        } else if object.contains_key("$nest") {
            Some(Self::nest(object).ok_or(r#"write {"$nest": N}, up to 256 MiB"#))
        } else {
            None
        }
    }

    fn from(object: &'a Map<String, Value>) -> Option<Self> {
        let label = object.get("$from")?.as_str()?;
        let pointer = object.get("pointer")?.as_str()?;
        let fallback = object.get("else");
        let extraction = Extraction::read(object)?;
        let optional = Extraction::KEYS.into_iter().chain(["else"]);
        let well_formed = object.len()
            == 2 + optional.filter(|key| object.contains_key(*key)).count()
            && (pointer.is_empty() || pointer.starts_with('/'));
        well_formed.then_some(Self::From { label, pointer, extraction, fallback })
    }

    fn repeat(object: &'a Map<String, Value>) -> Option<Self> {
        let text = object.get("$repeat")?.as_str()?;
        let times = count(object.get("times")?, text.len())?;
        (object.len() == 2).then_some(Self::Repeat { text, times })
    }

    fn nest(object: &'a Map<String, Value>) -> Option<Self> {
        let depth = count(object.get("$nest")?, "[]".len())?;
        (object.len() == 1).then_some(Self::Nest(depth))
    }
}

fn count(value: &Value, bytes_each: usize) -> Option<usize> {
    let count = usize::try_from(value.as_u64()?).ok()?;
    (count <= MAX_BYTES / bytes_each.max(1)).then_some(count)
}

impl Answer {
    /// `/headers/NAME` names a header of the HTTP response, `/event-ids/N` an event id on its stream,
    /// and any other pointer a part of the reply.
    pub fn at(&self, pointer: &str) -> Option<Value> {
        if let Some(index) = pointer.strip_prefix(EVENT_IDS) {
            return self.event_ids.get(index.parse::<usize>().ok()?).map(|id| id.as_str().into());
        }
        match pointer.strip_prefix(HEADERS) {
            Some(name) => self.headers.get(name).map(Value::from),
            None => self.reply.as_ref()?.pointer(pointer).cloned(),
        }
    }
}

impl Step {
    /// The labels of the earlier steps that this one depends on.
    pub fn needs(&self) -> Vec<&str> {
        let mut labels: Vec<&str> = self
            .holes()
            .filter_map(|hole| match hole {
                Ok(Hole::From { label, .. }) => Some(label),
                _ => None,
            })
            .collect();
        if let Action::Await(label) | Action::Close(label) = &self.action {
            labels.push(label);
        }
        labels
    }

    pub fn holes(&self) -> impl Iterator<Item = Result<Hole<'_>, &'static str>> {
        let expected = self.expect.iter().flat_map(|expect| {
            let reply = expect.result.iter().chain(&expect.error);
            reply.chain(expect.headers.values())
        });
        let options = self.headers.values().chain(self.answers.values());
        let values = self.message().into_iter().chain(options).chain(expected);
        values.flat_map(Hole::all_in)
    }
}
