//! Small changes to what a step sends, largest first.

use super::{TrackedStep, canonical, constraints};
use crate::pointer::inside;
use crate::script::{Action, Hole};
use crate::tools::marker;
use mcp_lockstep_model::names::META_VERSION;
use mcp_lockstep_spec::{Revision, shapes};
use serde_json::{Map, Number, Value, json};
use std::ops::Range;

/// Up to this length, each single item or character is tried for removal.
const SHORT: usize = 8;

/// Describes a change without making it, since a large message has too many to make at once.
pub(super) struct Edit {
    /// A JSON pointer into the message.
    at: String,
    change: Change,
}

enum Change {
    Put(Value),
    Remove(String),
    /// Removes these items, characters or raw bytes.
    Cut(Range<usize>),
    /// Replaces a container with the value inside it at this pointer.
    Hoist(String),
}

/// The part of a message that a value is in. It decides which changes are worth a run.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Envelope,
    /// Members that the protocol defines. Their strings are names, so cutting them is pointless.
    Protocol,
    /// Arguments, and members that the protocol does not define.
    Data,
}

pub(super) fn edits(step: &TrackedStep) -> Vec<Edit> {
    let mut edits = Edits::default();
    match &step.action {
        Action::Raw(bytes) => edits.cut("", bytes.len()),
        Action::Send(message) => edits.value("", "", message, Role::Envelope),
        _ => {}
    }
    edits.0
}

impl Edit {
    pub(super) fn applied_to(self, step: &TrackedStep) -> TrackedStep {
        step.edited(|step| match (&mut step.action, self.change) {
            (Action::Raw(bytes), Change::Cut(range)) => drop(bytes.drain(range)),
            (Action::Send(message), change) => {
                if let Some(value) = message.pointer_mut(&self.at) {
                    change.make(value);
                }
            }
            _ => {}
        })
    }
}

impl Change {
    fn make(self, value: &mut Value) {
        match (self, value) {
            (Self::Put(new), value) => *value = new,
            (Self::Hoist(inner), value) => {
                *value = value.pointer_mut(&inner).map(Value::take).unwrap_or_default();
            }
            (Self::Remove(key), Value::Object(members)) => drop(members.shift_remove(&key)),
            (Self::Cut(range), Value::Array(items)) => drop(items.drain(range)),
            (Self::Cut(range), Value::String(text)) => {
                let kept = text.chars().enumerate().filter(|(at, _)| !range.contains(at));
                *text = kept.map(|(_, character)| character).collect();
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct Edits(Vec<Edit>);

impl Edits {
    fn add(&mut self, at: &str, change: Change) {
        let at = at.to_owned();
        self.0.push(Edit { at, change });
    }

    fn put(&mut self, at: &str, value: impl Into<Value>) {
        self.add(at, Change::Put(value.into()));
    }

    fn value(&mut self, at: &str, key: &str, value: &Value, role: Role) {
        if let Some(hole) = Hole::of(value) {
            return self.hole(at, value, hole);
        }
        match value {
            Value::Null => {}
            Value::Bool(_) => self.put(at, false),
            Value::Number(number) => self.number(at, number),
            Value::String(text) => self.string(at, key, text, role),
            Value::Array(items) => self.array(at, key, items, role),
            Value::Object(members) => self.object(at, members, role),
        }
    }

    fn hole(&mut self, at: &str, value: &Value, hole: Hole<'_>) {
        let count = match hole {
            Hole::From { fallback, .. } => {
                return self.put(at, fallback.cloned().unwrap_or_else(|| json!("x")));
            }
            Hole::Repeat { times, .. } => {
                self.put(at, "");
                self.put(at, json!({"$repeat": "x", "times": times}));
                "times"
            }
            Hole::Nest(_) => {
                self.put(at, json!([]));
                "$nest"
            }
        };
        if let Some(number) = value[count].as_number() {
            self.number(&inside(at, count), number);
        }
    }

    fn number(&mut self, at: &str, number: &Number) {
        self.put(at, 0);
        self.put(at, 1);
        let Some(whole) = number.as_i128() else {
            return self.put(at, number.as_f64().unwrap_or_default() as i64);
        };
        self.put(at, -1);
        for power in (0..whole.unsigned_abs().max(1).ilog2() + 1).rev() {
            let nearer = Number::from_i128(whole - whole.signum() * (1 << power));
            self.put(at, nearer.map_or(Value::Null, Value::Number));
        }
    }

    fn string(&mut self, at: &str, key: &str, text: &str, role: Role) {
        match (role, key) {
            (Role::Envelope, "jsonrpc") if text == "2.0" => {}
            (Role::Envelope, "method") if is_standard(text) => {}
            (Role::Protocol, "protocolVersion" | META_VERSION) => {
                if Revision::parse(text).is_none() {
                    self.put(at, canonical::UNKNOWN_VERSION);
                }
            }
            (Role::Envelope, "method") | (Role::Protocol, "name" | "uri" | "type" | "level") => {
                self.put(at, "x");
            }
            (Role::Data, _) if constraints::is_path_or_url(key, text) => {}
            (Role::Data, _) if marker::is_marker(text) => self.put(at, "x"),
            _ => {
                let length = text.chars().count();
                for simple in ["x", "", "1"] {
                    self.put(at, simple);
                }
                self.put(at, "x".repeat(length));
                self.cut(at, length);
            }
        }
    }

    fn array(&mut self, at: &str, key: &str, items: &[Value], role: Role) {
        match role {
            Role::Envelope if items.len() == 1 => {
                self.add(at, Change::Hoist("/0".into()));
                if let Some(id) = items[0].get("id") {
                    self.put(at, [json!({"jsonrpc": "2.0", "id": id, "method": "ping"})]);
                }
            }
            Role::Envelope => {}
            _ => self.put(at, json!([])),
        }
        self.cut(at, items.len());
        if role != Role::Envelope {
            self.hoist_nested(at, items.iter().enumerate().map(|(i, v)| (i.to_string(), v)));
        }
        for (index, item) in items.iter().enumerate() {
            self.value(&inside(at, &index.to_string()), key, item, role);
        }
    }

    fn object(&mut self, at: &str, members: &Map<String, Value>, role: Role) {
        if role != Role::Envelope {
            self.put(at, json!({}));
        }
        let essential =
            |key: &str| role == Role::Envelope && matches!(key, "jsonrpc" | "id" | "method");
        for key in members.keys().filter(|key| !essential(key)) {
            self.add(at, Change::Remove(key.clone()));
        }
        if role == Role::Data {
            self.hoist_nested(at, members.iter().map(|(key, value)| (key.clone(), value)));
        }
        for (key, value) in members {
            let role = match (role, key.as_str()) {
                (Role::Envelope, key) if essential(key) => Role::Envelope,
                (Role::Envelope, "params") => Role::Protocol,
                (Role::Protocol, key) if key != "arguments" => Role::Protocol,
                _ => Role::Data,
            };
            self.value(&inside(at, key), key, value, role);
        }
    }

    /// Takes a level out of a container whose only content is another container.
    fn hoist_nested<'a>(
        &mut self,
        at: &str,
        mut content: impl Iterator<Item = (String, &'a Value)>,
    ) {
        if let (Some((key, only)), None) = (content.next(), content.next())
            && (only.is_array() || only.is_object())
        {
            self.add(at, Change::Hoist(inside("", &key)));
        }
    }

    /// Trims both ends by falling powers of two, which finds the part that matters in about
    /// 2 log n runs. Never removes everything.
    fn cut(&mut self, at: &str, length: usize) {
        if length < 2 {
            return;
        }
        for size in (0..=(length - 1).ilog2()).rev().map(|power| 1 << power) {
            self.add(at, Change::Cut(length - size..length));
            self.add(at, Change::Cut(0..size));
        }
        let size = length.div_ceil(SHORT);
        for start in (size..length - size).step_by(size) {
            self.add(at, Change::Cut(start..start + size));
        }
    }
}

fn is_standard(method: &str) -> bool {
    let defines = |revision| shapes::of_client(revision, method).is_some();
    Revision::ALL.into_iter().any(defines)
}
