//! Fills the holes in a step: values from earlier replies, the fixture's path, and generated bulk.

use super::event_log::EventLog;
use crate::target::FIXTURE_HOLE;
use mcp_lockstep_core::script::pattern::{EXACTLY, Operator};
use mcp_lockstep_core::script::{Expect, Extraction, Hole, Step};
use mcp_lockstep_model::{Exchange, Message};
use serde_json::{Map, Value, json};
use std::collections::HashMap;

/// Each method returns `None` if a `$from` has no value.
pub struct HoleFiller<'a> {
    pub log: &'a EventLog,
    pub labels: &'a HashMap<String, Exchange>,
    pub fixture: Option<&'a str>,
}

impl HoleFiller<'_> {
    pub fn message(&self, template: &Value) -> Option<Message> {
        if self.is_complete(template, 0) {
            return Some(Message::from_json(template.clone()));
        }
        // Written as text, since a `Value` of great depth overflows the stack when it is dropped.
        let mut bytes = Vec::new();
        self.write(template, &mut bytes)?;
        Some(Message::parse(bytes))
    }

    pub fn raw(&self, bytes: &[u8]) -> Message {
        match (self.fixture, std::str::from_utf8(bytes)) {
            (Some(path), Ok(text)) => Message::parse(text.replace(FIXTURE_HOLE, path).into()),
            _ => Message::parse(bytes.to_vec()),
        }
    }

    pub fn value(&self, template: &Value) -> Option<Value> {
        self.message(template)?.json().cloned()
    }

    pub fn headers(&self, step: &Step) -> Option<Vec<(String, Option<String>)>> {
        let text = |value| match value {
            Value::Null => None,
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        };
        let headers = self.members(&step.headers)?.into_iter();
        Some(headers.map(|(name, value)| (name, text(value))).collect())
    }

    pub fn expectation(&self, expect: &Expect) -> Option<Expect> {
        let fill = |part: &Option<Value>| match part {
            Some(template) => self.value(&self.with_data_quoted(template)).map(Some),
            None => Some(None),
        };
        Some(Expect {
            result: fill(&expect.result)?,
            error: fill(&expect.error)?,
            status: expect.status,
            forbidden_status: expect.forbidden_status,
            headers: self.members(&expect.headers)?,
        })
    }

    /// Puts `$exactly` around each `$from` whose value would otherwise be read as an operator.
    fn with_data_quoted(&self, pattern: &Value) -> Value {
        match (Hole::of(pattern), pattern) {
            (Some(Hole::From { label, pointer, extraction, .. }), _)
                if self
                    .look_up(label, pointer, extraction)
                    .as_ref()
                    .is_some_and(Operator::is_in) =>
            {
                json!({EXACTLY: pattern})
            }
            (None, Value::Array(items)) => {
                items.iter().map(|it| self.with_data_quoted(it)).collect()
            }
            (None, Value::Object(members)) if !members.contains_key(EXACTLY) => {
                members.iter().map(|(key, it)| (key, self.with_data_quoted(it))).collect()
            }
            _ => pattern.clone(),
        }
    }

    fn members(&self, templates: &Map<String, Value>) -> Option<Map<String, Value>> {
        let fill = |(name, template): (&String, _)| Some((name.clone(), self.value(template)?));
        templates.iter().map(fill).collect()
    }

    /// Whether it can be sent as it is, and would parse back to itself.
    fn is_complete(&self, value: &Value, depth: usize) -> bool {
        const PARSEABLE_DEPTH: usize = 100;
        let complete = |inner| depth < PARSEABLE_DEPTH && self.is_complete(inner, depth + 1);
        match value {
            Value::String(text) => self.fixture.is_none() || !text.contains(FIXTURE_HOLE),
            Value::Array(items) => items.iter().all(complete),
            Value::Object(members) => {
                members.iter().all(|(key, inner)| !key.starts_with('$') && complete(inner))
            }
            _ => true,
        }
    }

    fn write(&self, value: &Value, out: &mut Vec<u8>) -> Option<()> {
        match (Hole::of(value), value) {
            (Some(hole), _) => self.write_hole(hole, out),
            (None, Value::String(text)) => self.write_text(text, out),
            (None, Value::Array(items)) => {
                write_list(*b"[]", items, out, |item, out| self.write(item, out))
            }
            (None, Value::Object(members)) => {
                write_list(*b"{}", members, out, |(key, inner), out| {
                    self.write_text(key, out)?;
                    out.push(b':');
                    self.write(inner, out)
                })
            }
            (None, scalar) => serde_json::to_writer(out, scalar).ok(),
        }
    }

    fn write_hole(&self, hole: Hole<'_>, out: &mut Vec<u8>) -> Option<()> {
        match hole {
            Hole::From { label, pointer, extraction, fallback } => {
                match self.look_up(label, pointer, extraction) {
                    Some(found) => serde_json::to_writer(out, &found).ok(),
                    None => self.write(fallback?, out),
                }
            }
            Hole::Repeat { text, times } => self.write_text(&text.repeat(times), out),
            Hole::Nest(depth) => {
                for bracket in *b"[]" {
                    out.extend(std::iter::repeat_n(bracket, depth.max(1)));
                }
                Some(())
            }
        }
    }

    fn write_text(&self, text: &str, out: &mut Vec<u8>) -> Option<()> {
        match self.fixture {
            Some(path) => serde_json::to_writer(out, &text.replace(FIXTURE_HOLE, path)).ok(),
            None => serde_json::to_writer(out, text).ok(),
        }
    }

    fn look_up(&self, label: &str, pointer: &str, extraction: Extraction<'_>) -> Option<Value> {
        extraction.apply(self.log.answer(*self.labels.get(label)?).at(pointer)?)
    }
}

fn write_list<T>(
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out)?;
    }
    out.push(close);
    Some(())
}
