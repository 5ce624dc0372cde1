//! Runs campaigns against the specimen through the library.

use crate::support::binary;
use futures_util::{StreamExt, stream};
use mcp_lockstep_core::finding::{Finding, Report};
use mcp_lockstep_engine::campaign::{self, Job, RunEvent};
use mcp_lockstep_engine::settings::{Command, Settings, Target};
use mcp_lockstep_spec::Transport;
use mcp_lockstep_specimen as specimen;
use mcp_lockstep_specimen::Config;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const TOKEN: &str = "the-right-token";
/// However loaded the machine is.
const ENOUGH_TO_SHRINK: Duration = Duration::from_secs(600);
/// Most of a small campaign is spent waiting, so several share the cores.
const AT_ONCE: usize = 8;

/// A specimen, and where it runs.
#[derive(Clone, Copy)]
pub struct Specimen<'a> {
    pub faults: &'a [&'a str],
    pub styles: &'a [&'a str],
    pub transport: Transport,
    /// On stdio, false serves it in this process.
    pub process: bool,
    /// On HTTP, it demands a token, which we give.
    pub token: bool,
}

impl Specimen<'_> {
    /// Seeded, and bounded by a number of cases.
    pub fn settings(&self, cases: u64) -> Settings {
        let mut settings = Settings::new(self.target());
        settings.search.seed = Some(1);
        settings.search.cases = Some(cases);
        settings.search.jobs = Some(1);
        settings.search.shrink_time = Some(ENOUGH_TO_SHRINK);
        settings.limits.hang = Duration::from_secs(6);
        settings.credentials.token = self.token.then(|| TOKEN.into());
        settings
    }

    fn target(&self) -> Target {
        let spawned = |flag, path| Target::Http {
            url: format!("http://127.0.0.1:{{port}}{path}"),
            spawn: Some(self.command(&[flag, "{port}"])),
        };
        match self.transport {
            Transport::Stdio if self.process => Target::Stdio(self.command(&[])),
            Transport::Stdio => {
                Target::in_process(specimen::server(Config::new(self.faults, self.styles).unwrap()))
            }
            Transport::Http => spawned("--http", "/mcp"),
            Transport::Sse => spawned("--sse", "/sse"),
        }
    }

    fn command(&self, listen: &[&str]) -> Command {
        let mut words = vec![binary(), "specimen".into()];
        words.extend(listen.iter().map(ToString::to_string));
        words.extend(self.faults.iter().map(|name| format!("--fault={name}")));
        words.extend(self.styles.iter().map(|name| format!("--style={name}")));
        words.extend(self.token.then(|| format!("--require-token={TOKEN}")));
        Command { words, ..Command::default() }
    }
}

pub async fn run(settings: &Settings, job: Job) -> Result<Report, String> {
    run_until(settings, job, |_| false).await
}

/// Stops as soon as the findings so far are `enough`.
pub async fn run_until(
    settings: &Settings,
    job: Job,
    enough: impl Fn(&[Finding]) -> bool + Send + Sync,
) -> Result<Report, String> {
    let stop = CancellationToken::new();
    let mut listen = |news: RunEvent<'_>| {
        if matches!(news, RunEvent::Found { so_far, .. } if enough(&so_far.findings)) {
            stop.cancel();
        }
    };
    let report = campaign::run(settings, job, &mut listen, stop.clone()).await;
    report.map_err(|failure| failure.to_string())
}

/// Fails with every complaint at once, each under the name of its trial.
pub async fn expect_all(
    trials: impl Iterator<Item = (&'static str, impl Future<Output = Result<(), String>>)>,
) {
    let named =
        trials.map(async |(name, trial)| trial.await.map_err(|why| format!("{name}: {why}")));
    let outcomes: Vec<_> = stream::iter(named).buffer_unordered(AT_ONCE).collect().await;
    assert!(!outcomes.is_empty());
    let complaints: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

pub fn describe(findings: &[Finding]) -> String {
    let line = |f: &Finding| format!("\n    {} ({:?}): {}", f.id, f.verdict, f.summary);
    findings.iter().map(line).collect()
}
