//! Takes the values that later calls could use from a call and from its reply.

use super::filler::Used;
use super::kinds;
use super::pool::Known;
use crate::links::Source;
use crate::tools::listing::Listing;
use crate::tools::{marker, names, reply};
use serde_json::{Value, json};

/// A step that has been answered.
pub struct Answered<'a> {
    /// The tool's name, or else the method.
    pub name: &'a str,
    pub nouns: &'a [String],
    pub is_reader: bool,
    pub step: usize,
    pub label: &'a str,
    /// The path of this process's copy of the fixture.
    pub fixture: Option<&'a str>,
}

impl<'a> Answered<'a> {
    pub fn by(self, tool: &'a Listing<'_>) -> Self {
        Self { name: tool.name, nouns: &tool.nouns, is_reader: tool.is_reader(), ..self }
    }

    pub fn value_sent(&self, used: &Used) -> Option<Known> {
        let offered =
            used.offered.as_ref().filter(|it| !it.value.is_boolean() && !it.value.is_null())?;
        let text = offered.value.as_str().unwrap_or_default();
        let markers = marker::all_in(text);
        // A read accepts words that name nothing.
        let names_nothing = self.is_reader && !offered.is_from_pool && !markers.is_empty();
        if names_nothing || is_awkward(text) {
            return None;
        }
        let parameter = &used.link.parameter;
        let mut members = parameter.rsplit('.').map(names::stems);
        let known = Known {
            value: offered.value.clone(),
            template: offered.template.clone(),
            name: members.next()?,
            context: members.flatten().chain(self.nouns.iter().cloned()).collect(),
            source: Source::Sent { tool: self.name.to_owned(), parameter: parameter.clone() },
            group: (self.step, String::new()),
            is_ours: offered.is_ours,
        };
        Some(match kinds::table_created_by(text) {
            Some(table) => Known {
                value: table.into(),
                template: table.into(),
                name: vec!["name".into()],
                context: vec!["table".into()],
                ..known
            },
            None => known,
        })
    }

    pub fn values_returned(&self, reply: &Value) -> Vec<Known> {
        let found = reply::values(reply).into_iter();
        let usable = found.filter(|it| !it.value.as_str().is_some_and(is_awkward));
        usable.map(|found| self.known(found)).collect()
    }

    fn known(&self, found: reply::Found) -> Known {
        let path = found.value.as_str().zip(self.fixture);
        let in_fixture = path.and_then(|(text, copy)| text.strip_prefix(copy));
        // Text such as "PATH: not found" only begins with a path.
        let in_fixture =
            in_fixture.filter(|rest| !rest.contains("..") && !rest.contains([':', '\n']));
        let in_fixture = in_fixture.map(|rest| json!(format!("{{fixture}}{rest}")));
        let place = match found.name.is_empty() {
            true => found.context.last().cloned().unwrap_or_default(),
            false => Vec::from_iter(found.context.iter().chain(&found.name).cloned()).join(" "),
        };
        let pointer = found.locator.json.as_ref().unwrap_or(&found.locator.pointer);
        let object = pointer.rsplit_once('/').filter(|_| self.is_reader).map_or("", |it| it.0);
        // A number in a report's prose is more often a count than the id of what the tool is about.
        let nouns = if self.is_reader && found.name.is_empty() { &[] } else { self.nouns };
        Known {
            source: Source::Returned { tool: self.name.to_owned(), place },
            group: (self.step, object.to_owned()),
            is_ours: in_fixture.is_some(),
            template: in_fixture.clone().unwrap_or_else(|| found.locator.hole(self.label)),
            value: in_fixture.unwrap_or(found.value),
            context: found.context.iter().chain(nouns).cloned().collect(),
            name: found.name,
        }
    }
}

/// Awkward text is sent only once, so that whatever shows it later got it from that call.
fn is_awkward(text: &str) -> bool {
    marker::PROTOTYPE_KEYS.contains(&text)
        || marker::all_in(text).iter().any(|it| !marker::enclosed(it, text).is_empty())
}
