//! What a run showed of the server's state, in a form that can be compared with another run's.
//!
//! Replies and files are cut into words and numbers, and these are sorted into places. So the order
//! of results does not matter, and a random id spoils only the comparison of its own place.

use super::call::Call;
use super::failed_read::{self, READ_REFUSED};
use super::reply::{self, Document};
use super::{call_records, marker};
use crate::script::words_in;
use mcp_lockstep_model::Excuse;
use regex::Regex;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const SHOWN_BY_CHANCE: Excuse = Excuse {
    key: "shown-by-chance",
    reason: "A tool or a file showed other items in each run of the same calls, as a page in the \
             order of random ids does. So we could not tell whether what it holds had changed.",
};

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
pub struct Observation {
    places: BTreeMap<Place, Contents>,
    /// The ids of the reads whose replies say nothing of the state.
    refused: BTreeSet<String>,
    /// Whether one of those said that the server was busy, and so might have shown more.
    was_busy: bool,
}

pub struct Comparison {
    /// For each variant, the places where its runs differ from those of the script itself.
    pub differences: Vec<Vec<Difference>>,
    /// Why the state may differ even if none of these does.
    pub gap: Option<Excuse>,
}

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
        for contents in observation.places.values_mut() {
            contents.words.sort();
            contents.numbers.sort_by(f64::total_cmp);
        }
        observation
    }

    fn add_reply(&mut self, call: &Call<'_>) {
        let request = Some(call.request["id"].to_string());
        let place = Place { source: call.name().to_owned(), request, path: String::new() };
        if call.is_reader() && !failed_read::shows_state(call) {
            self.refused.extend(place.request.clone());
            self.was_busy |= failed_read::says_busy(call);
        }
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
            // A member that holds only a time gets a place too, though nothing is put in it.
            self.at(place, &path);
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
        // The member or the heading, if there is one, that makes this text a record of calls.
        let in_member = Some(path).filter(|it| call_records::is_named_for_one(it));
        let mut record = in_member;
        for line in text.lines() {
            if line.starts_with('#') || line.ends_with(':') {
                record = in_member.or(call_records::is_named_for_one(line).then_some(line));
            }
            let (path, mut previous) = (record.unwrap_or(path), "");
            for (_, word) in words_in(line) {
                let path = format!("{path} {}", without_id(previous));
                let markers = Vec::from_iter(marker::occurrences(word));
                // A serial id may have a prefix, as `note-7` has.
                let digits =
                    word.trim_start_matches(|c: char| c.is_alphabetic() || "-_".contains(c));
                match digits.parse::<f64>() {
                    _ if !markers.is_empty() => {
                        for it in markers {
                            let path = record.map_or(it.clone(), |name| format!("{name} {it}"));
                            self.at(place, &path).words.push(it);
                        }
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
        self.places.entry(Place { path: path.to_owned(), ..place.clone() }).or_default()
    }

    fn get(&self, place: &Place) -> &Contents {
        static NOTHING: Contents = Contents { words: Vec::new(), numbers: Vec::new() };
        self.places.get(place).unwrap_or(&NOTHING)
    }
}

/// Compares the runs in `own` with those of each of `variants`. What varies between runs of any one
/// of these scripts is compared in none of them.
pub fn compare(own: &[Observation], variants: &[Vec<Observation>]) -> Comparison {
    let scripts = || variants.iter().map(Vec::as_slice).chain([own]);
    let mut places: BTreeSet<_> = scripts().flatten().flat_map(|it| it.places.keys()).collect();
    // A read that was turned away in some runs cannot be compared with its answer in the others.
    let refused = BTreeSet::from_iter(scripts().flatten().flat_map(|it| &it.refused));
    places.retain(|place| place.request.as_ref().is_none_or(|id| !refused.contains(id)));
    let was_served = |id: &String| scripts().flatten().any(|it| !it.refused.contains(id));
    let is_left_open = scripts().flatten().any(|it| it.was_busy)
        || refused.iter().any(|id| places.is_empty() || was_served(id));
    let refusal = is_left_open.then_some(READ_REFUSED);
    let varies = |place: &&Place| {
        scripts().flat_map(|runs| runs.windows(2)).any(|it| it[0].get(place) != it[1].get(place))
    };
    let volatile = Vec::from_iter(places.iter().copied().filter(varies));
    let paths = BTreeSet::from_iter(volatile.iter().map(|place| (&place.source, &place.path)));
    // A tool that shows now one of our items and now another, as a page in the order of random ids
    // does, may do so by chance wherever it differs.
    let showing_items = volatile.iter().filter(|place| place.is_a_marker());
    let sources = BTreeSet::from_iter(showing_items.map(|place| &place.source));
    places.retain(|it| !paths.contains(&(&it.source, &it.path)) && !sources.contains(&it.source));
    let against = |runs: &Vec<Observation>| {
        let difference = |&place: &&Place| {
            let (left, right) = (own.first()?.get(place), runs.first()?.get(place));
            (left != right).then(|| Difference {
                place: place.clone(),
                left: left.clone(),
                right: right.clone(),
            })
        };
        places.iter().filter_map(difference).collect()
    };
    Comparison {
        differences: variants.iter().map(against).collect(),
        gap: (!sources.is_empty()).then_some(SHOWN_BY_CHANCE).or(refusal),
    }
}

/// Whether some place is in every one of `own`, and in none of `others`.
pub fn has_a_place_of_its_own(own: &[Observation], others: &[Observation]) -> bool {
    own.iter().flat_map(|it| it.places.keys()).any(|place| {
        own.iter().all(|it| it.places.contains_key(place))
            && others.iter().all(|it| !it.places.contains_key(place))
    })
}

/// The paths at which two replies of one tool differ.
pub fn paths_that_differ(one: &Call<'_>, other: &Call<'_>) -> BTreeSet<String> {
    let [one, other] = [one, other].map(|call| {
        let places = Observation::of([call].into_iter(), &BTreeMap::new()).places.into_iter();
        BTreeMap::from_iter(places.map(|(place, contents)| (place.path, contents)))
    });
    one.keys().chain(other.keys()).filter(|it| one.get(*it) != other.get(*it)).cloned().collect()
}

impl Place {
    pub fn is_in_reply_to(&self, call: &Call<'_>) -> bool {
        self.request == Some(call.request["id"].to_string())
    }

    fn is_a_marker(&self) -> bool {
        marker::occurrences(&self.path).next().is_some()
    }
}

impl Difference {
    /// Whether the words are the same, and each number of `left` is ahead by no more than `calls`.
    /// A counter of calls or a serial id does that. A number that `right` lacks counts as zero.
    pub fn may_be_counter(&self, calls: usize) -> bool {
        let (left, right) = (&self.left.numbers, &self.right.numbers);
        let mut pairs = left.iter().rev().zip(right.iter().rev().chain(std::iter::repeat(&0.0)));
        self.left.words == self.right.words
            && left.len() >= right.len()
            && pairs.all(|(a, b)| (0.0..=calls as f64).contains(&(a - b)))
    }

    pub fn is_only_in_numbers(&self) -> bool {
        self.left.words == self.right.words && self.has_as_many_numbers()
    }

    pub fn has_as_many_numbers(&self) -> bool {
        self.left.numbers.len() == self.right.numbers.len()
    }

    /// What each side has, for a summary.
    pub fn sides(&self) -> (String, String) {
        (self.left.beside(&self.right), self.right.beside(&self.left))
    }

    pub fn is_about_a_marker(&self) -> bool {
        self.place.is_a_marker()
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

#[cfg(test)]
mod tests {
    use super::*;

    /// How many differences there are from each variant. Each run is given as the text of a file.
    fn count(own: &str, variants: &[&[&str]]) -> Vec<usize> {
        let observe = |text: &&str| {
            Observation::of([].into_iter(), &BTreeMap::from([("a".to_owned(), (*text).into())]))
        };
        let variants = Vec::from_iter(variants.iter().map(|it| it.iter().map(observe).collect()));
        compare(&[observe(&own)], &variants).differences.iter().map(Vec::len).collect()
    }

    #[test]
    fn what_varies_in_one_variant_is_not_compared_with_another() {
        let steady = ["copies 0", "copies 0"];
        assert_eq!(count("copies 1", &[&steady, &steady]), [1, 1]);
        assert_eq!(count("copies 1", &[&steady, &["copies 0", "copies 1"]]), [0, 0]);
    }

    #[test]
    fn nothing_is_compared_in_a_source_that_shows_our_items_by_chance() {
        assert_eq!(count("zq1z\ncopies 1", &[&["zq1z\ncopies 0", "zq1z\ncopies 0"]]), [1]);
        assert_eq!(count("zq3z\ncopies 1", &[&["zq1z\ncopies 0", "zq2z\ncopies 0"]]), [0]);
    }
}
