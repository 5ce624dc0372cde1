//! Matches the ids that two servers made up by where they came from, since their values are opaque.

use super::side::{Side, Turn};
use super::values::{parsed, type_name};
use crate::script::words_in;
use crate::tools::call::plain;
use crate::tools::listing::Listing;
use crate::tools::names;
use crate::tools::reply::{self, Document, Found};
use crate::trace::parts;
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// Each pair holds the target's id for a thing, and the reference's id for the same thing.
#[derive(Default)]
pub struct Handles(HashSet<[String; 2]>);

impl Handles {
    pub fn between([target, reference]: [&Side<'_>; 2]) -> Self {
        let (mut handles, mut has_written) = (Self::default(), false);
        let mut seen = [HashSet::new(), HashSet::new()];
        for (step, old) in &reference.turns {
            let Some(new) = target.turns.get(step) else { continue };
            // One step gives two different requests only where it takes a value from a reply.
            if new.request != old.request {
                let [new, old] = [new, old].map(|turn| leaves(&turn.request["params"]));
                handles.match_by_place(&new, &old);
            }
            let called = parts(&old.request).filter_map(|it| it["params"]["name"].as_str());
            let tools = Vec::from_iter(called.filter_map(|it| Listing::find(reference.facts, it)));
            has_written |= tools.iter().any(|tool| !tool.is_reader());
            // An id that shows before any write was not made up, and has to be the same on both.
            if let Some(tool) = tools.first() {
                let [new, old] = [(0, new), (1, old)].map(|(side, turn)| {
                    let mut ids = ids_in(turn, tool);
                    ids.retain(|_, id| !seen[side].contains(id));
                    seen[side].extend(ids.values().cloned());
                    ids
                });
                if has_written {
                    handles.match_by_place(&new, &old);
                }
            }
        }
        handles
    }

    /// Gives `new` the reference's id wherever `old` has the id of the same thing.
    pub fn align(&self, new: &mut Value, old: &Value) {
        if !self.0.is_empty() {
            self.align_member(new, old, "");
        }
    }

    fn match_by_place(&mut self, new: &HashMap<String, Value>, old: &HashMap<String, Value>) {
        let pairs = new.iter().filter_map(|(place, new)| Some([new, old.get(place)?]));
        self.0.extend(pairs.filter(|[new, old]| new != old).map(|pair| pair.map(plain)));
    }

    fn align_member(&self, new: &mut Value, old: &Value, name: &str) {
        match (&mut *new, old) {
            (Value::Object(members), Value::Object(others)) => {
                for (name, member) in members {
                    others.get(name).into_iter().for_each(|it| self.align_member(member, it, name));
                }
            }
            (Value::Array(items), Value::Array(others)) => {
                items.iter_mut().zip(others).for_each(|(it, old)| self.align_member(it, old, name));
            }
            (new, old) if new == old || type_name(new) != type_name(old) => {}
            (Value::String(text), Value::String(other)) => {
                if let Some((mut json, other)) = parsed(text).zip(parsed(other)) {
                    self.align_member(&mut json, &other, name);
                    *text = json.to_string();
                } else if self.are_matched(text, other) {
                    text.clone_from(other);
                } else {
                    *text = self.aligned_prose(text, other);
                }
            }
            // Under any other name, a number may be a count that happens to equal an id.
            (number, _) => {
                let is_id = names::stems(name).last().is_some_and(|it| names::is_id(it));
                if is_id && self.are_matched(&plain(number), &plain(old)) {
                    new.clone_from(old);
                }
            }
        }
    }

    fn aligned_prose(&self, text: &str, other: &str) -> String {
        let (mut aligned, mut done) = (String::new(), 0);
        for ((start, word), (_, old)) in words_in(text).zip(words_in(other)) {
            if word != old && self.are_matched(word, old) {
                aligned.extend([&text[done..start], old]);
                done = start + word.len();
            }
        }
        aligned + &text[done..]
    }

    fn are_matched(&self, new: &str, old: &str) -> bool {
        self.0.contains(&[new, old].map(str::to_owned))
    }
}

fn leaves(json: &Value) -> HashMap<String, Value> {
    let mut leaves = HashMap::new();
    reply::visit_leaves(json, &mut |leaf, at, _| drop(leaves.insert(at.to_owned(), leaf.clone())));
    leaves
}

/// Each id in the reply, by its place: a member such as `id` or `note_id`, or in prose a word with a
/// digit that follows "id" or a word of the tool's name.
fn ids_in(turn: &Turn, tool: &Listing<'_>) -> HashMap<String, Value> {
    let is_id = |found: &Found| found.name.last().is_some_and(|last| names::is_id(last));
    let members = reply::values(turn.reply()).into_iter().filter(is_id);
    let mut ids: HashMap<_, _> =
        members.map(|found| (found.locator.hole("").to_string(), found.value)).collect();
    let is_label = |word: &str| {
        names::stems(word).last().is_some_and(|it| names::is_id(it) || tool.nouns.contains(it))
    };
    for (pointer, document) in reply::documents(turn.reply()) {
        let Document::Prose(text) = document else { continue };
        let words = Vec::from_iter(words_in(text).map(|(_, word)| word));
        for (index, pair) in words.windows(2).enumerate() {
            if pair[1].contains(|letter: char| letter.is_ascii_digit()) && is_label(pair[0]) {
                ids.insert(format!("{pointer} {index}"), pair[1].into());
            }
        }
    }
    ids
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_the_id_of_the_same_thing_is_replaced() {
        let handles = Handles([["0", "1"], ["f3", "n-2"]].map(|it| it.map(String::from)).into());
        let old = json!({"id": 1, "count": 1, "note_ids": ["n-2", "n-3"], "text": "See n-2."});
        let mut new = json!({"id": 0, "count": 0, "note_ids": ["f3", "f3"], "text": "See f3."});
        handles.align(&mut new, &old);
        assert_eq!(
            new,
            json!({"id": 1, "count": 0, "note_ids": ["n-2", "f3"], "text": "See n-2."})
        );
    }
}
