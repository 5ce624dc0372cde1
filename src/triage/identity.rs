//! Finding ids: the same for the same cause, in every run and on every machine.

use crate::failure::Failure;
use crate::script::{Header, Kind, Script};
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

/// Whether it has the very id that the header gives.
pub fn is_named(header: &Header, violation: &Violation) -> bool {
    header.finding.as_ref().is_some_and(|id| *id == of_violation(violation))
}

/// Says so if the finding with this rule and id is not what the file set out to show.
pub fn departure(header: &Header, rule: &str, id: &str) -> Option<&'static str> {
    // A finding keeps its digits, and its family, when the illegal input goes.
    let digits = |id: &str| id.rsplit('-').next().map(str::to_owned);
    if family(header.broken_rule()?) != family(rule) {
        Some("the failure that the file names did not show, so this is another")
    } else if digits(header.finding.as_ref()?) != digits(id) {
        Some("the file names another finding of this rule, so this is another or a plainer form")
    } else {
        None
    }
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
