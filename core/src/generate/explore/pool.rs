//! The values that a session has sent or been given, and how well each suits a parameter.

use crate::links::Source;
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, HashSet};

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
    pub source: Source,
    /// The values of one writing call, or of one object in a reply, have the same group.
    pub group: Group,
    /// We made it up, or it lies in the fixture, so it may be used as a path.
    pub is_ours: bool,
}

/// A step, and a place in its reply.
pub type Group = (usize, String);

#[derive(Default)]
pub struct Pool {
    /// Oldest first.
    pub values: Vec<Known>,
    groups: HashMap<Value, BTreeSet<Group>>,
    /// The handles of things that a tool has deleted.
    deleted: HashSet<Value>,
    /// The values that an error has named, each with where it was sent.
    refused: HashMap<Value, Vec<Refusal>>,
    /// The values with which a write has worked.
    written: HashSet<Value>,
}

struct Refusal {
    tool: String,
    /// The words of the parameter's name.
    name: Vec<String>,
}

impl Known {
    /// The kind of thing that it is the id of: `comment`, for both `comment_id` and `comments[].id`.
    fn id_of(&self) -> Option<&String> {
        let (last, before) = self.name.split_last()?;
        before.last().or(self.context.first()).filter(|_| names::is_id(last))
    }
}

impl Pool {
    /// A handle that is seen again keeps the template that names the step which made it.
    pub fn add(&mut self, mut new: Known) {
        // Numbers are often equal by chance, so two of them have to stand for the same kind of thing.
        let is_same = |old: &Known| {
            old.value == new.value
                && (new.value.is_string()
                    || (old.name == new.name && old.source == new.source)
                    || old.id_of().is_some_and(|kind| Some(kind) == new.id_of()))
        };
        if let Some(first) = self.values.iter().find(|old| is_same(old)) {
            (new.template, new.is_ours) = (first.template.clone(), first.is_ours);
            // The words around it in prose say less about it than where it came from.
            if new.name.is_empty() && first.is_ours {
                new = Known { group: new.group, ..first.clone() };
            }
        }
        self.values.retain(|old| old.value != new.value || old.source != new.source);
        self.relate(&new.value, &new.group);
        self.values.push(new);
        if self.values.len() > MAX_VALUES {
            self.values.remove(0);
        }
    }

    pub fn relate(&mut self, value: &Value, group: &Group) {
        self.groups.entry(value.clone()).or_default().insert(group.clone());
    }

    /// Takes in the arguments of a write that worked. A deletion is taken to be of the last one, since
    /// those before it usually say where that is.
    pub fn note_write(&mut self, verb: Verb, mut sent: Vec<Value>) {
        self.refused.retain(|value, _| !sent.contains(value));
        self.written.extend(sent.iter().cloned());
        match verb {
            Verb::Delete => self.deleted.extend(sent.pop()),
            Verb::Create => self.deleted.retain(|value| !sent.contains(value)),
            _ => {}
        }
    }

    pub fn note_refusal(&mut self, tool: &str, name: Vec<String>, value: Value) {
        self.refused.entry(value).or_default().push(Refusal { tool: tool.to_owned(), name });
    }

    pub fn forget_refusals(&mut self, value: &Value) {
        self.refused.remove(value);
    }

    /// Whether the value is known to name nothing that this parameter could take. What a write has
    /// used does exist, though one tool may refuse it, as a tool for folders refuses a file.
    pub fn is_stale(&self, value: &Value, wanted: &Wanted) -> bool {
        let counts = |it: &Refusal| {
            it.name == wanted.name && (it.tool == wanted.tool || !self.written.contains(value))
        };
        self.deleted.contains(value) || self.refused.get(value).into_iter().flatten().any(counts)
    }

    /// Whether the two were seen together, as the id of a note and its text are.
    pub fn are_related(&self, one: &Value, other: &Value) -> bool {
        let groups = self.groups.get(one).zip(self.groups.get(other));
        one != other && groups.is_some_and(|(ones, others)| !ones.is_disjoint(others))
    }

    /// These values, and those that are related to the most particular of them.
    pub fn with_related(&self, mut values: Vec<Value>) -> Vec<Value> {
        let known = values.iter().filter_map(|it| Some((it, self.groups.get(it)?.len())));
        if let Some((rarest, _)) = known.min_by_key(|(_, groups)| *groups) {
            let related = self.values.iter().filter(|it| self.are_related(rarest, &it.value));
            let related = related.filter(|it| !self.deleted.contains(&it.value));
            values.extend(Vec::from_iter(related.map(|it| it.value.clone())));
        }
        values
    }
}

/// What a parameter is called, and what the tool around it is about.
pub struct Wanted {
    pub tool: String,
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
        Self { tool: tool.name.to_owned(), name, subject, description: names::stems(description) }
    }

    pub fn is_id(&self) -> bool {
        self.name.last().is_some_and(|word| names::is_id(word))
    }

    /// Whether it says which thing is meant, as an id, a name or a path does.
    pub fn is_address(&self) -> bool {
        self.name.last().is_some_and(|word| names::is_identifier(word))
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
