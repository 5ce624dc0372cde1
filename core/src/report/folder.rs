//! Writes the report files in `--out`. It replaces only files that we wrote, and never leaves an
//! earlier run's pass in place once a later run has started.

use super::{HTML_FILE, JSON_FILE, Rendered, html, json, junit, markdown, sarif, text};
use crate::failure::Failure;
use crate::files::{behind_links, read_text, refuse_foreign, write_atomically};
use crate::finding::{REPORT_FORMAT, Report};
use serde_json::Value;
use std::fs;
use std::path::Path;

struct Format {
    file: &'static str,
    render: fn(&Report, &Path) -> Rendered,
    /// Whether a file's text says that the run passed, or none if we did not write the file.
    says_passed: fn(&str) -> Option<bool>,
}

/// Only `report.json` holds a server's text exactly as it came.
const FORMATS: [Format; 5] = [
    Format {
        file: JSON_FILE,
        render: |report, _| json::render(report),
        says_passed: |text| {
            let report: Value = serde_json::from_str(text).ok()?;
            let is_ours = ["format", "target", "seed", "findings", "rules"]
                .iter()
                .all(|member| report.get(member).is_some());
            report["passed"].as_bool().filter(|_| is_ours)
        },
    },
    Format {
        file: HTML_FILE,
        render: |report, _| html::render(&text::displayable(report)),
        says_passed: |text| outcome(text.split_once("<title>")?.1),
    },
    Format {
        file: "junit.xml",
        render: |report, _| junit::render(&text::displayable(report)),
        says_passed: |text| {
            let (_, rest) = text.split_once(r#"<testsuites name="mcp-lockstep""#)?;
            let (counts, _) = rest.split_once('>')?;
            Some(counts.contains(r#"failures="0""#) && counts.contains(r#"errors="0""#))
        },
    },
    Format {
        file: "report.sarif",
        render: |report, out| sarif::render(&text::displayable(report), out),
        says_passed: |text| {
            let log: Value = serde_json::from_str(text).ok()?;
            let [run] = &log["runs"].as_array()?[..] else { return None };
            let is_ours = run["tool"]["driver"]["name"] == "mcp-lockstep";
            is_ours.then(|| run["invocations"][0]["exitCode"] == 0)
        },
    },
    Format {
        file: "summary.md",
        render: |report, _| markdown::render(&text::displayable(report)),
        says_passed: |text| outcome(text.strip_prefix("# ")?),
    },
];

/// Whether a title such as `mcp-lockstep failed: 2 findings` is that of a pass.
fn outcome(title: &str) -> Option<bool> {
    let (outcome, _) = title.strip_prefix("mcp-lockstep ")?.split_once(':')?;
    ["passed", "failed", "incomplete"].contains(&outcome).then_some(outcome == "passed")
}

/// Prepares `out` before a run: withdraws an earlier pass, and fails if a report would later
/// replace a file that is not ours.
pub fn begin(out: &Path) -> Result<(), Failure> {
    withdraw_pass(out)?;
    FORMATS.iter().try_for_each(|format| format.refuse_foreign(out))
}

/// Replaces every report in `out`. If one cannot be written, none is left that says "passed".
pub fn write(report: &Report, out: &Path) -> Result<(), Failure> {
    let written = FORMATS.iter().try_for_each(|format| format.write(report, out));
    written.or_else(|failure| withdraw_pass(out).and(Err(failure)))
}

/// If any report in `out` says that its run passed, makes them all say that the latest run did not
/// finish. Reports of a failure stay until there are new ones, since their findings may be needed.
pub fn withdraw_pass(out: &Path) -> Result<(), Failure> {
    let read = |format: &Format| (format.says_passed)(&read_text(&out.join(format.file)).ok()?);
    let ours = Vec::from_iter(FORMATS.iter().filter_map(|format| Some((format, read(format)?))));
    if !ours.iter().any(|(_, passed)| *passed) {
        return Ok(());
    }
    let incomplete = Some("the latest run began, but did not finish".to_owned());
    let unfinished = Report { format: REPORT_FORMAT, incomplete, ..Report::default() };
    let withdraw = |format: &Format| {
        // Removing or emptying a file works on a full disk too.
        let path = out.join(format.file);
        let discard =
            || behind_links(&path).and_then(fs::remove_file).or_else(|_| fs::write(&path, ""));
        format.write(&unfinished, out).or_else(|failure| discard().map_err(|_| failure))
    };
    // Every file is tried, even if an earlier one could not be changed.
    ours.into_iter().map(|(format, _)| withdraw(format)).fold(Ok(()), Result::and)
}

impl Format {
    fn refuse_foreign(&self, out: &Path) -> Result<(), Failure> {
        refuse_foreign(&out.join(self.file), "--out", |text| (self.says_passed)(text).is_some())
    }

    fn write(&self, report: &Report, out: &Path) -> Result<(), Failure> {
        self.refuse_foreign(out)?;
        let content = (self.render)(report, out).map_err(|cause| {
            Failure::Untestable(format!("cannot render {}: {cause}", self.file))
        })?;
        write_atomically(&out.join(self.file), content.as_bytes())
    }
}
