//! Removes steps from a script that already exists.

use super::messages::MISSING;
use crate::profile::Profile;
use crate::script::{Action, Script, Step};
use serde_json::Value;
use std::collections::BTreeSet;

/// The script without its calls of tools that may not be called. A stored script may have been
/// made under other flags, or for another server, so it gives no permission to call them.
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
        // An object may be a placeholder, which could be filled with any name.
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
