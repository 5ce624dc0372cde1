//! `$from` references. A test has to take these values from its own answers, not from those of the
//! run that it was made from.

use super::pattern::pointer_to;
use super::turns::{Turn, Turns};
use crate::export::text::{Substitute, mark};
use mcp_lockstep_core::pointer::inside;
use mcp_lockstep_core::script::{HEADERS, Hole};
use mcp_lockstep_core::transcript::HANDLE_POINTERS;
use mcp_lockstep_model::names::SESSION_HEADER;
use serde_json::Value;

/// What one `$from` found in this run.
pub struct Reference {
    /// The number of the step whose answer has it.
    source: usize,
    pointer: String,
    pub value: Value,
}

impl Reference {
    pub fn new(source: &Turn, pointer: &str) -> Option<Self> {
        let value = source.answer.at(pointer)?;
        Some(Self { source: source.number, pointer: pointer.to_owned(), value })
    }

    /// The mark that stands for the value's text, without a string's quotes.
    pub fn mark(&self) -> String {
        let key = match self.pointer.strip_prefix(HEADERS) {
            Some(name) => format!("header:{}", name.to_lowercase()),
            None => self.pointer.split('/').skip(1).fold(String::new(), |parent, key| {
                pointer_to(&parent, &key.replace("~1", "/").replace("~0", "~"))
            }),
        };
        mark(&format!("{} {key}", self.source))
    }

    /// Its JSON, with a mark for each scalar.
    pub fn json(&self) -> String {
        let parts = self.parts().into_iter();
        match &self.value {
            Value::Object(_) => {
                let member =
                    |(key, it): (String, Self)| format!("{}:{}", Value::from(key), it.json());
                format!("{{{}}}", parts.map(member).collect::<Vec<_>>().join(","))
            }
            Value::Array(_) => {
                format!("[{}]", parts.map(|(_, it)| it.json()).collect::<Vec<_>>().join(","))
            }
            Value::String(_) => format!("\"{}\"", self.mark()),
            _ => self.mark(),
        }
    }

    /// Its members or items, by key or index.
    pub fn parts(&self) -> Vec<(String, Self)> {
        let part = |(key, value): (String, &Value)| {
            let pointer = inside(&self.pointer, &key);
            (key, Self { source: self.source, pointer, value: value.clone() })
        };
        children(&self.value).map(part).collect()
    }

    /// Whether it is written otherwise in JSON than in a header.
    fn needs_escapes(&self) -> bool {
        self.value.to_string().contains('\\')
    }

    fn is_container(&self) -> bool {
        self.value.is_object() || self.value.is_array()
    }
}

fn children(value: &Value) -> impl Iterator<Item = (String, &Value)> {
    let members = value.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it));
    let items = value.as_array().into_iter().flatten().enumerate();
    members.chain(items.map(|(index, it)| (index.to_string(), it)))
}

impl Turns<'_> {
    /// Whether the hole takes a value from inside a text, and this run found another than its `else`.
    /// Where it found the same, the test can send that value as it is.
    fn varies_inside_text(&self, hole: Hole<'_>) -> bool {
        let Hole::From { label, pointer, extraction, fallback } = hole else { return false };
        let found = self.labelled(label).and_then(|it| extraction.apply(it.answer.at(pointer)?));
        !extraction.is_whole_value() && found.is_some_and(|found| Some(&found) != fallback)
    }

    /// None unless `value` is a `$from` that found a whole value.
    pub fn reference(&self, value: &Value) -> Option<Reference> {
        match Hole::of(value)? {
            Hole::From { label, pointer, extraction, .. } if extraction.is_whole_value() => {
                Reference::new(self.labelled(label)?, pointer)
            }
            _ => None,
        }
    }

    /// Each with its pointer in `template`.
    fn references_in(&self, template: &Value, at: &str) -> Vec<(String, Reference)> {
        if Hole::of(template).is_some() {
            return Vec::from_iter(
                self.reference(template).map(|reference| (at.to_owned(), reference)),
            );
        }
        let inner = |(key, it): (String, _)| self.references_in(it, &inside(at, &key));
        children(template).flat_map(inner).collect()
    }

    /// The message, and the parts of it that come from earlier answers.
    pub fn message_with_references(&self, turn: &Turn) -> (Vec<u8>, Vec<Substitute>) {
        let previous =
            self.all[..turn.number - 1].last().filter(|previous| previous.index == turn.index);
        let handles =
            previous.iter().flat_map(|it| HANDLE_POINTERS.map(|at| Reference::new(it, at)));
        let named = turn.step.message().map(|it| self.references_in(it, "")).unwrap_or_default();
        let (strings, others): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|(_, reference)| reference.value.is_string());
        let strings = strings.into_iter().map(|(_, reference)| reference).chain(handles.flatten());
        let mut substitutes: Vec<_> = (strings.filter(|reference| reference.value.is_string()))
            .map(|reference| (reference.value.to_string(), reference.json()))
            .collect();
        let Some(mut message) = turn.message.json().filter(|_| !others.is_empty()).cloned() else {
            return (turn.message.bytes().to_vec(), substitutes);
        };
        // The text of a number could occur anywhere in the message, so its place is first marked
        // with a unique string.
        for (at, reference) in others {
            if let Some(place) = message.pointer_mut(&at) {
                *place = format!("\0{at}").into();
                substitutes.push((place.to_string(), reference.json()));
            }
        }
        (message.to_string().into_bytes(), substitutes)
    }

    /// The mark for a request's header whose value comes from an earlier answer.
    pub fn header_reference(&self, turn: &Turn, name: &str, value: &str) -> Option<String> {
        let session = || {
            let mut earlier = self.all[..turn.number - 1].iter().filter(|_| name == SESSION_HEADER);
            session_of(earlier.find(|it| it.answer.headers.get(name) == Some(value))?)
        };
        let named = turn.step.headers.get(name).and_then(|it| self.reference(it));
        named.or_else(session).map(|reference| reference.mark())
    }

    /// Refuses references that a test would get wrong, because it copies a value's text without
    /// decoding it.
    pub fn check_references(&self) -> Result<(), String> {
        for turn in &self.all {
            let expect = turn.step.expect.as_ref();
            let is_header = |reference: &Reference| reference.pointer.starts_with(HEADERS);
            let replies = expect.into_iter().flat_map(|it| it.result.iter().chain(&it.error));
            let in_json = turn.step.message().into_iter().chain(replies);
            let mut into_json = in_json.flat_map(|it| self.references_in(it, ""));
            let expected = || expect.into_iter().flat_map(|expect| &expect.headers);
            let mut into_headers =
                turn.step.headers.iter().chain(expected()).filter_map(|(_, it)| self.reference(it));
            let is_only_an_item = |(name, wanted): (&String, &Value)| {
                let (reference, got) = (self.reference(wanted), turn.answer.headers.get(name));
                let wanted =
                    reference.and_then(|reference| reference.value.as_str().map(str::to_lowercase));
                wanted.zip(got).is_some_and(|(wanted, got)| {
                    got.len() > wanted.len() && got.to_lowercase().contains(&wanted)
                })
            };
            let problem = if turn.step.holes().flatten().any(|hole| self.varies_inside_text(hole)) {
                "takes its value from inside a text, which only `mcp-lockstep replay` can do"
            } else if into_json.any(|(_, it)| is_header(&it) && it.needs_escapes())
                || into_headers
                    .any(|it| !is_header(&it) && (it.needs_escapes() || it.is_container()))
            {
                "moves a value between JSON and a header, where it is written differently"
            } else if expected().any(is_only_an_item) {
                "stands for only one item of a header"
            } else {
                continue;
            };
            return Err(format!("a $from in step {} {problem}", turn.index + 1));
        }
        Ok(())
    }

    /// Whether the test depends on how this run's answers were laid out.
    pub fn depends_on_layout(&self) -> bool {
        self.script.steps.iter().flat_map(|step| step.holes()).any(|hole| match hole {
            Ok(Hole::From { label, pointer, fallback, .. }) => {
                let reference =
                    self.labelled(label).and_then(|source| Reference::new(source, pointer));
                fallback.is_some() || reference.is_some_and(|reference| reference.is_container())
            }
            _ => false,
        })
    }
}

fn session_of(turn: &Turn) -> Option<Reference> {
    Reference::new(turn, &format!("{HEADERS}{SESSION_HEADER}"))
}
