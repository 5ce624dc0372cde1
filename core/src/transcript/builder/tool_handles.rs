//! The ids that tools made up in a recorded exchange, which later calls then used.
//!
//! An id that first shows in a listing or a search stays as it was recorded. On another day that
//! place in the list may hold another item, and the call must not act on that one.

use crate::script::Locator;
use crate::tools::call::plain;
use crate::tools::names::{self, Verb};
use crate::tools::reply;
use serde_json::Value;
use std::collections::HashMap;

/// A word with a digit that is this long is taken for an id, whatever its parameter is called.
const SHORTEST_OPAQUE_ID: usize = 8;

/// By each value as text, the places where tools have issued it.
#[derive(Default)]
pub struct ToolHandles(HashMap<String, Vec<Issued>>);

struct Issued {
    step: usize,
    locator: Locator,
    is_number: bool,
    /// Words for the kind of thing that it names. Serial ids of different kinds may be equal.
    about: Vec<String>,
}

impl ToolHandles {
    pub fn note_reply(&mut self, step: usize, params: &Value, reply: &Value) {
        let (verb, nouns) = names::verb_and_nouns(params["name"].as_str().unwrap_or_default());
        if matches!(verb, Verb::Get | Verb::List | Verb::Search) || !reply::worked(reply) {
            return;
        }
        let mut sent = Vec::new();
        reply::visit_leaves(&params["arguments"], &mut |leaf, _, _| sent.push(plain(leaf)));
        for found in reply::values(reply) {
            let text = plain(&found.value);
            let is_id = match found.name.last() {
                Some(last) => names::is_id(last) || is_opaque(&found.value),
                None => text.contains(|c: char| c.is_ascii_digit()),
            };
            let mut about: Vec<_> = found.name.into_iter().filter(|it| !names::is_id(it)).collect();
            if about.is_empty() {
                about = found.context.into_iter().chain(nouns.iter().cloned()).collect();
            }
            if !is_id || sent.contains(&text) {
                continue;
            }
            let is_number = found.value.is_number();
            let places = self.0.entry(text).or_default();
            if places.iter().all(|it| it.about != about) {
                places.push(Issued { step, locator: found.locator, is_number, about });
            }
        }
    }

    /// For each argument that is such an id: its pointer, the step that issued it, and a `$from`
    /// that still needs that step's label.
    pub fn used_in(&self, arguments: &Value) -> Vec<(String, usize, Value)> {
        let mut holes = Vec::new();
        reply::visit_leaves(arguments, &mut |leaf, pointer, keys| {
            let name = names::stems(keys.last().unwrap_or(&""));
            let is_id = name.last().is_some_and(|it| names::is_id(it)) || is_opaque(leaf);
            let Some(places) = self.0.get(&plain(leaf)).filter(|_| is_id) else { return };
            let is_same_kind = |it: &&Issued| it.about.iter().any(|word| name.contains(word));
            let is_of_any_kind = is_opaque(leaf) || (name.len() == 1 && places.len() == 1);
            let issued =
                places.iter().find(is_same_kind).or(places.first().filter(|_| is_of_any_kind));
            if let Some(issued) = issued {
                let mut hole = issued.locator.hole("");
                if issued.is_number != leaf.is_number() {
                    hole["as"] = if leaf.is_number() { "number" } else { "string" }.into();
                }
                hole["else"] = leaf.clone();
                holes.push((pointer.to_owned(), issued.step, hole));
            }
        });
        holes
    }
}

fn is_opaque(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        text.len() >= SHORTEST_OPAQUE_ID
            && text.contains(|c: char| c.is_ascii_digit())
            && text.contains(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    })
}
