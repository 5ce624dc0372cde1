//! Signs that a call put one thing in the place of another.
//!
//! Reads alone cannot show that: a tool that appends, beside a read that shows only the newest part,
//! looks just like one that overwrites. So an accusation needs one of these signs as well.

use super::destruction::Addition;
use crate::tools::call::Call;
use crate::tools::names::{self, Verb};
use crate::tools::reply;
use serde_json::Value;

const CHANGES: [&str; 7] = ["set", "update", "edit", "change", "modify", "replace", "overwrite"];
/// These replace only the item that the read shows. Beside `get_sensor`, `save_reading` may append.
const STORES: [&str; 4] = ["put", "write", "save", "upsert"];
/// A description or a read's parameter with one of these speaks of keeping what came before.
const KEEPS: [&str; 7] =
    ["append", "appended", "appending", "version", "versioned", "revision", "history"];
/// A longer reply may have been cut to fit a limit.
const LONGEST_WHOLE_REPLY: usize = 1000;

/// Whether the tool's name, or the first word of its description, says that it replaces.
pub fn is_announced(addition: &Addition<'_>) -> bool {
    let (name, description) = (names::stems(addition.tool.name), description(addition));
    let item = addition.nouns_of_read();
    let mut others = name.iter().map(String::as_str).filter(|it| !item.iter().any(|n| n == it));
    // In `send_update` the word is no verb, but in `task_update` beside `task_get` it is.
    let is_named = others.next().is_some_and(|verb| {
        CHANGES.contains(&verb) || (STORES.contains(&verb) && others.next().is_none())
    });
    let is_described = description.first().is_some_and(|it| CHANGES.contains(&it.as_str()));
    (is_named || is_described)
        && !names::has_any(&description, &["add", "adding"])
        && !speaks_of_keeping(addition)
}

/// Whether the call creates, a second time, the very item that `writer` created and the read shows.
pub fn creates_again(addition: &Addition<'_>, writer: &Call<'_>) -> bool {
    let Addition { call, tool, before, .. } = *addition;
    tool.verb == Verb::Create
        && call.name() == writer.name()
        && before.tool.as_ref().is_some_and(|read| tool.has_noun_of(read))
        && before.names_item_of(writer)
        && before.names_item_of(call)
        && !speaks_of_keeping(addition)
}

/// Whether the marker was the only entry of an array that is named for what the tool adds, and that
/// has only one entry afterwards too. An array of the newest parts would have room for two.
pub fn keeps_one_entry(addition: &Addition<'_>, marker: &str) -> bool {
    let Addition { tool, before, after, .. } = *addition;
    let is_part = |key: &str| {
        matches!(&names::stems(key)[..],
            [noun] if tool.nouns.contains(noun) && !addition.nouns_of_read().contains(noun))
    };
    let leaves = [before, after].map(leaves_of);
    let has_one_entry = |array: &str| {
        let second = format!("{array}/1");
        is_part(array.rsplit('/').next().unwrap_or_default())
            && leaves.iter().flatten().all(|(pointer, _)| !pointer.starts_with(&second))
    };
    let holders = leaves[0].iter().filter(|(_, text)| text.contains(marker));
    before.text.len().max(after.text.len()) <= LONGEST_WHOLE_REPLY
        && holders.filter_map(|it| it.0.rsplit_once("/0")).any(|(array, _)| has_one_entry(array))
}

/// Each value in the JSON of a reply, after its pointer.
fn leaves_of(read: &Call<'_>) -> Vec<(String, String)> {
    let mut leaves = Vec::new();
    let mut add = |leaf: &Value, pointer: &str, _: &[&str]| {
        leaves.push((pointer.to_owned(), leaf.to_string()));
    };
    for json in reply::documents(&read.reply).iter().filter_map(|(_, it)| it.json()) {
        reply::visit_leaves(json, &mut add);
    }
    leaves
}

fn description(addition: &Addition<'_>) -> Vec<String> {
    names::stems(addition.tool.json["description"].as_str().unwrap_or_default())
}

fn speaks_of_keeping(addition: &Addition<'_>) -> bool {
    let read = addition.before.tool.iter();
    let parameters = read.filter_map(|it| it.json["inputSchema"]["properties"].as_object());
    names::has_any(&description(addition), &KEEPS)
        || parameters.flatten().any(|(name, _)| names::has_any(&names::stems(name), &KEEPS))
}
