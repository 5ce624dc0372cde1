//! Picks the calls that may have stopped a server.

use crate::tracker::{Call, History};
use std::collections::BTreeSet;

/// What was sent since the server last showed life. If all of that is plain, the culprit is
/// likelier to be the last call that was not.
pub fn suspects(history: &History, last_answered: Option<usize>) -> Vec<&Call> {
    let (before, since) = history.calls.split_at(last_answered.map_or(0, |index| index + 1));
    let mut suspects: Vec<&Call> = since.iter().collect();
    if suspects.iter().all(|call| call.is_plain()) {
        suspects.splice(0..0, before.iter().rfind(|call| !call.is_plain()));
    }
    suspects
}

/// The likeliest of the suspects.
pub fn culprit<'a>(suspects: &[&'a Call]) -> Option<&'a Call> {
    let telling = suspects.iter().find(|call| !call.is_plain());
    telling.or(suspects.first()).copied()
}

pub fn traits_of<'a>(calls: impl IntoIterator<Item = &'a Call>) -> BTreeSet<String> {
    calls.into_iter().flat_map(Call::traits).collect()
}
