//! How steps depend on each other: by label, by cancellation, and on their session's handshake.

use super::Piece;
use super::piece::values_mut;
use crate::script::Action;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The steps at these indices, and every step that they depend on.
pub(super) fn with_dependencies(
    steps: &[Piece],
    indices: impl IntoIterator<Item = usize>,
) -> Vec<Piece> {
    let indices = needed_indices(steps, indices);
    indices.into_iter().map(|at| steps[at].clone()).collect()
}

pub(super) fn needed_indices(
    steps: &[Piece],
    indices: impl IntoIterator<Item = usize>,
) -> BTreeSet<usize> {
    let mut pending: Vec<usize> = indices.into_iter().collect();
    let mut needed = BTreeSet::new();
    while let Some(at) = pending.pop() {
        if needed.insert(at) {
            pending.extend(needs(&steps[at], &steps[..at]));
        }
    }
    needed
}

fn needs(piece: &Piece, earlier: &[Piece]) -> Vec<usize> {
    let labelled = |label| {
        let has_it = |other: &Piece| other.label.as_deref() == Some(label);
        earlier.iter().rposition(has_it)
    };
    let mut indices: Vec<usize> = piece.needs().into_iter().filter_map(labelled).collect();
    if let Some(id) = piece.cancelled_id() {
        indices.extend(earlier.iter().rposition(|p| p.request_id() == Some(id)));
    }
    if !piece.is_modern() && piece.method() != Some("initialize") {
        indices.extend(handshake(piece, earlier));
    }
    indices
}

/// The `notifications/initialized` that made the piece's session ready, which in turn needs the
/// `initialize` before it.
fn handshake(piece: &Piece, earlier: &[Piece]) -> Option<usize> {
    let opens =
        |other: &Piece| other.session == piece.session && other.initialize_version().is_some();
    if piece.is_initialized_notification() {
        return earlier.iter().rposition(opens);
    }
    let opening = earlier.iter().position(opens)?;
    let ends =
        |other: &Piece| other.session == piece.session && other.is_initialized_notification();
    Some(opening + earlier[opening..].iter().position(ends).unwrap_or(0))
}

/// Drops the steps that refer to a deleted step, and the labels that nothing refers to. Then numbers
/// the labels and sessions, so that their names do not depend on where the script came from.
pub(super) fn normalize(mut steps: Vec<Piece>) -> Vec<Piece> {
    let mut defined = HashSet::new();
    steps.retain(|piece| {
        let is_complete = piece.needs().iter().all(|label| defined.contains(*label));
        defined.extend(piece.label.clone().filter(|_| is_complete));
        is_complete
    });
    rename_labels(&mut steps);
    rename_sessions(&mut steps);
    steps
}

fn rename_labels(steps: &mut [Piece]) {
    let named = steps.iter().flat_map(|piece| piece.needs());
    let named: HashSet<String> = named.map(str::to_owned).collect();
    let mut names = HashMap::new();
    let mut numbers = 1..;
    for piece in steps {
        let renamed = |label: &&str| names.get(*label).is_some_and(|name| name != label);
        if piece.needs().iter().any(renamed) {
            let step = piece.step_mut();
            if let Action::Await(label) | Action::Close(label) = &mut step.action {
                rename(label, &names);
            }
            for value in values_mut(step) {
                rename_in_holes(value, &names);
            }
        }
        let Some(label) = piece.label.clone() else {
            continue;
        };
        let number = named.contains(&label).then(|| numbers.next()).flatten();
        let name = number.map(|number| format!("r{number}"));
        if name != piece.label {
            piece.step_mut().label.clone_from(&name);
        }
        names.extend(name.map(|name| (label, name)));
    }
}

fn rename(label: &mut String, names: &HashMap<String, String>) {
    if let Some(name) = names.get(label) {
        label.clone_from(name);
    }
}

fn rename_in_holes(value: &mut Value, names: &HashMap<String, String>) {
    if let Some(Value::String(label)) = value.get_mut("$from") {
        return rename(label, names);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|v| rename_in_holes(v, names)),
        Value::Object(members) => members.values_mut().for_each(|v| rename_in_holes(v, names)),
        _ => {}
    }
}

/// The first session is the default one, and the others are numbered from 2.
fn rename_sessions(steps: &mut [Piece]) {
    let mut numbers = HashMap::new();
    for piece in steps {
        let next = numbers.len() + 1;
        let number = match piece.action {
            Action::Await(_) | Action::Close(_) | Action::CloseInput => 1,
            _ => *numbers.entry(piece.session.clone()).or_insert(next),
        };
        let name = (number > 1).then(|| format!("s{number}"));
        if name != piece.session {
            piece.step_mut().session = name;
        }
    }
}
