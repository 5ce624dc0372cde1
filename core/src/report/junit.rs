//! JUnit XML: a test case for each rule, which fails when the gate does.

use super::{Rendered, terminal, wording};
use crate::finding::{Finding, Report, RuleOutcome, Status, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::collections::BTreeMap;
use std::time::Duration;

const NAME: &str = "mcp-lockstep";

pub fn render(report: &Report) -> Rendered {
    let mut found: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in wording::by_weight(report) {
        found.entry(&finding.rule).or_default().push(finding);
    }
    let mut suite = TestSuite::new(NAME);
    suite.add_properties([("target", report.target.as_str()), ("seed", &report.seed.to_string())]);
    suite.set_time(Duration::try_from_secs_f64(report.stats.seconds).unwrap_or_default());
    let quiet = report.rules.iter().filter(|rule| !found.contains_key(rule.id.as_str()));
    suite.add_test_cases(found.iter().map(|(rule, findings)| with_findings(rule, findings)));
    suite.add_test_cases(quiet.map(without_findings));
    if let Some(cause) = &report.incomplete {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(cause);
        suite.add_test_case(case("run.complete", status));
    }
    let mut junit = quick_junit::Report::new(NAME);
    Ok(junit.add_test_suite(suite).to_string()?)
}

fn case(rule: &str, status: TestCaseStatus) -> TestCase {
    let area = rule.split('.').next().unwrap_or(rule);
    let mut case = TestCase::new(rule, status);
    case.set_classname(format!("{NAME}.{area}"));
    case
}

fn with_findings(rule: &str, findings: &[&Finding]) -> TestCase {
    let details: Vec<_> = findings.iter().map(|one| terminal::plain(one)).collect();
    let details = details.join("\n\n");
    let decisive = findings.iter().find_map(|finding| match finding.verdict {
        _ if finding.fails_gate => Some((finding, NonSuccessKind::Failure)),
        Verdict::HarnessError => Some((finding, NonSuccessKind::Error)),
        _ => None,
    });
    let Some((finding, kind)) = decisive else {
        let mut passed = case(rule, TestCaseStatus::success());
        passed.set_system_out(details);
        return passed;
    };
    let mut status = TestCaseStatus::non_success(kind);
    status
        .set_message(&finding.summary)
        .set_type(finding.verdict.as_str())
        .set_description(details);
    case(rule, status)
}

fn without_findings(rule: &RuleOutcome) -> TestCase {
    if rule.status == Status::Held {
        return case(&rule.id, TestCaseStatus::success());
    }
    let mut status = TestCaseStatus::skipped();
    status.set_message(match &rule.reason {
        Some(reason) => format!("{}: {reason}", wording::status(rule.status)),
        None => wording::status(rule.status).to_owned(),
    });
    case(&rule.id, status)
}
