//! What was created can be read, and what was deleted cannot.

use super::history::History;
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use crate::tools::failed_read::{self, READ_REFUSED};
use crate::tools::listing::Listing;
use crate::tools::names::Verb;
use mcp_lockstep_spec::rules;

/// A reply with one of these may be showing an item precisely as one that was deleted.
const SOFT_DELETION: [&str; 5] = ["delet", "remov", "trash", "archiv", "inactive"];

pub fn check(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    let call = &history.calls[index];
    match &call.tool {
        Some(tool) if call.worked && tool.verb == Verb::Create => {
            check_created(history, index, tool, verdicts);
        }
        Some(tool) if call.worked && tool.verb == Verb::Delete => {
            check_deleted(history, index, tool, verdicts);
        }
        _ => {}
    }
}

fn check_created(history: &History<'_>, index: usize, tool: &Listing<'_>, verdicts: &mut Verdicts) {
    let create = &history.calls[index];
    for read in history.reads_after(index).filter(|it| is_about(it, tool, &[Verb::Get])) {
        if read.argument_values().len() != 1 || !read.names_item_of(create) {
            continue;
        }
        if failed_read::says_busy(read) {
            verdicts.unverified.push((&rules::TOOLS_CREATED_MISSING, READ_REFUSED));
            continue;
        }
        let accusation = Accusation {
            rule: &rules::TOOLS_CREATED_MISSING,
            cause: "reading it fails",
            culprits: &[create],
            shown_by: read,
            with: &[],
            summary: format!("`{}` failed for what `{}` had just made", read.name(), tool.name),
            allowed: "the new item. We inferred from the two tools' names that one reads what the \
                      other creates",
        };
        history.check(read.worked, accusation, verdicts);
    }
}

fn check_deleted(history: &History<'_>, index: usize, tool: &Listing<'_>, verdicts: &mut Verdicts) {
    let (delete, earlier) = (&history.calls[index], &history.calls[..index]);
    let is_maker = |it: &Call<'_>| {
        it.worked && is_about(it, tool, &[Verb::Create]) && delete.names_item_of(it)
    };
    let Some(made) = earlier.iter().rposition(is_maker) else { return };
    if delete.argument_values().len() != delete.addresses().len() {
        return;
    }
    // Text that another call stored as well may be showing there.
    let is_only_its_own = |marker: &&String| {
        let mut others = earlier[made + 1..].iter().filter(|it| it.worked && !it.is_reader());
        others.all(|it| !it.markers_sent.contains(*marker))
    };
    let markers: Vec<_> = history.new_markers(made).into_iter().filter(is_only_its_own).collect();
    let reads =
        history.reads_after(index).filter(|it| is_about(it, tool, &[Verb::Get, Verb::List]));
    for read in reads.filter(|it| it.argument_values().len() == it.addresses().len()) {
        let text = read.text.to_lowercase();
        if markers.is_empty() || (read.worked && SOFT_DELETION.iter().any(|it| text.contains(it))) {
            continue;
        }
        if !failed_read::shows_state(read) {
            verdicts.unverified.push((&rules::TOOLS_DELETED_SERVED, READ_REFUSED));
            continue;
        }
        let is_shown = read.worked && read.markers_recalled().any(|it| markers.contains(&it));
        let (cause, verb) = match read.names_item_of(&earlier[made]) {
            true => ("still served", "served"),
            false => ("still listed", "listed"),
        };
        let accusation = Accusation {
            rule: &rules::TOOLS_DELETED_SERVED,
            cause,
            culprits: &[delete],
            shown_by: read,
            with: &[&earlier[made]],
            summary: format!("`{}` still {verb} what `{}` had deleted", read.name(), tool.name),
            allowed: "no such item, or one that is marked as deleted. We inferred from the tools' \
                      names that they create, delete and read the same kind of item",
        };
        history.check(!is_shown, accusation, verdicts);
    }
}

fn is_about(call: &Call<'_>, other: &Listing<'_>, verbs: &[Verb]) -> bool {
    call.tool.as_ref().is_some_and(|tool| verbs.contains(&tool.verb) && tool.has_noun_of(other))
}
