//! How steps depend on each other: by label, by cancellation, and on their session's handshake.

use super::TrackedStep;
use super::tracked_step::values_mut;
use crate::script::Action;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The steps at these indices, and every step that they depend on.
pub(super) fn with_dependencies(
    steps: &[TrackedStep],
    indices: impl IntoIterator<Item = usize>,
) -> Vec<TrackedStep> {
    let indices = needed_indices(steps, indices);
    indices.into_iter().map(|at| steps[at].clone()).collect()
}

pub(super) fn needed_indices(
    steps: &[TrackedStep],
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

fn needs(step: &TrackedStep, earlier: &[TrackedStep]) -> Vec<usize> {
    let labelled = |label| {
        let has_it = |other: &TrackedStep| other.label.as_deref() == Some(label);
        earlier.iter().rposition(has_it)
    };
    let mut indices: Vec<usize> = step.needs().into_iter().filter_map(labelled).collect();
    if let Some(id) = step.cancelled_id() {
        indices.extend(earlier.iter().rposition(|p| p.request_id() == Some(id)));
    }
    if !step.is_modern() && step.method() != Some("initialize") {
        indices.extend(handshake(step, earlier));
    }
    indices
}

/// The `notifications/initialized` that made the step's session ready, which in turn needs the
/// `initialize` before it.
fn handshake(step: &TrackedStep, earlier: &[TrackedStep]) -> Option<usize> {
    let opens =
        |other: &TrackedStep| other.session == step.session && other.initialize_version().is_some();
    if step.is_initialized_notification() {
        return earlier.iter().rposition(opens);
    }
    let opening = earlier.iter().position(opens)?;
    let ends =
        |other: &TrackedStep| other.session == step.session && other.is_initialized_notification();
    Some(opening + earlier[opening..].iter().position(ends).unwrap_or(0))
}

/// Drops the steps that refer to a deleted step, and the labels that nothing refers to. Then numbers
/// the labels and sessions, so that their names do not depend on where the script came from.
pub(super) fn normalize(mut steps: Vec<TrackedStep>) -> Vec<TrackedStep> {
    let mut defined = HashSet::new();
    steps.retain(|step| {
        let is_complete = step.needs().iter().all(|label| defined.contains(*label));
        defined.extend(step.label.clone().filter(|_| is_complete));
        is_complete
    });
    rename_labels(&mut steps);
    rename_sessions(&mut steps);
    steps
}

fn rename_labels(steps: &mut [TrackedStep]) {
    let named = steps.iter().flat_map(|step| step.needs());
    let named: HashSet<String> = named.map(str::to_owned).collect();
    let mut names = HashMap::new();
    let mut numbers = 1..;
    for step in steps {
        let renamed = |label: &&str| names.get(*label).is_some_and(|name| name != label);
        if step.needs().iter().any(renamed) {
            let step = step.step_mut();
            if let Action::Await(label) | Action::Close(label) = &mut step.action {
                rename(label, &names);
            }
            for value in values_mut(step) {
                rename_in_holes(value, &names);
            }
        }
        let Some(label) = step.label.clone() else {
            continue;
        };
        let number = named.contains(&label).then(|| numbers.next()).flatten();
        let name = number.map(|number| format!("r{number}"));
        if name != step.label {
            step.step_mut().label.clone_from(&name);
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
fn rename_sessions(steps: &mut [TrackedStep]) {
    let mut numbers = HashMap::new();
    for step in steps {
        let next = numbers.len() + 1;
        let number = match step.action {
            Action::Await(_) | Action::Close(_) | Action::CloseInput => 1,
            _ => *numbers.entry(step.session.clone()).or_insert(next),
        };
        let name = (number > 1).then(|| format!("s{number}"));
        if name != step.session {
            step.step_mut().session = name;
        }
    }
}
