//! The values that a session has sent or been given, and how well each suits a parameter.

use crate::tools::listing::Listing;
use crate::tools::names;
use serde_json::Value;

/// The newest values are kept.
const MAX_VALUES: usize = 600;

#[derive(Clone, Debug)]
pub struct Known {
    /// What the server saw or said.
    pub value: Value,
    /// What a script holds in its place: the same value, or a `$from`.
    pub template: Value,
    /// The words of the parameter's or member's name.
    pub name: Vec<String>,
    /// Words for what it belongs to, from the tool's name and the surrounding text.
    pub context: Vec<String>,
    /// The same for all values that come from one place in one tool.
    pub source: String,
    /// The step that last sent or returned it.
    pub step: usize,
    /// We made it up, or it lies in the fixture, so it may be used as a path.
    pub is_ours: bool,
}

#[derive(Default)]
pub struct Pool {
    /// Oldest first.
    pub values: Vec<Known>,
}

impl Pool {
    /// A handle that is seen again keeps the template that names the step which made it.
    pub fn add(&mut self, mut new: Known) {
        let is_same = |old: &Known| {
            old.value == new.value
                && (new.value.is_string() || old.name == new.name && old.source == new.source)
        };
        if let Some(first) = self.values.iter().find(|old| is_same(old)) {
            (new.template, new.is_ours) = (first.template.clone(), first.is_ours);
        }
        self.values.retain(|old| old.source != new.source || old.value != new.value);
        self.values.push(new);
        if self.values.len() > MAX_VALUES {
            self.values.remove(0);
        }
    }
}

/// What a parameter is called, and what the tool around it is about.
pub struct Wanted {
    pub name: Vec<String>,
    /// The words for the kind of thing that it names.
    pub subject: Vec<String>,
    pub description: Vec<String>,
}

impl Wanted {
    pub fn new(tool: &Listing<'_>, path: &str, description: &str) -> Self {
        let mut members = path.rsplit('.').map(names::stems);
        let name = members.next().unwrap_or_default();
        let mut subject: Vec<_> =
            name.iter().filter(|it| !names::is_identifier(it)).cloned().collect();
        if subject.is_empty() {
            subject = members.flatten().chain(tool.nouns.iter().cloned()).collect();
        }
        Self { name, subject, description: names::stems(description) }
    }

    pub fn is_id(&self) -> bool {
        self.name.last().is_some_and(|word| names::is_id(word))
    }

    /// How likely the value is to suit the parameter, from 0 to 100.
    pub fn affinity(&self, known: &Known) -> usize {
        let (last, known_last) = (self.name.last(), known.name.last());
        let is_identifier = |word: Option<&String>| word.is_some_and(|it| names::is_identifier(it));
        // `notebook_id` is about a notebook, in whatever reply it stands.
        let mut about: Vec<_> = known.name.iter().filter(|it| !names::is_identifier(it)).collect();
        if about.is_empty() {
            about.extend(&known.context);
        }
        let is_same_subject = about.iter().any(|word| self.subject.contains(word));
        let is_known_id = known_last.map_or(!known.is_ours, |word| names::is_id(word));
        let is_handle = known_last.is_none() || is_identifier(known_last);
        let is_same_sort = last == known_last || (self.is_id() && is_known_id);
        if is_same_subject && (is_same_sort || (is_handle && !is_identifier(last))) {
            100
        } else if is_same_subject && !self.is_id() && (is_handle || is_identifier(last)) {
            40
        } else if is_handle && about.iter().any(|word| self.description.contains(word)) {
            if self.is_id() == is_known_id { 25 } else { 5 }
        } else if is_same_sort {
            5
        } else {
            usize::from(known.is_ours && !self.is_id())
        }
    }
}
