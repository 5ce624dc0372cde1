//! A tool with `destructiveHint: false` removes and overwrites nothing.

use super::history::History;
use crate::script::words_in;
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use crate::tools::names::{self, Verb};
use crate::tools::refusal::{self, READ_REFUSED};
use crate::tools::reply::{self, Document};
use mcp_lockstep_model::Excuse;
use mcp_lockstep_spec::rules;
use serde_json::Value;

const MAY_BE_OUT_OF_VIEW: Excuse = Excuse {
    key: "may-be-out-of-view",
    reason: "Text that a tool had shown was gone after a call, but that tool may show only the newest \
             parts of an item. So we cannot tell whether the text was removed.",
};

/// A list with this many of our items may be a page, from which a new item pushes an old one.
const SMALLEST_PAGE: usize = 5;
/// Words for a part of the state that moves on as more is added.
const VIEWS: [&str; 11] = [
    "next", "current", "latest", "last", "newest", "active", "pending", "recent", "open",
    "preview", "top",
];

/// Text of ours that a read showed before the call has to show somewhere after it.
pub fn check(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    let call = &history.calls[index];
    if !call.worked || !call.tool.as_ref().is_some_and(|tool| tool.says_non_destructive()) {
        return;
    }
    let (reads, new_markers) = (history.reads_after(index), history.new_markers(index));
    let is_still_shown = |marker: &String| {
        reads.clone().chain([call]).any(|it| it.worked && it.markers_shown.contains(marker))
    };
    // To rename or move a thing takes away its old name, and nothing else.
    let addresses = call.addresses();
    let is_old_name = |marker: &String| addresses.iter().any(|(_, value)| value.contains(marker));
    let moves = names::has_any(&names::split(call.name()), &["move", "rename", "archive"]);
    for before in history.reads_before(index).filter(|it| it.worked && reads_one_item(it)) {
        let Some(after) = reads.clone().find(|it| it.asks_the_same_as(before)) else { continue };
        let shown = before.markers_recalled().count();
        if shown == 0 || moves || (after.worked && shown >= SMALLEST_PAGE) {
            continue;
        }
        let gone = before.markers_recalled().filter(|it| !is_still_shown(it) && !is_old_name(it));
        let gone = Vec::from_iter(gone);
        let was_refused = !refusal::shows_state(after) || reads.clone().any(refusal::says_busy);
        if was_refused && !gone.is_empty() {
            verdicts.unverified.push((&rules::TOOLS_NON_DESTRUCTIVE, READ_REFUSED));
            continue;
        }
        let lost = gone.iter().copied().find(|it| !may_have_left_a_window(it, before, after));
        if lost.is_none() && !gone.is_empty() {
            verdicts.unverified.push((&rules::TOOLS_NON_DESTRUCTIVE, MAY_BE_OUT_OF_VIEW));
            continue;
        }
        let writer = lost.and_then(|it| history.calls.iter().find(|c| c.markers_sent.contains(it)));
        let is_replaced = after.markers_shown.iter().any(|marker| new_markers.contains(&marker));
        let verb = if is_replaced { "overwrote" } else { "removed" };
        let accusation = Accusation {
            rule: &rules::TOOLS_NON_DESTRUCTIVE,
            cause: "text is lost",
            culprits: &[call],
            shown_by: after,
            with: &[before, writer.unwrap_or(before)],
            summary: format!(
                "`{}` has destructiveHint: false, but it {verb} text that `{}` showed just before",
                call.name(),
                before.name()
            ),
            allowed: "only additions, or destructiveHint: true",
        };
        history.check(lost.is_none(), accusation, verdicts);
    }
}

/// A list or a search may hide an item that still exists, and so may a view such as "the next job".
fn reads_one_item(read: &Call<'_>) -> bool {
    let is_getter = read
        .tool
        .as_ref()
        .is_some_and(|tool| tool.verb == Verb::Get && !names::has_any(&tool.nouns, &VIEWS));
    is_getter && read.argument_values().len() == read.addresses().len()
}

/// An item may show only its newest parts, such as its last comment. That is likely if the text stood
/// under such a word, or stood in a list or in prose while some count in the reply changed.
fn may_have_left_a_window(marker: &str, before: &Call<'_>, after: &Call<'_>) -> bool {
    if !after.worked {
        return false;
    }
    let numbers = |call: &'_ Call<'_>| -> Vec<u32> {
        words_in(&call.text).filter_map(|(_, word)| word.parse().ok()).collect()
    };
    let has_other_counts = numbers(before) != numbers(after);
    let is_view = |label: &str| names::has_any(&names::split(label), &VIEWS);
    let mut is_in_window = false;
    for (_, document) in reply::documents(&before.reply) {
        let mut visit = |leaf: &Value, pointer: &str, keys: &[&str]| {
            let is_listed = pointer.matches('/').count() > keys.len();
            is_in_window |= leaf.as_str().is_some_and(|text| text.contains(marker))
                && (is_view(&keys.join(" ")) || (is_listed && has_other_counts));
        };
        match &document {
            Document::Structured(json) => reply::visit_leaves(json, &mut visit),
            Document::Parsed(json) => reply::visit_leaves(json, &mut visit),
            Document::Prose(text) => is_in_window |= has_other_counts || is_view(text),
        }
    }
    is_in_window
}
