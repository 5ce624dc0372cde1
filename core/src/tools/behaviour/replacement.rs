//! Signs that a call put one thing in the place of another.
//!
//! Reads alone cannot show that: a tool that appends, beside a read that shows only the newest part,
//! looks just like one that overwrites. So an accusation needs one of these signs as well.

use super::addition::Addition;
use super::named_value::NamedValue;
use crate::script::words_in;
use crate::tools::call::Call;
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use crate::tools::reply;
use serde_json::Value;

const CHANGES: [&str; 7] = ["set", "update", "edit", "change", "modify", "replace", "overwrite"];
/// These replace only the item that the read shows. Beside `get_sensor`, `save_reading` may append.
const STORES: [&str; 4] = ["put", "write", "save", "upsert"];
const OVERWRITES: [&str; 3] = ["overwrite", "overwriting", "overwritten"];
/// "Replacing" speaks of stored data only just before one of these. It may be about placeholders.
const OLD: [&str; 4] = ["existing", "previous", "old", "current"];
/// `t` is what is left of "doesn't".
const NEGATIONS: [&str; 8] = ["not", "t", "never", "no", "nothing", "without", "instead", "rather"];
/// A description with one of these speaks of keeping what came before.
const KEEPS: [&str; 11] = [
    "append",
    "appended",
    "appending",
    "version",
    "versioned",
    "revision",
    "history",
    "keep",
    "kept",
    "earlier",
    "older",
];
/// In the description of a tool that is named for replacing, these say that it adds.
const ADDS: [&str; 7] = ["add", "adding", "many", "multiple", "several", "another", "additional"];
/// So do these in its reply.
const ADDED: [&str; 7] =
    ["added", "appended", "recorded", "logged", "posted", "queued", "attached"];
/// A description with one of these may be saying that an item shows only one of its parts.
const ONE_OF_MANY: [&str; 6] = ["latest", "newest", "recent", "soonest", "earliest", "upcoming"];
/// These do so as its first word. Later on they may be nouns.
const RECORDS: [&str; 5] = ["record", "post", "log", "commit", "create"];
/// A server with one of these in the name of a tool keeps what is replaced.
const HISTORIES: [&str; 5] = ["history", "versions", "revisions", "undo", "revert"];
/// A longer reply may have been cut to fit a limit.
const LONGEST_WHOLE_REPLY: usize = 1000;

/// Whether anything in the tool's name or description suggests that it replaces.
pub fn is_suggested(tool: &Listing<'_>) -> bool {
    let name = names::stems(tool.name);
    tool.verb == Verb::Other && (names::has_any(&name, &CHANGES) || names::has_any(&name, &STORES))
        || is_declared(&description(tool))
}

/// Whether the tool's name or description says that it replaces what the read shows.
pub fn is_announced(addition: &Addition<'_>) -> bool {
    let (name, description) = (names::stems(addition.tool.name), description(addition.tool));
    let item = addition.nouns_of_read();
    let mut others = name.iter().map(String::as_str).filter(|it| !item.iter().any(|n| n == it));
    // In `send_update` the word is no verb, but in `task_update` beside `task_get` it is.
    let is_named = others.next().is_some_and(|verb| {
        CHANGES.contains(&verb) || (STORES.contains(&verb) && others.next().is_none())
    });
    let starts_with = |verbs: &[&str]| description.first().is_some_and(|it| verbs.contains(&&**it));
    let adds = names::has_any(&description, &ADDS) || starts_with(&RECORDS) || says_added(addition);
    is_declared(&description)
        || ((is_named || starts_with(&CHANGES)) && !adds && !may_keep_it(addition))
}

/// Whether the tool's reply says that it added, or the description of one of its parameters does.
fn says_added(addition: &Addition<'_>) -> bool {
    let mut words = words_in(&addition.call.text).map(|(_, word)| word.to_lowercase());
    let parameters = names::stems(&addition.tool.json["inputSchema"].to_string());
    words.any(|it| ADDED.contains(&it.as_str()))
        || parameters.iter().any(|it| it.starts_with("append"))
}

/// Whether the description says outright that the tool overwrites.
fn is_declared(description: &[String]) -> bool {
    let replaces_old = |at: usize| {
        let object = &description[at + 1..description.len().min(at + 3)];
        description[at].starts_with("replac") && names::has_any(object, &OLD)
    };
    (names::has_any(description, &OVERWRITES) || (0..description.len()).any(replaces_old))
        && !names::has_any(description, &NEGATIONS)
        && !names::has_any(description, &KEEPS)
}

/// Whether the call creates, a second time, the very item that `writer` created and the read shows.
pub fn creates_again(addition: &Addition<'_>, writer: &Call<'_>) -> bool {
    let Addition { call, tool, before, .. } = *addition;
    tool.verb == Verb::Create
        && call.name() == writer.name()
        && before.tool.as_ref().is_some_and(|read| tool.has_noun_of(read))
        && before.names_item_of(writer)
        && before.names_item_of(call)
        && !may_keep_it(addition)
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
        && !may_keep_it(addition)
        && holders.filter_map(|it| it.0.rsplit_once("/0")).any(|(array, _)| has_one_entry(array))
}

/// Whether the call may have added a part to an item that shows only its newest. It may if some
/// count rose by one, or if another tool reads such parts or a history.
pub fn may_keep_it_elsewhere(addition: &Addition<'_>) -> bool {
    let [before, after] = [addition.before, addition.after].map(NamedValue::shown_by);
    let sent = NamedValue::sent_by(addition.call);
    let is_edit_count = |it: &NamedValue| {
        is_announced(addition) && names::has_any(&it.name, &["version", "revision", "rev"])
    };
    let has_risen = |new: &NamedValue| {
        let is_one_less = |old: &NamedValue| {
            old.name == new.name && old.number().is_some_and(|it| Some(it + 1.0) == new.number())
        };
        let is_sent = |it: &NamedValue| it.value == new.value && new.name.ends_with(&it.name);
        !before.contains(new) && !sent.iter().any(is_sent) && before.iter().any(is_one_less)
    };
    let item = addition.nouns_of_read();
    let is_part = |noun: &String| addition.tool.nouns.contains(noun) && !item.contains(noun);
    let reads_parts = |tool: &Listing<'_>| tool.is_reader() && tool.nouns.iter().any(is_part);
    after.iter().any(|it| has_risen(it) && !is_edit_count(it))
        || Listing::by_name(addition.history.facts).values().any(reads_parts)
        || addition.has_tool_named(&HISTORIES)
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

fn description(tool: &Listing<'_>) -> Vec<String> {
    names::stems(tool.json["description"].as_str().unwrap_or_default())
}

/// Whether a description says that the old thing stays, or other arguments might get it shown.
fn may_keep_it(addition: &Addition<'_>) -> bool {
    let mut tools = addition.before.tool.iter().chain([addition.tool]);
    names::has_any(&description(addition.tool), &KEEPS)
        || tools.any(|it| names::has_any(&description(it), &ONE_OF_MANY))
        || (addition.reads_one_item() && addition.read_has_options())
}
