//! A JSON object whose members are parsed only when asked for.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// How alike two keys must be for one to be taken as a misspelling of the other.
const MIN_SIMILARITY: f64 = 0.65;

pub struct Members<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Members<'a> {
    /// None unless `json` is an object.
    pub fn of(json: &'a str) -> Option<Self> {
        serde_json::from_str(json).ok().map(Self)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The member's JSON text.
    pub fn json(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).map(|&value| value.get())
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, String> {
        let parsed = self.json(key).map(serde_json::from_str).transpose();
        parsed.map_err(|error| format!("\"{key}\": {}", without_position(&error)))
    }

    /// The member, if it is a string.
    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).ok().flatten()
    }

    /// Refuses any key but the `known` ones. `place` names the object in the error.
    pub(super) fn only(&self, known: &[&str], place: &str) -> Result<(), String> {
        let Some(key) = self.keys().find(|key| !known.contains(key)) else {
            return Ok(());
        };
        Err(match nearest(key, known) {
            Some(meant) => format!("unknown key {key:?} in {place}; did you mean \"{meant}\"?"),
            None => format!("unknown key {key:?} in {place}, which takes {}", known.join(", ")),
        })
    }
}

/// The known word that `word` is probably a misspelling of.
pub(super) fn nearest<'k>(word: &str, known: &[&'k str]) -> Option<&'k str> {
    let word = word.to_lowercase();
    let likeness = |known| strsim::normalized_damerau_levenshtein(&word, known);
    let scored = known.iter().map(|&known| (likeness(known), known));
    let (score, best) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= MIN_SIMILARITY).then_some(best)
}

/// The parser's error without its position, which would count from the fragment and not the file.
pub fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map(|(cause, _)| cause);
    cause.unwrap_or(&text).to_owned()
}
