//! A number, a date or a choice that we stored has to outlast an addition. Such a value is not unique
//! as a marker is, so it is known by the name under which it was sent and shown.

use super::destruction::{Addition, Loss, names_a_view};
use crate::tools::call::{Call, plain};
use crate::tools::reply::{self, Found};
use crate::tools::{marker, names};
use mcp_lockstep_model::Excuse;

pub const VALUE_IS_LOST: &str = "a value is lost";

const MAY_BE_NO_LOSS: Excuse = Excuse {
    key: "may-be-no-loss",
    reason: "A value that a tool had shown was gone after a call, but it may have been a default, or \
             only the newest of several that the server keeps. So we cannot tell whether it was lost.",
};

/// A number from here on does not turn up by chance, whatever name it is shown under.
const SMALLEST_RARE_NUMBER: f64 = 100.0;
/// To replace one of these loses nothing.
const EMPTY: [&str; 3] = ["0", "false", "none"];
/// A server with one of these in the name of a tool keeps earlier values.
const HISTORIES: [&str; 5] = ["history", "versions", "revisions", "undo", "revert"];

/// A value that is no id and holds no marker, with the words of the name that it stands under.
#[derive(PartialEq)]
struct Named {
    name: Vec<String>,
    value: String,
}

pub fn find<'a>(addition: &Addition<'a>) -> Option<Loss<'a>> {
    let (before, after) = (shown_by(addition.before), shown_by(addition.after));
    let gone = before.iter().filter(|it| !after.contains(it) && !EMPTY.contains(&&*it.value));
    let new = Vec::from_iter(after.iter().filter(|it| !before.contains(it)));
    let losses = gone.filter_map(|old| loss_of(old, &new, addition));
    losses.min_by_key(|it| matches!(it, Loss::Doubtful(_)))
}

/// `new` has the values that only the second read shows.
fn loss_of<'a>(old: &Named, new: &[&Named], addition: &Addition<'a>) -> Option<Loss<'a>> {
    let Addition { history, index, call, .. } = *addition;
    let (sent, is_setter) = (sent_by(call), addition.is_named_as_setter());
    let mut successors = new.iter().filter(|it| it.name == old.name);
    let is_sum = |it: &&Named| sent.iter().any(|added| it.is_sum_of(old, added));
    if successors.clone().any(is_sum) {
        return None;
    }
    let mut writes = history.calls[..index].iter().filter(|it| it.worked && !it.is_reader());
    let writer = writes.rfind(|write| sent_by(write).iter().any(|it| old.shows(it)));
    let successor = successors.find(|it| sent.iter().any(|argument| it.shows(argument)));
    let is_same_item =
        |writer: &Call<'_>| call.addresses() == writer.addresses() || call.names_item_of(writer);
    let (writer, successor) = match (writer, successor) {
        (None, None) => return None,
        (Some(writer), Some(successor)) if is_same_item(writer) => (writer, successor),
        _ => return Some(Loss::Doubtful(MAY_BE_NO_LOSS)),
    };
    let is_kept = addition.has_tool_named(&HISTORIES)
        || history.reads_after(index).flat_map(shown_by).any(|it| it.value == old.value);
    // Any other tool may append, to an item that shows only its newest value and how many it has.
    let is_only_change = addition.reads_one_item()
        && new.iter().all(|it| sent.iter().any(|argument| argument.value == it.value))
        && shown_by(addition.after).iter().all(|it| it.name != old.name || it == *successor)
        && !names_a_view(&addition.after.text);
    if is_kept || names_a_view(&old.name.join(" ")) || !(is_setter || is_only_change) {
        return Some(Loss::Doubtful(MAY_BE_NO_LOSS));
    }
    let deed = format!("put {} in the place of the {}", successor.value, old.value);
    Some(Loss::Certain { cause: VALUE_IS_LOST, writer, deed })
}

fn shown_by(read: &Call<'_>) -> Vec<Named> {
    let named = |Found { value, name, context, .. }| Named {
        name: [context, name].concat(),
        value: plain(&value),
    };
    let found = reply::values(&read.reply).into_iter().filter(|_| read.worked);
    found.map(named).filter(Named::is_data).collect()
}

fn sent_by(call: &Call<'_>) -> Vec<Named> {
    let sent = call.argument_values().into_iter().map(|(name, value)| Named { name, value });
    sent.filter(Named::is_data).collect()
}

impl Named {
    fn is_data(&self) -> bool {
        !self.name.last().is_some_and(|word| names::is_identifier(word))
            && marker::all_in(&self.value).is_empty()
    }

    fn number(&self) -> Option<f64> {
        self.value.parse().ok()
    }

    /// Whether this value in a reply is that argument, and not an equal value by chance.
    fn shows(&self, argument: &Self) -> bool {
        let is_rare = self.number().is_some_and(|it| it >= SMALLEST_RARE_NUMBER);
        let has_its_name = self.name.last().is_some_and(|word| argument.name.contains(word));
        self.value == argument.value && (is_rare || has_its_name)
    }

    fn is_sum_of(&self, one: &Self, other: &Self) -> bool {
        one.number().zip(other.number()).is_some_and(|(a, b)| self.number() == Some(a + b))
    }
}
