//! Runs a campaign for `check`, `fuzz`, `replay` and `demo`, showing and saving what it finds.

use super::{Outcome, console, runtime};
use indicatif::{ProgressBar, ProgressStyle};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Finding, REPORT_FORMAT, Report};
use mcp_lockstep_core::report::{self, terminal};
use mcp_lockstep_engine::campaign::{self, Job, RunEvent};
use mcp_lockstep_engine::settings::Settings;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

pub fn run(settings: &Settings, job: Job) -> Outcome {
    conclude(campaign(settings, job)?, settings.out.as_deref())
}

/// Runs the campaign and shows its findings. The caller ends the run with [`conclude`].
pub fn campaign(settings: &Settings, job: Job) -> Result<Report, Failure> {
    let mut display = ProgressDisplay::new(settings);
    let outcome = runtime::run(settings, async |stop| {
        campaign::run(settings, job, &mut |event| display.on_event(event), stop).await
    });
    display.progress.finish_and_clear();
    let report = outcome.inspect_err(|failure| {
        if let Failure::Untestable(cause) = failure {
            display.save_unfinished(cause);
        }
    })?;
    report.findings.iter().for_each(|finding| display.show(finding));
    for id in &display.shown {
        if !report.findings.iter().any(|finding| finding.id == *id) {
            console::say(&format!("{id}, above, proved to be a form of another finding.\n"));
        }
    }
    Ok(report)
}

/// Saves the reports, prints the summary and gives the report's exit code. The summary may say
/// "PASSED", so a command calls this only after all of its other work that can fail.
pub fn conclude(mut report: Report, out: Option<&Path>) -> Outcome {
    if let Some(failure) = console::stdout_failure() {
        mark_incomplete(&mut report, failure);
    }
    let saved = out.map_or(Ok(()), |out| report::write(&report, out));
    if let Err(failure) = &saved {
        mark_incomplete(&mut report, failure);
    }
    console::say(&terminal::summary(&report, out.filter(|_| saved.is_ok()), console::width()));
    saved.map(|()| report.exit_code())
}

/// Keeps the report from saying that the run passed, and adds `cause` to the reasons why.
pub fn mark_incomplete(report: &mut Report, cause: impl std::fmt::Display) {
    let earlier = report.incomplete.take().map(|earlier| earlier + "; ").unwrap_or_default();
    (report.passed, report.incomplete) = (false, Some(format!("{earlier}{cause}")));
}

struct ProgressDisplay<'a> {
    out: Option<&'a Path>,
    /// Draws on stderr, and only if that is a terminal.
    progress: ProgressBar,
    shown: BTreeSet<String>,
    so_far: Report,
}

impl<'a> ProgressDisplay<'a> {
    fn new(settings: &'a Settings) -> Self {
        let progress = ProgressBar::new_spinner();
        if let Ok(style) = ProgressStyle::with_template("{spinner:.cyan} {elapsed} · {wide_msg}") {
            progress.set_style(style);
        }
        Self {
            out: settings.out.as_deref(),
            progress,
            shown: BTreeSet::new(),
            so_far: Report { format: REPORT_FORMAT, strict: settings.strict, ..Report::default() },
        }
    }

    fn on_event(&mut self, event: RunEvent<'_>) {
        match event {
            RunEvent::Started { seed, target } => {
                (self.so_far.seed, self.so_far.target) = (seed, target.to_owned());
                console::say(&terminal::opening(&self.so_far.target, seed));
                if !self.progress.is_hidden() {
                    self.progress.set_message("starting the server");
                    self.progress.enable_steady_tick(Duration::from_millis(120));
                }
            }
            RunEvent::Progress { stats, findings, activity } => {
                self.progress.set_message(terminal::progress(stats, findings, activity));
            }
            RunEvent::Suspected { .. } => {}
            RunEvent::Found { finding, so_far, provisional } => {
                self.so_far = so_far.clone();
                self.save_unfinished("the run did not finish");
                if !provisional {
                    self.show(finding);
                }
            }
        }
    }

    /// An accepted finding gets only its line in the summary, so that the new ones stand out.
    fn show(&mut self, finding: &Finding) {
        if !finding.baselined && self.shown.insert(finding.id.clone()) {
            let text = terminal::finding(finding, console::width());
            self.progress.suspend(|| console::say(&text));
        }
    }

    /// Writes the reports so far, marked incomplete, so that nobody takes them for a pass or for an
    /// earlier run's.
    fn save_unfinished(&mut self, cause: &str) {
        self.so_far.passed = false;
        self.so_far.incomplete = Some(cause.to_owned());
        if let Some(out) = self.out {
            // An error is ignored here. Either the final write will report it, or the run has
            // already failed for another reason.
            let _ = report::write(&self.so_far, out);
        }
    }
}
