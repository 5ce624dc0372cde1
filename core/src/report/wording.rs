//! The phrases and orderings that the formats share, so that they all say the same.

use crate::finding::{
    Attribution, Finding, Origin, Party, Report, RuleOutcome, Stats, Status, Verdict,
};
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
        match (finding.fails_gate, finding.is_accepted()) {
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

/// The findings, with the inherited ones last and otherwise gate failures first.
pub fn by_weight(report: &Report) -> Vec<&Finding> {
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| (finding.is_inherited(), Weight::of(finding)));
    findings
}

/// What the finding does to the gate, and what would make it fail.
pub fn effect(finding: &Finding) -> String {
    let blames_server = matches!(finding.verdict, Verdict::ServerBug | Verdict::Underspecified);
    let effect = match (Weight::of(finding), finding.level, &finding.accepted_by) {
        (Weight::Failure, ..) => "fails the gate",
        (Weight::Accepted, _, Some(flag)) => return format!("accepted by {flag}"),
        (Weight::Accepted, ..) => "accepted in the baseline",
        (_, Level::Inferred | Level::Should | Level::Reference, _) if blames_server => {
            "fails with --strict"
        }
        (_, Level::Advice, _) if blames_server => "fails with --deny",
        _ => "does not fail the gate",
    };
    effect.to_owned()
}

/// The finding's level, its verdict and its effect on the gate, on one line.
pub fn standing(finding: &Finding) -> String {
    [finding.level.as_str(), finding.verdict.as_str(), &effect(finding)].join(" · ")
}

/// Whose code holds the bug, if there is one.
pub fn origin(finding: &Finding) -> Option<String> {
    let Attribution { origin, sdk, fixed_in } = &finding.attribution;
    let told = match origin {
        Origin::Sdk => format!(
            "It is inherited from {}: even a bare server on it does this.{}",
            sdk.as_deref().unwrap_or("the SDK"),
            fixed_in.as_ref().map(|it| format!(" It is fixed in {it}.")).unwrap_or_default()
        ),
        Origin::Server => "It is in the server's own code, not in an SDK.".to_owned(),
        Origin::Unknown => "It may be in the server's own code or in its SDK.".to_owned(),
    };
    let is_a_bug = !matches!(finding.verdict, Verdict::ModelError | Verdict::HarnessError);
    is_a_bug.then_some(told)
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
    let inherited = failures.clone().filter(|found| found.is_inherited()).count();
    let whose = match (inherited, failures.clone().count()) {
        (0, _) => String::new(),
        (some, all) if some == all => ", inherited from the SDK".to_owned(),
        (some, _) => format!(", {some} of those inherited from the SDK"),
    };
    let counts = match (failures.count(), report.findings.len()) {
        (_, 0) => "no findings".to_owned(),
        (0, _) => format!("{findings}, none failing the gate"),
        (1, 1) => format!("{findings} fails the gate"),
        (failures, all) if failures == all => format!("{findings} fail the gate"),
        (failures, _) => format!("{findings}, {failures} failing the gate"),
    };
    counts + &whose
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

#[cfg(test)]
mod tests {
    use super::counted;

    #[test]
    fn counts_are_grouped_and_agree_in_number() {
        let shown = [1, 0, 999, 1000, 12_345_678].map(|count| counted(count, "case"));
        assert_eq!(shown, ["1 case", "0 cases", "999 cases", "1,000 cases", "12,345,678 cases"]);
    }
}
