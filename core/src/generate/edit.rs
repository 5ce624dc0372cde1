//! New cases from kept ones.

use super::case::Case;
use super::dice::Dice;
use super::moves::MISSING;
use super::search::Swarm;
use crate::profile::Profile;
use crate::script::{Action, Script, Step};
use mcp_lockstep_model::names::META_VERSION;
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Keeps a line of descendants from growing without end.
const MAX_INHERITED: usize = 1000;

/// The script without its calls of tools that may not be called. A script that was kept under
/// other flags, or for another server, is no authority to call them.
pub fn permitted(script: &Script, profile: &Profile) -> Script {
    let mut script = script.clone();
    script.steps.retain(|step| match &step.action {
        Action::Send(message) => calls_only_callable(message, profile),
        Action::Raw(bytes) => !String::from_utf8_lossy(bytes).contains("tools/call"),
        _ => true,
    });
    drop_dangling(&mut script.steps);
    script
}

fn calls_only_callable(message: &Value, profile: &Profile) -> bool {
    if let Some(batch) = message.as_array() {
        return batch.iter().all(|m| calls_only_callable(m, profile));
    }
    let name = &message["params"]["name"];
    let is_callable = match name {
        Value::String(name) => name == MISSING || profile.callable.contains(name),
        // It may be a hole, which could be filled with any name.
        Value::Object(members) => members.is_empty(),
        _ => true,
    };
    message["method"] != "tools/call" || is_callable
}

/// Drops the steps that name a label which no earlier step has.
pub fn drop_dangling(steps: &mut Vec<Step>) {
    let mut labels = BTreeSet::new();
    steps.retain(|step| {
        let is_bound = step.needs().iter().all(|label| labels.contains(*label));
        labels.extend(step.label.clone().filter(|_| is_bound));
        is_bound
    });
}

/// Edits the parent in a few places, and goes on from some point in it with new moves.
pub fn mutate(dice: Dice<'_>, parent: &Script, profile: &Profile) -> Script {
    let mut steps = permitted(parent, profile).steps;
    steps.retain(|step| step.action != Action::CloseInput);
    steps.truncate(MAX_INHERITED);
    let mut case = Case::new(profile, revision_of(&steps, profile), dice);
    case.inherit(steps);
    for _ in 0..case.dice.below(4) {
        edit(&mut case);
    }
    let cut = case.steps.len() - case.dice.below(case.steps.len().saturating_sub(1));
    let tail = case.steps.split_off(cut);
    case.window = case.dice.of([1, 8, 32]);
    let length = case.dice.of([4, 30, 300]);
    Swarm::new(&mut case).play(&mut case, length);
    case.steps.extend(tail);
    drop_dangling(&mut case.steps);
    Script::of(case.steps)
}

/// The first revision that the steps name and the profile speaks.
fn revision_of(steps: &[Step], profile: &Profile) -> Revision {
    let named = steps.iter().filter_map(Step::message).filter_map(|message| {
        let params = &message["params"];
        let version = params.get("protocolVersion").unwrap_or(&params["_meta"][META_VERSION]);
        Revision::parse(version.as_str()?)
    });
    let mut spoken = named.chain(profile.revisions.iter().copied());
    let first = spoken.find(|revision| profile.revisions.contains(revision));
    first.unwrap_or(Revision::LATEST_LEGACY)
}

/// Drops, swaps, repeats or pipelines a step, leaving the first two, which mostly open the session.
fn edit(case: &mut Case<'_>) {
    let Some(last) = case.steps.len().checked_sub(1).filter(|last| *last >= 2) else {
        return;
    };
    let at = case.dice.within(2..=last);
    match case.dice.below(4) {
        0 => drop(case.steps.remove(at)),
        1 => case.steps.swap(at, case.dice.within(2..=last)),
        2 if !case.steps[at].follow && !case.steps[at].until => case.steps[at].wait ^= true,
        _ => {
            for _ in 0..case.dice.of([1, 2, 8, 32]) {
                let copy = repeat(case, at);
                case.steps.insert(at + 1, copy);
            }
        }
    }
}

fn repeat(case: &mut Case<'_>, at: usize) -> Step {
    let mut copy = case.steps[at].clone();
    copy.label = None;
    if let Action::Send(message) = &mut copy.action {
        for pointer in ["/id", "/params/_meta/progressToken"] {
            if let Some(unique) = message.pointer_mut(pointer) {
                *unique = json!(case.next_serial());
            }
        }
    }
    copy
}

impl Case<'_> {
    /// Takes over steps, and keeps clear of the ids and names in them.
    fn inherit(&mut self, steps: Vec<Step>) {
        for step in &steps {
            let id = step.message().and_then(|message| message.get("id"));
            let id = id.map(Value::to_string);
            for name in [&id, &step.label, &step.session].into_iter().flatten() {
                let digits = name.trim_matches(|c: char| !c.is_ascii_digit());
                let number = digits.parse::<u32>().unwrap_or_default();
                self.serial = self.serial.max(number.into());
                self.first_time(name);
            }
        }
        // Clears the numbers that only batches, raw steps and progress tokens hold.
        self.serial += 1000;
        self.steps = steps;
    }
}
