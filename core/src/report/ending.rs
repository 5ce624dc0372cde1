//! The end of a run on a terminal: a line for each finding, the summary, and the outcome.

use super::page::{BAD, COMMAND, FAINT, GOOD, Page, STRONG};
use super::terminal::style;
use super::text::{self, clip};
use super::wording::{self, Weight};
use super::{HTML_FILE, summary};
use crate::finding::{Finding, Report, Status, Verdict};
use std::path::Path;

const COLUMN: usize = "not tested".len();
/// How much of a finding's summary its line holds, at least and at most.
const SUMMARY_CHARS: (usize, usize) = (40, 140);

/// All that comes before the [`outcome`]. `is_verbose` adds the reasons for what was not tested.
pub fn overview(
    report: &Report,
    out: Option<&Path>,
    width: Option<usize>,
    is_verbose: bool,
) -> String {
    let report = &text::displayable(report);
    let mut page = Page::new(width);
    findings(&mut page, report, width);
    if is_verbose {
        reasons(&mut page, report);
    }
    page.line(format!("{STRONG}Summary{STRONG:#}"));
    for (label, lines) in summary::summary(report) {
        page.field(label, COLUMN, lines);
    }
    page.field("report", COLUMN, out.map(|out| text::line(&out.join(HTML_FILE).to_string_lossy())));
    if let Some(next) = summary::next_step(report) {
        page.field("next", COLUMN, [&next.reason]);
        // The command is never wrapped, so that it can be pasted.
        page.line(format!("  {:COLUMN$}  {COMMAND}{}{COMMAND:#}", "", next.command));
    }
    page.line("");
    page.finish()
}

/// The last line of a run.
pub fn outcome(report: &Report) -> String {
    let style = if report.exit_code() == 0 { GOOD } else { BAD };
    let (outcome, seed) = (wording::outcome(report).to_uppercase(), report.seed);
    let cause = report.incomplete.as_ref().filter(|_| report.exit_code() != 1);
    let cause = cause.map(|cause| format!("; {}", clip(&text::line(cause), SUMMARY_CHARS.1)));
    let told = wording::headline(report) + &cause.unwrap_or_default();
    format!("{style}{outcome}{style:#}  {told} (seed {seed})")
}

fn findings(page: &mut Page, report: &Report, width: Option<usize>) {
    let heading = |finding: &Finding| match &finding.attribution.sdk {
        Some(sdk) if finding.is_inherited() => {
            format!("Inherited from {sdk}, on which even a bare server does this")
        }
        _ => "Findings".to_owned(),
    };
    let findings = wording::by_weight(report);
    for group in findings.chunk_by(|a, b| heading(a) == heading(b)) {
        page.line(format!("{STRONG}{}{STRONG:#}", heading(group[0])));
        group.iter().for_each(|finding| page.line(one_line(finding, width)));
    }
    if !findings.is_empty() {
        page.line(format!("{FAINT}`mcp-lockstep explain ID` shows a finding in full.{FAINT:#}\n"));
    }
}

fn one_line(finding: &Finding, width: Option<usize>) -> String {
    let (id, style, mark) = (&finding.id, style(finding), Weight::of(finding).mark());
    let standing = match finding.verdict {
        Verdict::ServerBug | Verdict::Underspecified => wording::effect(finding),
        doubted if !finding.fails_gate => doubted.as_str().to_owned(),
        _ => wording::effect(finding),
    };
    let fixed_in = finding.attribution.fixed_in.as_ref();
    let fix = fixed_in.map(|release| format!("; fixed in {release}")).unwrap_or_default();
    let tail = format!("({standing}{fix})");
    let taken = id.chars().count() + tail.chars().count() + "  x   … ".chars().count();
    let (least, most) = SUMMARY_CHARS;
    let room = width.map_or(most, |width| width.saturating_sub(taken).clamp(least, most));
    let summary = clip(&finding.summary, room);
    format!("  {style}{mark} {id}{style:#}  {summary} {FAINT}{tail}{FAINT:#}")
}

fn reasons(page: &mut Page, report: &Report) {
    let unverified = wording::rules_with(report, Status::NotVerified).into_iter();
    let unverified =
        unverified.map(|rule| format!("{}: {}", rule.id, rule.reason.as_deref().unwrap_or("")));
    let tools = report.tools.iter().map(|tool| {
        let error = tool.commonest_error.as_ref().map(|it| format!("; commonest error: {it}"));
        let calls = wording::counted(tool.calls, "call");
        format!(
            "{}: {} of {calls} succeeded{}",
            tool.name,
            tool.succeeded,
            error.unwrap_or_default()
        )
    });
    for (heading, lines) in [
        ("Rules that were not verified", Vec::from_iter(unverified)),
        ("Why answers were left unjudged", summary::excuses(report)),
        ("Tools", tools.collect()),
    ] {
        if !lines.is_empty() {
            page.line(format!("{STRONG}{heading}{STRONG:#}"));
            lines.iter().for_each(|line| page.hanging("  - ", 4, line));
            page.line("");
        }
    }
}
