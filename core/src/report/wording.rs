//! The phrases and orderings that the formats share, so that they all say the same.

use crate::finding::{Finding, Party, Report, RuleOutcome, Stats, Status, Verdict};
use mcp_lockstep_spec::Level;

/// How much a finding matters to this run, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Failure,
    Warning,
    Accepted,
}

impl Weight {
    pub fn of(finding: &Finding) -> Self {
        match (finding.fails_gate, finding.baselined) {
            (true, _) => Self::Failure,
            (_, false) => Self::Warning,
            (_, true) => Self::Accepted,
        }
    }

    pub fn mark(self) -> &'static str {
        match self {
            Self::Failure => "✗",
            Self::Warning => "!",
            Self::Accepted => "·",
        }
    }
}

/// The findings, gate failures first.
pub fn by_weight(report: &Report) -> Vec<&Finding> {
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| Weight::of(finding));
    findings
}

/// What the finding does to the gate, and what would make it fail.
pub fn effect(finding: &Finding) -> &'static str {
    let blames_server = matches!(finding.verdict, Verdict::ServerBug | Verdict::Underspecified);
    match (Weight::of(finding), finding.level) {
        (Weight::Failure, _) => "fails the gate",
        (Weight::Accepted, _) => "accepted in the baseline",
        (_, Level::Inferred | Level::Should | Level::Reference) if blames_server => {
            "fails with --strict"
        }
        (_, Level::Advice) if blames_server => "fails with --deny",
        _ => "does not fail the gate",
    }
}

/// The finding's level, its verdict and its effect on the gate, on one line.
pub fn standing(finding: &Finding) -> String {
    [finding.level.as_str(), finding.verdict.as_str(), effect(finding)].join(" · ")
}

pub fn arrow(from: Party) -> &'static str {
    match from {
        Party::Client => "→",
        Party::Server => "←",
        Party::Observer => "·",
    }
}

pub fn outcome(report: &Report) -> &'static str {
    match report.exit_code() {
        0 => "passed",
        1 => "failed",
        _ => "incomplete",
    }
}

/// The reason for the outcome.
pub fn headline(report: &Report) -> String {
    let failures = report.findings.iter().filter(|found| found.fails_gate);
    let findings = counted(report.findings.len(), "finding");
    match (failures.count(), report.findings.len()) {
        (_, 0) => "no findings".to_owned(),
        (0, _) => format!("{findings}, none failing the gate"),
        (1, 1) => format!("{findings} fails the gate"),
        (failures, all) if failures == all => format!("{findings} fail the gate"),
        (failures, _) => format!("{findings}, {failures} failing the gate"),
    }
}

pub fn effort(stats: &Stats) -> String {
    format!(
        "{}, {} and {} in {:.1} s",
        counted(stats.cases, "case"),
        counted(stats.messages, "message"),
        counted(stats.server_starts, "server start"),
        stats.seconds
    )
}

/// Such as `18,233 messages`.
pub fn counted(count: impl ToString, noun: &str) -> String {
    let mut digits = count.to_string();
    let plural = if digits == "1" { "" } else { "s" };
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    format!("{digits} {noun}{plural}")
}

/// The order in which statuses are listed. When shards disagree about a rule, the earlier one wins.
pub const STATUSES: [Status; 4] =
    [Status::Broken, Status::Held, Status::NotVerified, Status::NotApplicable];

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Held => "held",
        Status::Broken => "broken",
        Status::NotVerified => "not verified",
        Status::NotApplicable => "not applicable",
    }
}

pub fn rules_with(report: &Report, status: Status) -> Vec<&RuleOutcome> {
    report.rules.iter().filter(|rule| rule.status == status).collect()
}

/// Such as `2 broken, 61 held, 14 not verified, 30 not applicable`.
pub fn tally(report: &Report) -> String {
    STATUSES.map(|one| format!("{} {}", rules_with(report, one).len(), status(one))).join(", ")
}

/// What a reader needs besides the findings and the rules, as a label and its lines.
pub fn remarks(report: &Report) -> Vec<(&'static str, Vec<String>)> {
    const MOST_LINES: usize = 12;
    let tools = report.tools_not_called.iter();
    let stale = report.stale_baseline.iter();
    let mut remarks = vec![
        (
            "not called",
            tools
                .map(|tool| {
                    format!("{} (allow it with --sandbox, or with {})", tool.name, tool.flag)
                })
                .collect(),
        ),
        ("tools", tool_use(report)),
        ("stale baseline", stale.map(|id| format!("{id} no longer reproduces")).collect()),
        ("excused", Vec::from_iter(excuses(report))),
        ("notes", report.notes.clone()),
        ("incomplete", Vec::from_iter(report.incomplete.clone())),
    ];
    remarks.retain(|(_, lines)| !lines.is_empty());
    for (_, lines) in &mut remarks {
        if lines.len() > MOST_LINES + 1 {
            let more = lines.split_off(MOST_LINES).len();
            lines.push(format!("and {more} more, listed in report.json"));
        }
    }
    remarks
}

/// How many tools succeeded, and the commonest error of each that never did.
fn tool_use(report: &Report) -> Vec<String> {
    let tools = &report.tools;
    let failing: Vec<_> = tools.iter().filter(|it| it.calls > 0 && it.succeeded == 0).collect();
    let uncalled = tools.iter().filter(|it| it.calls == 0).count();
    let succeeded = tools.len() - failing.len() - uncalled;
    let mut summary = format!("{succeeded} of {} succeeded", tools.len());
    if uncalled > 0 {
        summary += &format!(", {uncalled} never called");
    }
    if !failing.is_empty() {
        summary += &format!(
            ", {} never succeeded (--value NAME=VALUE gives a parameter a value that works)",
            failing.len()
        );
    }
    let errors = failing
        .iter()
        .map(|it| format!("{}: {}", it.name, it.commonest_error.as_deref().unwrap_or("no result")));
    (!tools.is_empty()).then_some(summary).into_iter().chain(errors).collect()
}

/// Such as `hurried 3, late 1`, the commonest first.
fn excuses(report: &Report) -> Option<String> {
    let mut excuses: Vec<_> = report.excuses.iter().collect();
    excuses.sort_by_key(|excuse| std::cmp::Reverse(excuse.times));
    let counts: Vec<_> = excuses.iter().map(|it| format!("{} {}", it.key, it.times)).collect();
    (!counts.is_empty()).then(|| format!("{} (report.json has the reasons)", counts.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::counted;

    #[test]
    fn counts_are_grouped_and_agree_in_number() {
        let shown = [1, 0, 999, 1000, 12_345_678].map(|count| counted(count, "case"));
        assert_eq!(shown, ["1 case", "0 cases", "999 cases", "1,000 cases", "12,345,678 cases"]);
    }
}
