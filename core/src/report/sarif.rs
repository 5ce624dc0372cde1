//! SARIF 2.1.0, as GitHub code scanning takes it: each result is located at its repro.

use super::wording::{self, Weight};
use super::{JSON_FILE, Rendered};
use crate::finding::{Finding, Report};
use mcp_lockstep_spec::{Level, rules};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use url::Url;

pub fn render(report: &Report, out: &Path) -> Rendered {
    // GitHub ignores `suppressions` and opens an alert for every result, so accepted findings are
    // left out of the results.
    let (accepted, results): (Vec<_>, Vec<_>) =
        wording::by_weight(report).into_iter().partition(|it| Weight::of(it) == Weight::Accepted);
    let broken: BTreeMap<_, _> = results.iter().map(|one| (&one.rule, *one)).collect();
    let accepted = Vec::from_iter(accepted.iter().map(|finding| &finding.id));
    let notifications = report.incomplete.iter();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "mcp-lockstep",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(broken.into_values().map(descriptor)),
            }},
            "invocations": [{
                "executionSuccessful": report.exit_code() != 3,
                "exitCode": report.exit_code(),
                "toolExecutionNotifications": Vec::from_iter(
                    notifications.map(|cause| json!({"level": "error", "message": message(cause)}))
                ),
            }],
            "results": Vec::from_iter(results.iter().map(|finding| result(finding, out))),
            "properties": {"target": report.target, "seed": report.seed, "accepted": accepted},
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

fn descriptor(finding: &Finding) -> Value {
    let rule = rules::find(&finding.rule);
    let text = rule.map_or(finding.rule.as_str(), |rule| rule.text);
    let why = rule.map_or("", |rule| rule.why);
    json!({
        "id": finding.rule,
        "shortDescription": message(&finding.rule),
        "fullDescription": message(text),
        "help": message(&format!("{text}\n\n{why}\n\n{}", finding.citation.url)),
        "helpUri": finding.citation.url,
        "defaultConfiguration": {"level": severity(finding.level)},
        "properties": {"tags": ["mcp", finding.level]},
    })
}

fn severity(level: Level) -> &'static str {
    match level {
        Level::Must | Level::Robustness | Level::Contract => "error",
        Level::Inferred | Level::Should | Level::Reference => "warning",
        Level::Advice => "note",
    }
}

fn result(finding: &Finding, out: &Path) -> Value {
    let level = match Weight::of(finding) {
        Weight::Failure => "error",
        Weight::Warning if finding.level != Level::Advice => "warning",
        _ => "note",
    };
    let mut paragraphs = vec![format!("{} ({})", finding.summary, wording::standing(finding))];
    paragraphs.extend(finding.why.clone());
    paragraphs.extend(wording::origin(finding));
    paragraphs.push(format!("Allowed: {}", finding.allowed));
    paragraphs.push(format!("Replay: {}", finding.replay));
    let file = if finding.repro.is_empty() { JSON_FILE } else { &finding.repro };
    json!({
        "ruleId": finding.rule,
        "level": level,
        "message": message(&paragraphs.join("\n")),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&out.join(file))},
            "region": {"startLine": 1},
        }}],
        // GitHub uses only the first of these to match an alert from run to run.
        "partialFingerprints": {"primaryLocationLineHash": finding.id, "findingId/v1": finding.id},
        "properties": {"level": finding.level, "verdict": finding.verdict, "origin": finding.attribution.origin, "evidence": finding.evidence},
    })
}

/// In a SARIF message, braces make placeholders and square brackets make links.
fn message(text: &str) -> Value {
    let unlinked = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": unlinked.replace('{', "{{").replace('}', "}}")})
}

/// The path as a URI relative to the working directory, which in CI is the root of the repository.
fn uri(path: &Path) -> String {
    let relative = || {
        let here = std::env::current_dir().ok()?;
        let file = Url::from_file_path(here.join(path)).ok()?;
        let root = Url::from_directory_path(here).ok()?;
        Some(file.as_str().strip_prefix(root.as_str()).unwrap_or(file.as_str()).to_owned())
    };
    relative().unwrap_or_else(|| path.to_string_lossy().into_owned())
}
