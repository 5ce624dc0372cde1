//! What was created can be read, and what was deleted cannot.

use super::history::History;
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::{Call, plain};
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use crate::tools::refusal::{self, READ_REFUSED};
use crate::tools::reply;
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
        if read.argument_values().len() != 1 || !addresses_item_of(read, create) {
            continue;
        }
        if refusal::says_busy(read) {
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
        it.worked && is_about(it, tool, &[Verb::Create]) && addresses_item_of(delete, it)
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
        if refusal::says_busy(read) {
            verdicts.unverified.push((&rules::TOOLS_DELETED_SERVED, READ_REFUSED));
            continue;
        }
        let is_shown = read.worked && read.markers_recalled().any(|it| markers.contains(&it));
        let (cause, verb) = match addresses_item_of(read, &earlier[made]) {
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

/// Whether `call` names the item that `create` made, by the id in its reply or the name that it sent.
fn addresses_item_of(call: &Call<'_>, create: &Call<'_>) -> bool {
    let nouns = create.tool.as_ref().map_or(&[][..], |tool| &tool.nouns);
    // `notebook_id` is not the id of a note.
    let is_own =
        |name: &[String]| name.iter().all(|it| names::is_identifier(it) || nouns.contains(it));
    let is_own_id = |found: &reply::Found| match found.name.last() {
        Some(last) => names::is_id(last) && is_own(&found.name) && is_own(&found.context),
        None => found.context.last().is_some_and(|it| names::is_id(it) || nouns.contains(it)),
    };
    let ids = reply::values(&create.reply).into_iter().filter(is_own_id);
    let ids: Vec<_> = ids.map(|found| plain(&found.value)).collect();
    let sent = create.argument_values();
    call.argument_values().into_iter().filter(|(name, _)| is_own(name)).any(|(name, value)| {
        if name.last().is_some_and(|last| names::is_id(last)) && ids.contains(&value) {
            return true;
        }
        sent.iter().any(|(own, sent)| is_own(own) && own.last() == name.last() && *sent == value)
    })
}
