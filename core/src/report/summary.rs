//! What a run tested and what it did not, in the same sentences for every format.

use super::text::clip;
use super::wording::{self, counted};
use crate::finding::{NextStep, Report, Status, ToolRow};

const MOST_LINES: usize = 12;
const MOST_TOOLS: usize = 4;
const ERROR_CHARS: usize = 60;

/// Labels, each with its lines. What was not tested comes last, where it stays on the screen.
pub fn summary(report: &Report) -> Vec<(&'static str, Vec<String>)> {
    let stale = report.stale_baseline.iter();
    let stale = stale.map(|id| format!("The baseline's entry {id} no longer reproduces."));
    let mut notes = Vec::from_iter(stale.chain(report.notes.iter().cloned()));
    if notes.len() > MOST_LINES + 1 {
        let more = notes.split_off(MOST_LINES).len();
        notes.push(format!("report.json lists {more} more."));
    }
    let tested = [Some(effort(report)), rules_tested(report), tools_tested(report)];
    let untested = [rules_untested(report), never_called(report), never_succeeded(report)];
    let mut parts = vec![
        ("notes", notes),
        ("tested", tested.into_iter().flatten().collect()),
        ("not tested", untested.into_iter().flatten().collect()),
        ("incomplete", Vec::from_iter(report.incomplete.clone())),
    ];
    parts.retain(|(_, lines)| !lines.is_empty());
    parts
}

/// The one command to run now. An author's own failure comes before whatever the caller suggested.
pub fn next_step(report: &Report) -> Option<NextStep> {
    let mut failures = report.findings.iter().filter(|it| it.fails_gate && !it.is_inherited());
    let fix = failures.next().map(|finding| NextStep {
        reason: format!("Fix {}, then see that it is gone:", finding.id),
        command: finding.replay.clone(),
    });
    fix.or_else(|| report.next.clone())
}

/// Why some answers were not held against the server, the commonest reason first.
pub fn excuses(report: &Report) -> Vec<String> {
    let mut excuses = Vec::from_iter(&report.excuses);
    excuses.sort_by_key(|excuse| std::cmp::Reverse(excuse.times));
    excuses.iter().map(|it| format!("{}: {}", counted(it.times, "time"), it.reason)).collect()
}

fn effort(report: &Report) -> String {
    format!("It ran {}.", wording::effort(&report.stats))
}

fn rules_tested(report: &Report) -> Option<String> {
    let count = |status| wording::rules_with(report, status).len();
    let (held, broken) = (count(Status::Held), count(Status::Broken));
    let spoken = match &report.revisions[..] {
        [] => String::new(),
        [only] => format!(", in MCP {only}"),
        [first, .., last] => {
            format!(", in {} revisions of MCP from {first} to {last}", report.revisions.len())
        }
    };
    let told = format!("The server kept {} and broke {broken}{spoken}.", counted(held, "rule"));
    (held + broken > 0).then_some(told)
}

fn tools_tested(report: &Report) -> Option<String> {
    let succeeded = report.tools.iter().filter(|tool| tool.succeeded > 0).count();
    let all = counted(report.tools.len(), "tool");
    (!report.tools.is_empty()).then(|| format!("{succeeded} of {all} succeeded at least once."))
}

fn rules_untested(report: &Report) -> Option<String> {
    let rules = wording::rules_with(report, Status::NotVerified).len();
    let answers: u64 = report.excuses.iter().fold(0, |sum, it| sum.saturating_add(it.times));
    let parts = [
        (rules > 0).then(|| format!("{} not verified", were(rules, "rule"))),
        (answers > 0)
            .then(|| format!("{} left unjudged as unclear", were(answers as usize, "answer"))),
    ];
    let told = Vec::from_iter(parts.into_iter().flatten()).join(", and ");
    let (first, rest) = told.split_at_checked(1)?;
    Some(format!("{}{rest}; --verbose and report.html say why.", first.to_uppercase()))
}

fn never_called(report: &Report) -> Option<String> {
    let was_called = |name: &str| report.tools.iter().any(|it| it.name == name && it.calls > 0);
    let barred = report.tools_not_called.iter().filter(|tool| !was_called(&tool.name));
    let listed = report.tools.iter().filter(|tool| tool.calls == 0).map(|tool| &tool.name);
    let mut names = Vec::from_iter(listed.chain(barred.clone().map(|tool| &tool.name)).cloned());
    names.sort();
    names.dedup();
    let advice = match barred.clone().next() {
        Some(tool) => format!(". Allow all with --sandbox, or one as in {}", tool.flag),
        None => ".".to_owned(),
    };
    let count = were(names.len(), "tool");
    (!names.is_empty()).then(|| format!("{count} never called: {}{advice}", first_few(names)))
}

fn never_succeeded(report: &Report) -> Option<String> {
    let with_error = |tool: &ToolRow| {
        let error = tool.commonest_error.as_deref().unwrap_or("no result");
        format!("{} ({})", tool.name, clip(error, ERROR_CHARS))
    };
    let failing = report.tools.iter().filter(|tool| tool.never_succeeded()).map(with_error);
    let failing = Vec::from_iter(failing);
    (!failing.is_empty()).then(|| {
        format!(
            "{} never succeeded: {}. Give a parameter a value that works with --value NAME=VALUE",
            counted(failing.len(), "tool"),
            first_few(failing)
        )
    })
}

fn were(count: usize, noun: &str) -> String {
    format!("{} {}", counted(count, noun), if count == 1 { "was" } else { "were" })
}

fn first_few(mut items: Vec<String>) -> String {
    match items.split_off(MOST_TOOLS.min(items.len())).len() {
        0 => items.join(", "),
        more => format!("{} and {more} more", items.join(", ")),
    }
}
