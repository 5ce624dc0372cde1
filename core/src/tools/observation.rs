//! What a run showed of the server's state, in a form that can be compared with another run's.
//!
//! Replies and files are cut into words and numbers, and these are sorted into places. So the order
//! of results does not matter, and a random id spoils only the comparison of its own place.

use super::call::Call;
use super::marker;
use super::reply::{self, Document};
use crate::script::words_in;
use regex::Regex;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// A number this large is taken for a time, in seconds or less since 1970.
const SMALLEST_TIMESTAMP: f64 = 1e9;

/// The path under which we note whether a call worked.
const OUTCOME: &str = "outcome";

/// Dates, times of day, and lengths of time.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let times =
        r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.+Z-]*)?|\d\d?:\d\d:\d\d[\d.]*|\b[\d.]+ ?[mµn]?s\b";
    Regex::new(times).expect("it is valid")
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The tool that answered, or the file's path.
    pub source: String,
    /// The id of the request, or none for a file.
    pub request: Option<String>,
    /// The names of the members that lead to the value, and the word before it in prose.
    pub path: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    pub words: Vec<String>,
    pub numbers: Vec<f64>,
}

#[derive(Default)]
pub struct Observation(BTreeMap<Place, Contents>);

/// Where two sets of runs differ, and what each of them has there.
pub struct Difference {
    pub place: Place,
    pub left: Contents,
    pub right: Contents,
}

impl Observation {
    /// `files` are those of the fixture at the end of the run.
    pub fn of<'a>(
        calls: impl Iterator<Item = &'a Call<'a>>,
        files: &BTreeMap<String, Vec<u8>>,
    ) -> Self {
        let mut observation = Self::default();
        calls.for_each(|call| observation.add_reply(call));
        for (path, bytes) in files {
            let place = Place { source: path.clone(), request: None, path: String::new() };
            observation.at(&place, "exists").words.push("the file".into());
            // Binary files are left out: a database counts its writes, and keeps old pages.
            let Ok(text) = std::str::from_utf8(bytes) else { continue };
            let documents = serde_json::Deserializer::from_str(text).into_iter::<Value>();
            match documents.collect::<Result<Vec<_>, _>>() {
                Ok(documents) => documents.iter().for_each(|it| observation.add_json(&place, it)),
                Err(_) => observation.add_text(&place, "", text),
            }
        }
        for contents in observation.0.values_mut() {
            contents.words.sort();
            contents.numbers.sort_by(f64::total_cmp);
        }
        observation
    }

    fn add_reply(&mut self, call: &Call<'_>) {
        let request = Some(call.request["id"].to_string());
        let place = Place { source: call.name().to_owned(), request, path: String::new() };
        let outcome = if call.worked { "a result" } else { "an error" };
        self.at(&place, OUTCOME).words.push(outcome.into());
        // The wording of an error is no part of the state.
        for (_, document) in reply::documents(&call.reply).iter().filter(|_| call.worked) {
            match document {
                // Structured content usually comes again as text.
                Document::Parsed(json) if *json == call.reply["result"]["structuredContent"] => {}
                Document::Structured(json) => self.add_json(&place, json),
                Document::Parsed(json) => self.add_json(&place, json),
                Document::Prose(text) => self.add_text(&place, "", text),
            }
        }
    }

    fn add_json(&mut self, place: &Place, json: &Value) {
        reply::visit_leaves(json, &mut |leaf, _, keys| {
            let path: Vec<_> = keys.iter().map(|key| without_id(key)).collect();
            let (path, keys) = (path.join("."), keys.join(" "));
            marker::all_in(&keys).iter().for_each(|it| self.at(place, it).words.push(it.clone()));
            match leaf {
                Value::String(text) => self.add_text(place, &path, text),
                Value::Number(number) => {
                    self.add_number(place, &path, number.as_f64().unwrap_or_default())
                }
                other => self.at(place, &path).words.push(other.to_string()),
            }
        });
    }

    fn add_text(&mut self, place: &Place, path: &str, text: &str) {
        let text = if marker::is_marker(text) { text.into() } else { TIME.replace_all(text, " ") };
        for line in text.lines() {
            let mut previous = "";
            for (_, word) in words_in(line) {
                let path = format!("{path} {}", without_id(previous));
                let markers = Vec::from_iter(marker::occurrences(word));
                // A serial id may have a prefix, as `note-7` has.
                let digits =
                    word.trim_start_matches(|c: char| c.is_alphabetic() || "-_".contains(c));
                match digits.parse::<f64>() {
                    _ if !markers.is_empty() => {
                        markers.iter().for_each(|it| self.at(place, it).words.push(it.clone()));
                    }
                    Ok(number) => self.add_number(place, &path, number),
                    Err(_) => self.at(place, &path).words.push(word.to_owned()),
                }
                previous = word;
            }
        }
    }

    fn add_number(&mut self, place: &Place, path: &str, number: f64) {
        if number < SMALLEST_TIMESTAMP {
            self.at(place, path).numbers.push(number);
        }
    }

    fn at(&mut self, place: &Place, path: &str) -> &mut Contents {
        self.0.entry(Place { path: path.to_owned(), ..place.clone() }).or_default()
    }

    fn get(&self, place: &Place) -> Contents {
        self.0.get(place).cloned().unwrap_or_default()
    }
}

/// The places where all of `left` agree, all of `right` agree, and the two differ. If a tool's
/// replies vary at some path between runs of the same script, that path counts in none of its replies.
pub fn differences(left: &[Observation], right: &[Observation]) -> Vec<Difference> {
    let places: BTreeSet<_> = left.iter().chain(right).flat_map(|it| it.0.keys()).collect();
    let varies = |runs: &[Observation], place| {
        runs.windows(2).any(|it| it[0].0.get(place) != it[1].0.get(place))
    };
    let volatile = places.iter().filter(|place| varies(left, **place) || varies(right, **place));
    let volatile: BTreeSet<_> = volatile.map(|place| (&place.source, &place.path)).collect();
    let steady = places.iter().filter(|place| !volatile.contains(&(&place.source, &place.path)));
    let compared = steady.filter_map(|&place| {
        Some(Difference {
            place: place.clone(),
            left: left.first()?.get(place),
            right: right.first()?.get(place),
        })
    });
    compared.filter(|it| it.left != it.right).collect()
}

/// The paths at which two replies of one tool differ.
pub fn paths_that_differ(one: &Call<'_>, other: &Call<'_>) -> BTreeSet<String> {
    let [one, other] = [one, other].map(|call| {
        let places = Observation::of([call].into_iter(), &BTreeMap::new()).0.into_iter();
        BTreeMap::from_iter(places.map(|(place, contents)| (place.path, contents)))
    });
    one.keys().chain(other.keys()).filter(|it| one.get(*it) != other.get(*it)).cloned().collect()
}

impl Difference {
    /// Whether only numbers differ, and `left` is ahead by no more than `calls`. A counter of calls
    /// or a serial id does that.
    pub fn may_be_counter(&self, calls: usize) -> bool {
        let (left, right) = (&self.left.numbers, &self.right.numbers);
        self.is_only_in_numbers()
            && left.iter().zip(right).all(|(a, b)| (0.0..=calls as f64).contains(&(a - b)))
    }

    pub fn is_only_in_numbers(&self) -> bool {
        self.left.words == self.right.words && self.left.numbers.len() == self.right.numbers.len()
    }

    /// What each side has, for a summary.
    pub fn sides(&self) -> (String, String) {
        (self.left.beside(&self.right), self.right.beside(&self.left))
    }

    pub fn is_about_a_marker(&self) -> bool {
        !marker::all_in(&self.place.path).is_empty()
    }

    /// Such as "`list_notes` shows, at `unread`,".
    pub fn location(&self) -> String {
        let Place { source, request, path } = &self.place;
        let source = match request {
            Some(_) => format!("`{source}` shows"),
            None => format!("the fixture's file {source} has"),
        };
        match path.trim() {
            path if path.is_empty() || self.is_about_a_marker() => source,
            path => format!("{source}, at `{path}`,"),
        }
    }
}

impl Contents {
    /// Describes them for a summary. Of a long list, it shows what `other` lacks.
    pub fn beside(&self, other: &Self) -> String {
        const MOST_SHOWN: usize = 6;
        let (mut own, others) = (self.counted(), other.counted());
        let all = own.len();
        if all > MOST_SHOWN {
            own.retain(|it| !others.contains(it));
            own.truncate(MOST_SHOWN);
        }
        match (all, own.len()) {
            (0, _) => "nothing".to_owned(),
            (_, 0) => format!("only {all} values"),
            (_, shown) if shown < all => format!("{all} values with [{}]", own.join(", ")),
            _ => format!("[{}]", own.join(", ")),
        }
    }

    fn counted(&self) -> Vec<String> {
        let numbers = self.numbers.iter().map(f64::to_string);
        let all: Vec<_> = self.words.iter().cloned().chain(numbers).collect();
        let counted = all.chunk_by(|one, next| one == next).map(|equal| match equal {
            [only] => only.clone(),
            _ => format!("{} ×{}", equal[0], equal.len()),
        });
        counted.collect()
    }
}

/// An id that is used as a key or a label differs from run to run, so it cannot name a place.
fn without_id(word: &str) -> &str {
    if word.contains(|c: char| c.is_ascii_digit()) { "#" } else { word }
}
