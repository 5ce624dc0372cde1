//! Text of ours that a read showed before an addition has to show somewhere after it.

use super::addition::{Addition, Loss, names_a_view};
use super::replacement;
use crate::script::words_in;
use crate::tools::call::Call;
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use crate::tools::reply::{self, Document};
use mcp_lockstep_model::Excuse;
use serde_json::Value;

const MAY_BE_OUT_OF_VIEW: Excuse = Excuse {
    key: "may-be-out-of-view",
    reason: "Text that a read had shown was gone after a call, but that read may show only some of what \
             is stored, such as the newest parts of an item. So we cannot tell whether the text was \
             removed.",
};
const MAY_BE_ELSEWHERE: Excuse = Excuse {
    key: "may-be-elsewhere",
    reason: "An item, or text in it, was gone from a read after a call, but the call may only have \
             moved it, handed it over or taken it off that list. So we cannot tell whether it was \
             removed.",
};

/// A reply with this many of our markers may be a page, from which a new item pushes an old one.
const SMALLEST_PAGE: usize = 5;
const MOVES: [&str; 3] = ["move", "rename", "archive"];
/// Words for removing, besides those of [`Verb::Delete`].
const REMOVALS: [&str; 7] = ["clear", "clean", "cleanup", "tidy", "purge", "prune", "wipe"];
/// A server with one of these in the name of a tool keeps what it deletes.
const WAYS_BACK: [&str; 8] =
    ["restore", "undelete", "undo", "recover", "trash", "bin", "archived", "deleted"];
/// A description with a word that starts like one of these speaks of soft deletion, unless it also has
/// one of the second list.
const SOFT: [&str; 14] = [
    "soft",
    "trash",
    "archiv",
    "restor",
    "recover",
    "revers",
    "undo",
    "mark",
    "flag",
    "hid",
    "kept",
    "keep",
    "retain",
    "deactivat",
];
const FOR_GOOD: [&str; 3] = ["permanently", "cannot", "irreversible"];

pub fn find<'a>(addition: &Addition<'a>) -> Option<Loss<'a>> {
    let Addition { history, index, call, before, after, .. } = *addition;
    let is_still_shown = |marker: &String| {
        history.reads_after(index).any(|it| it.worked && it.markers_shown.contains(marker))
    };
    // To rename or move a thing takes away its old name, and nothing else.
    let addresses = call.addresses();
    let is_old_name = |marker: &String| {
        !is_removal(addition.tool) && addresses.iter().any(|(_, value)| value.contains(marker))
    };
    let is_replaced = history.new_markers(index).iter().any(|it| after.markers_shown.contains(*it));
    let loss_of = |marker: &String| {
        if !addition.reads_plainly() {
            return Loss::Doubtful(MAY_BE_OUT_OF_VIEW);
        }
        let writer = writer_of(marker, addition);
        // A tool that takes the next job off a queue hands it over.
        let is_handed_over = call.markers_shown.contains(marker)
            && !(is_replaced || is_removal(addition.tool) || replacement::is_announced(addition));
        if is_handed_over
            || may_be_put_away(addition)
            || !(addition.reads_one_item() || list_proves_loss(addition, writer, is_replaced))
        {
            return Loss::Doubtful(MAY_BE_ELSEWHERE);
        }
        let has_successor = is_replaced || sends_in_place_of(call, writer, marker);
        // The item is still there, so it may hold the text out of sight.
        let lacks_a_part = after.worked && addition.reads_one_item() && !is_removal(addition.tool);
        let has_sign = (replacement::is_announced(addition) && !collects_parts(addition, marker))
            || replacement::creates_again(addition, writer)
            || (is_replaced && replacement::keeps_one_entry(addition, marker));
        if (lacks_a_part && !has_sign)
            || (has_successor && after.worked && replacement::may_keep_it_elsewhere(addition))
            || (!is_removal(addition.tool) && may_have_left_a_window(marker, before, after))
        {
            return Loss::Doubtful(MAY_BE_OUT_OF_VIEW);
        }
        let deed = if is_replaced || (has_successor && lacks_a_part) {
            "overwrote text"
        } else {
            "removed text"
        };
        Loss::Certain { cause: "text is lost", writers: vec![writer], deed: deed.to_owned() }
    };
    let gone = before.markers_recalled().filter(|it| !is_still_shown(it) && !is_old_name(it));
    gone.map(loss_of).min_by_key(|it| matches!(it, Loss::Doubtful(_)))
}

fn writer_of<'a>(marker: &String, addition: &Addition<'a>) -> &'a Call<'a> {
    let writer = addition.history.calls.iter().find(|it| it.markers_sent.contains(marker));
    writer.unwrap_or(addition.before)
}

/// Whether the item also showed what another call had sent in the same parameter as this marker. Such
/// a parameter adds to the item, whatever its tool is called.
fn collects_parts(addition: &Addition<'_>, marker: &String) -> bool {
    let origin = |marker: &String| {
        let writer = writer_of(marker, addition);
        let holder = writer.argument_values().into_iter().find(|it| it.1.contains(marker));
        (writer.step, (writer.name(), holder.map(|it| it.0)))
    };
    let (step, parameter) = origin(marker);
    addition.before.markers_recalled().map(origin).any(|it| it.0 != step && it.1 == parameter)
}

/// Whether the call has the parameter in which `writer` sent the marker.
fn sends_in_place_of(call: &Call<'_>, writer: &Call<'_>, marker: &str) -> bool {
    let own = call.argument_values();
    let mut holders = writer.argument_values().into_iter().filter(|it| it.1.contains(marker));
    holders.any(|(name, _)| own.iter().any(|it| it.0 == name))
}

fn is_removal(tool: &Listing<'_>) -> bool {
    tool.verb == Verb::Delete || names::has_any(&names::split(tool.name), &REMOVALS)
}

/// Whether the tool moves things, or deletes them in a way that can be undone.
fn may_be_put_away(addition: &Addition<'_>) -> bool {
    let says_soft = |text: &str| {
        let words = names::split(text);
        words.iter().any(|word| SOFT.iter().any(|it| word.starts_with(it)))
            && (!names::has_any(&words, &FOR_GOOD) || names::has_any(&words, &["not", "soft"]))
    };
    let keeps_deleted = || {
        says_soft(addition.tool.json["description"].as_str().unwrap_or_default())
            || says_soft(&addition.call.text)
            || addition.has_tool_named(&WAYS_BACK)
    };
    names::has_any(&names::split(addition.tool.name), &MOVES)
        || (is_removal(addition.tool) && keeps_deleted())
}

/// A list may hide an item that still exists, as a list of tasks does with a finished one. It shows a
/// loss only if nothing else could show the item, and the tool is named for changing such items.
fn list_proves_loss(addition: &Addition<'_>, writer: &Call<'_>, is_replaced: bool) -> bool {
    let Addition { history, index, call, tool, before, after } = *addition;
    let Some(list) = &before.tool else { return false };
    let is_about_items = |other: &Listing<'_>| {
        !list.nouns.is_empty() && list.nouns.iter().all(|noun| other.nouns.contains(noun))
    };
    let shows_more =
        |other: &Listing<'_>| other.name != list.name && other.is_reader() && is_about_items(other);
    let has_filters = addition.read_has_options();
    if !is_about_items(tool) || Listing::by_name(history.facts).values().any(shows_more) {
        return false;
    }
    if is_removal(tool) {
        return !has_filters && after.markers_shown.is_subset(&before.markers_shown);
    }
    // A new item does not push the one just before it off a page.
    let latest_write = history.calls[..index].iter().rfind(|it| it.worked && !it.is_reader());
    let is_newest = latest_write.is_some_and(|it| it.step == writer.step);
    let is_alone = before.markers_recalled().all(|it| !after.markers_shown.contains(it));
    is_replaced
        && match tool.verb {
            Verb::Create => (is_alone && !has_filters) || (is_newest && call.names_item_of(writer)),
            _ => replacement::is_announced(addition) && call.names_item_of(writer),
        }
}

/// An item may show only its newest parts, such as its last comment. That is likely if the text stood
/// under such a word, or stood in a list or in prose that is long or in which some count changed.
fn may_have_left_a_window(marker: &str, before: &Call<'_>, after: &Call<'_>) -> bool {
    if !after.worked {
        return false;
    }
    let numbers = |call: &'_ Call<'_>| -> Vec<u32> {
        words_in(&call.text).filter_map(|(_, word)| word.parse().ok()).collect()
    };
    let may_be_page =
        numbers(before) != numbers(after) || before.markers_recalled().count() >= SMALLEST_PAGE;
    let mut is_in_window = false;
    for (_, document) in reply::documents(&before.reply) {
        let mut visit = |leaf: &Value, pointer: &str, keys: &[&str]| {
            // The members of an object that is used as a list are named by ids.
            let is_listed = pointer.contains(|c: char| c.is_ascii_digit());
            is_in_window |= leaf.as_str().is_some_and(|text| text.contains(marker))
                && (names_a_view(&keys.join(" ")) || (is_listed && may_be_page));
        };
        match &document {
            Document::Structured(json) => reply::visit_leaves(json, &mut visit),
            Document::Parsed(json) => reply::visit_leaves(json, &mut visit),
            Document::Prose(text) => is_in_window |= may_be_page || names_a_view(text),
        }
    }
    is_in_window
}
