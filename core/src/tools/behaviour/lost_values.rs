//! A number, a choice or a date that we stored has to outlast an addition.

use super::addition::{Addition, Loss, names_a_view};
use super::named_value::NamedValue;
use super::replacement;
use crate::tools::call::Call;
use crate::tools::listing::Listing;
use crate::tools::names::Verb;
use mcp_lockstep_model::Excuse;

pub const VALUE_IS_LOST: &str = "a value is lost";

const MAY_BE_NO_LOSS: Excuse = Excuse {
    key: "may-be-no-loss",
    reason: "A value that a tool had shown was gone after a call, but it may have been a default, or \
             the newest or greatest of several that the server keeps. So we cannot tell whether it \
             was lost.",
};

/// A smaller number turns up by chance, so it has to be shown under the name that it was sent under.
const SMALLEST_RARE_NUMBER: f64 = 100.0;
/// To replace one of these loses nothing.
const EMPTY: [&str; 4] = ["", "0", "false", "none"];

pub fn find<'a>(addition: &Addition<'a>) -> Option<Loss<'a>> {
    let [before, after] = [addition.before, addition.after].map(NamedValue::shown_by);
    let is_gone = |it: &&NamedValue| it.times_in(&after) < it.times_in(&before);
    let new = Vec::from_iter(after.iter().filter(|it| it.times_in(&after) > it.times_in(&before)));
    let gone = before.iter().filter(is_gone).filter(|it| !EMPTY.contains(&&*it.value));
    let losses = gone.filter_map(|old| loss_of(old, &new, addition));
    losses.min_by_key(|it| matches!(it, Loss::Doubtful(_)))
}

/// `new` has the values that the second read shows more often than the first.
fn loss_of<'a>(old: &NamedValue, new: &[&NamedValue], addition: &Addition<'a>) -> Option<Loss<'a>> {
    let Addition { history, index, call, .. } = *addition;
    let mut successors = new.iter().filter(|it| it.name == old.name);
    let plus_old = |added: &NamedValue| Some(old.number()? + added.number()?);
    let sums = Vec::from_iter(NamedValue::sent_by(call).iter().filter_map(plus_old));
    if successors.clone().any(|it| it.number().is_some_and(|number| sums.contains(&number))) {
        return None;
    }
    let mut writes = history.calls[..index].iter().rev().filter(|it| it.worked && !it.is_reader());
    let successor = successors.find(|it| sends(call, it));
    if successor.is_none() && !writes.clone().any(|it| sends(it, old)) {
        return None;
    }
    // The `status` of `set_status` is named like an address, but it is what the call changes.
    let is_changed =
        |value: &String| *value == old.value || successor.is_some_and(|it| it.value == *value);
    let item = |it: &Call<'_>| {
        Vec::from_iter(it.addresses().into_iter().filter(|(_, value)| !is_changed(value)))
    };
    let is_same_item = |it: &Call<'_>| item(call) == item(it) || call.names_item_of(it);
    let writer = writes.find(|it| is_same_item(it) && sends(it, old));
    // A maximum or a minimum never returns to a value that it has left.
    let first = successor.and_then(|value| writes.find(|it| is_same_item(it) && sends(it, value)));
    let may_show_newest = !replacement::is_announced(addition)
        || !addition.reads_plainly()
        || !(addition.reads_one_item() || changes_a_listed_item(addition))
        || replacement::may_keep_it_elsewhere(addition)
        || names_a_view(&old.name.join(" "));
    Some(match (first, writer, successor) {
        (Some(first), Some(writer), Some(successor))
            if !may_show_newest && !is_still_shown(old, addition) =>
        {
            let deed =
                format!("put {:?} in the place of the value {:?}", successor.value, old.value);
            Loss::Certain { cause: VALUE_IS_LOST, writers: vec![first, writer], deed }
        }
        _ => Loss::Doubtful(MAY_BE_NO_LOSS),
    })
}

/// Whether the call names an item that we created, of the kind that the list shows. Any other call may
/// add a row, and so push another off the page.
fn changes_a_listed_item(addition: &Addition<'_>) -> bool {
    let Addition { history, index, call, before, .. } = *addition;
    let creates_rows = |tool: &Listing<'_>| {
        tool.verb == Verb::Create && before.tool.as_ref().is_some_and(|it| it.has_noun_of(tool))
    };
    let mut creations =
        history.calls[..index].iter().filter(|it| it.tool.as_ref().is_some_and(creates_rows));
    creations.any(|it| it.name() != call.name() && call.names_item_of(it))
}

/// Whether the value in a reply is an argument of the call, and not an equal value by chance.
fn sends(call: &Call<'_>, shown: &NamedValue) -> bool {
    let is_common = shown.value == "true"
        || shown.value == "false"
        || shown.number().is_some_and(|it| it < SMALLEST_RARE_NUMBER);
    NamedValue::sent_by(call).iter().any(|sent| {
        let has_its_name = shown.name.last().is_some_and(|word| sent.name.contains(word));
        sent.value == shown.value && (has_its_name || !is_common)
    })
}

/// Another item may have an equal value, so a read that shows it less often than before has lost it.
fn is_still_shown(old: &NamedValue, addition: &Addition<'_>) -> bool {
    let Addition { history, index, .. } = *addition;
    let times = |read| NamedValue::shown_by(read).iter().filter(|it| it.value == old.value).count();
    history.reads_after(index).any(|after| {
        let before = history.reads_before(index).find(|it| it.asks_the_same_as(after));
        times(after) >= before.map_or(0, times).max(1)
    })
}
