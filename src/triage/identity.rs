//! Finding ids: the same for the same cause, in every run and on every machine.

use crate::failure::Failure;
use crate::script::{Kind, Script};
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::{Rule, rules};
use std::hash::Hasher;

pub fn of_violation(violation: &Violation) -> String {
    let marks = violation.marks();
    let parts = [&violation.cause].into_iter().chain(&marks);
    id(violation.rule, parts.map(String::as_str), 4)
}

/// Longer, as a corpus may hold hundreds of expectations under the one rule.
pub fn of_expectation(script: &Script, step: usize) -> String {
    let lead_up = Script::of(script.steps.iter().take(step + 1).cloned().collect());
    let is_pin = script.header.kind == Some(Kind::Pin);
    let kind = if is_pin { "pin" } else { "test" };
    id(&rules::SCRIPT_EXPECT, [lead_up.to_jsonl().as_str(), kind], 8)
}

pub fn of_failure(failure: &Failure) -> String {
    // Ports and process ids differ from one occurrence to the next.
    let cause = failure.to_string().replace(|it: char| it.is_ascii_digit(), "");
    id(&rules::HARNESS_ERROR, cause.lines().take(1), 4)
}

fn id<'a>(rule: &Rule, parts: impl IntoIterator<Item = &'a str>, digits: usize) -> String {
    let mut hasher = fnv::FnvHasher::default();
    // A failure keeps its digits whether or not it took illegal input, so `merge` can pair the two.
    hasher.write(family(rule.id).as_bytes());
    for part in parts {
        hasher.write_u8(0);
        hasher.write(part.as_bytes());
    }
    let hash = hasher.finish();
    let folded = format!("{:08x}", (hash ^ (hash >> 32)) as u32);
    format!("{}-{}", rule.id, &folded[8 - digits..])
}
