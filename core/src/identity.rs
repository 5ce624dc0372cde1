//! Finding ids: the same for the same cause, in every run and on every machine.

use crate::failure::Failure;
use crate::script::{Header, Kind, Script};
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::{Rule, rules};
use std::collections::BTreeSet;
use std::hash::Hasher;

/// Covers the tool, prompt or resource concerned, and where a crash happened.
pub fn of_violation(violation: &Violation) -> String {
    let marks: BTreeSet<_> = match &violation.crash_site {
        Some(site) if violation.is_located() => [site.clone()].into(),
        site => {
            violation.marks().into_iter().chain(site.clone().filter(|it| !it.is_empty())).collect()
        }
    };
    let is_marked = |concern: &&String| {
        let tool = concern.strip_prefix("tool").filter(|_| !violation.is_located());
        tool.is_some_and(|name| marks.iter().any(|mark| mark.ends_with(name)))
    };
    let concerns = violation.concerns.iter().filter(|concern| !is_marked(concern));
    let parts = [&violation.cause].into_iter().chain(&marks).chain(concerns);
    id(violation.rule, parts.map(String::as_str), 4)
}

/// Whether a stored id names this violation. Repros and baselines of the first release hold ids
/// that cover only the cause and the input.
pub fn names(stored: &str, violation: &Violation) -> bool {
    let marks = violation.most_telling_traits();
    let parts = [&violation.cause].into_iter().chain(&marks);
    stored == of_violation(violation) || stored == id(violation.rule, parts.map(String::as_str), 4)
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
    header.finding.as_ref().is_some_and(|id| names(id, violation))
}

/// Says so if the finding is not what the file set out to show.
pub fn departure(header: &Header, found: &Violation) -> Option<&'static str> {
    // A finding keeps its digits, and its family, when the illegal input goes.
    let digits = |id: &str| id.rsplit('-').next().map(str::to_owned);
    if family(header.broken_rule()?) != found.family() {
        Some("the failure that the file names did not show, so this is another")
    } else if !is_named(header, found)
        && digits(header.finding.as_ref()?) != digits(&of_violation(found))
    {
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
