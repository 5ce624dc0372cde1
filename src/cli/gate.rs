//! Runs a campaign for `check`, `fuzz`, `replay` and `demo`, showing and saving what it finds.

use super::console::{self, Detail};
use super::invocation::Typed;
use super::{Outcome, next_step, runtime};
use indicatif::{ProgressBar, ProgressStyle};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Finding, REPORT_FORMAT, Report};
use mcp_lockstep_core::report::{self, ending, terminal};
use mcp_lockstep_engine::campaign::{self, Job, RunEvent};
use mcp_lockstep_engine::settings::Settings;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

type Choice<'a> = &'a (dyn Fn(&Finding) -> bool + Sync);

pub fn run(settings: &Settings, job: Job) -> Outcome {
    conclude(campaign(settings, job)?, settings.out.as_deref())
}

/// The same, and ends by suggesting a command like the one that was typed.
pub fn run_and_suggest(settings: &Settings, job: Job, typed: &Typed) -> Outcome {
    let mut report = campaign(settings, job)?;
    report.next = next_step::after(&report, settings, typed);
    conclude(report, settings.out.as_deref())
}

/// Runs the campaign and shows its findings. The caller ends the run with [`conclude`].
pub fn campaign(settings: &Settings, job: Job) -> Result<Report, Failure> {
    // Whoever replays a repro wants to see it, whoever's bug it is.
    let is_replay = matches!(job, Job::Replay(_));
    let is_wanted = |it: &Finding| is_shown_in_full(it) || (is_replay && it.fails_gate);
    campaign_showing(settings, job, &is_wanted)
}

pub fn is_shown_in_full(finding: &Finding) -> bool {
    console::detail() == Detail::Verbose || terminal::needs_attention(finding)
}

/// The same, with a choice of the findings to show in full.
pub fn campaign_showing(
    settings: &Settings,
    job: Job,
    is_wanted: Choice<'_>,
) -> Result<Report, Failure> {
    let mut display = ProgressDisplay::new(settings, is_wanted);
    let outcome = runtime::run(settings, async |stop| {
        campaign::run(settings, job, &mut |event| display.on_event(event), stop).await
    });
    display.progress.finish_and_clear();
    let report = outcome.inspect_err(|failure| {
        if let Failure::Untestable(cause) = failure {
            display.save_unfinished(cause);
            if matches!(console::detail(), Detail::Json | Detail::Quiet) {
                console::close(&ending::outcome(&display.so_far), &display.so_far);
            }
        }
    })?;
    report.findings.iter().for_each(|finding| display.show(finding));
    for id in &display.shown {
        if !report.findings.iter().any(|finding| finding.id == *id) {
            console::narrate(&format!("{id}, above, proved to be a form of another finding.\n"));
        }
    }
    Ok(report)
}

/// Saves the reports, prints the summary and gives the report's exit code. The summary may say
/// "PASSED", so a command calls this only after all of its other work that can fail.
pub fn conclude(report: Report, out: Option<&Path>) -> Outcome {
    conclude_with(report, out, None)
}

/// The same, with the command's own last words after the outcome.
pub fn conclude_with(mut report: Report, out: Option<&Path>, closing: Option<&str>) -> Outcome {
    if let Some(failure) = console::stdout_failure() {
        mark_incomplete(&mut report, failure);
    }
    let saved = out.map_or(Ok(()), |out| report::write(&report, out));
    if let Err(failure) = &saved {
        mark_incomplete(&mut report, failure);
    }
    let (out, is_verbose) = (out.filter(|_| saved.is_ok()), console::detail() == Detail::Verbose);
    console::narrate(&ending::overview(&report, out, console::width(), is_verbose));
    let closing = closing.filter(|_| saved.is_ok()).map(|it| format!("\n\n{it}"));
    console::close(&(ending::outcome(&report) + &closing.unwrap_or_default()), &report);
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
    is_wanted: Choice<'a>,
    shown: BTreeSet<String>,
    so_far: Report,
}

impl<'a> ProgressDisplay<'a> {
    fn new(settings: &'a Settings, is_wanted: Choice<'a>) -> Self {
        let is_quiet = console::detail() == Detail::Quiet;
        let progress = if is_quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
        if let Ok(style) = ProgressStyle::with_template("{spinner:.cyan} {elapsed} · {wide_msg}") {
            progress.set_style(style);
        }
        Self {
            out: settings.out.as_deref(),
            progress,
            is_wanted,
            shown: BTreeSet::new(),
            so_far: Report { format: REPORT_FORMAT, strict: settings.strict, ..Report::default() },
        }
    }

    fn on_event(&mut self, event: RunEvent<'_>) {
        match event {
            RunEvent::Started { seed, target } => {
                (self.so_far.seed, self.so_far.target) = (seed, target.to_owned());
                console::narrate(&terminal::opening(&self.so_far.target, seed));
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

    /// Any other finding gets only its line at the end, so that these stand out.
    fn show(&mut self, finding: &Finding) {
        if (self.is_wanted)(finding) && self.shown.insert(finding.id.clone()) {
            let text = terminal::finding(finding, console::width());
            self.progress.suspend(|| console::narrate(&text));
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
