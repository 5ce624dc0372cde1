//! A tool with `destructiveHint: false` removes and overwrites nothing.

use super::history::History;
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use crate::tools::names::{self, Verb};
use mcp_lockstep_spec::rules;

/// A list with this many of our items may be a page, from which a new item pushes an old one.
const SMALLEST_PAGE: usize = 5;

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
        let lost = before.markers_recalled().find(|it| !is_still_shown(it) && !is_old_name(it));
        let writer = lost.and_then(|it| history.calls.iter().find(|c| c.markers_sent.contains(it)));
        let is_replaced = after.markers_shown.iter().any(|marker| new_markers.contains(&marker));
        let (cause, verb) =
            if is_replaced { ("overwrites", "overwrote") } else { ("removes", "removed") };
        let accusation = Accusation {
            rule: &rules::TOOLS_NON_DESTRUCTIVE,
            cause,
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
    const VIEWS: [&str; 8] =
        ["next", "current", "latest", "last", "active", "pending", "recent", "open"];
    let is_getter = read
        .tool
        .as_ref()
        .is_some_and(|tool| tool.verb == Verb::Get && !names::has_any(&tool.nouns, &VIEWS));
    is_getter && read.argument_values().len() == read.addresses().len()
}
