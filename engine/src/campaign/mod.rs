//! A whole run: probe, corpus, tour, search, triage.

mod completion;
mod coverage;
mod effort;
mod event_loop;
mod feedback;
mod gate;
mod inputs;
mod minimise;
mod narrowing;
mod replay_command;
mod report_builder;
mod repros;
mod schedule;
mod worker;

pub use minimise::{Minimised, minimise};
pub use replay_command::replay_flags;

use crate::probe::{self, Obstacle, Probed};
use crate::runner::Runner;
use crate::secrets::Secrets;
use crate::settings::Settings;
use event_loop::EventLoop;
use inputs::Inputs;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Finding, Report, Stats};
use mcp_lockstep_core::script::Script;
use report_builder::ReportBuilder;
use schedule::Schedule;
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

const INTERRUPTED: &str = "the run was interrupted";

pub enum Job {
    Check,
    Fuzz,
    Replay(Vec<(PathBuf, Script)>),
}

pub enum RunEvent<'a> {
    Started {
        seed: u64,
        target: &'a str,
    },
    Progress {
        stats: &'a Stats,
        findings: usize,
        activity: &'a str,
    },
    /// A case broke this rule. That has yet to be confirmed.
    Suspected {
        rule: &'a str,
    },
    /// Its repro is already on disk, and `so_far` includes it.
    Found {
        finding: &'a Finding,
        so_far: &'a Report,
        /// It is not fully shrunk, so a plainer form of it may yet take its place.
        provisional: bool,
    },
}

type Listener<'a> = &'a mut (dyn FnMut(RunEvent<'_>) + Send);

/// A [`Job`] without its scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Check,
    Fuzz,
    Replay,
}

/// Writes repros, the corpus and the baseline; the reports are the caller's to write. After `stop`
/// it returns promptly with a complete report. No server outlives it.
pub async fn run(
    settings: &Settings,
    job: Job,
    listener: &mut (dyn FnMut(RunEvent<'_>) + Send),
    stop: CancellationToken,
) -> Result<Report, Failure> {
    with_runner(settings, async |runner| {
        let mut inputs = Inputs::load(settings, job)?;
        let mut report = ReportBuilder::new(settings, &inputs, runner);
        inputs.notes().for_each(|note| report.note(&note));
        listener(RunEvent::Started { seed: report.seed, target: &report.target });
        report.announce("probing", listener);
        let Some(probed) = stop.run_until_cancelled(learn(runner, settings, &inputs)).await else {
            report.mark_incomplete(INTERRUPTED);
            return Ok(report.build());
        };
        let mut probed = probed?;
        report.meet(&probed);
        let triage = inputs.triage(settings, &probed);
        let (baseline, repros) = (&mut report.gate.baseline, &inputs.baseline_repros);
        stop.run_until_cancelled(narrowing::narrow(baseline, repros, &probed, &triage.secrets))
            .await;
        let schedule = Schedule::new(settings, &mut inputs, &mut probed, &mut report);
        let engine =
            EventLoop::new(settings, &probed, schedule, triage, &mut report, listener, &stop);
        let sequences = engine.run().await;
        if let Some(Obstacle::Silent(cause)) = probed.obstacle
            && !report.coverage.heard_a_reply
        {
            return Err(Failure::Untestable(cause));
        }
        if let Some(corpus) = inputs.corpus.as_mut().filter(|_| inputs.mode == Mode::Fuzz) {
            report.wrote(corpus.keep(sequences.iter().rev()));
        }
        Ok(report.close())
    })
    .await
}

async fn learn(runner: &Runner, settings: &Settings, inputs: &Inputs) -> Result<Probed, Failure> {
    if inputs.mode == Mode::Replay {
        let scripts: Vec<_> = inputs.scripts.iter().map(|(_, script)| script).collect();
        probe::for_scripts(runner, settings, &scripts).await
    } else {
        probe::probe(runner, settings).await
    }
}

/// Prepares `--out`, ends the servers however `work` ends, and keeps secrets out of its failure.
async fn with_runner<T>(
    settings: &Settings,
    work: impl AsyncFnOnce(&Runner) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let redacted = |failure: Failure| failure.map(|text| Secrets::of(settings).redact(text));
    settings.out.as_deref().map(mcp_lockstep_core::report::begin).transpose()?;
    let runner = Runner::new(settings).map_err(redacted)?;
    let outcome = work(&runner).await;
    runner.shutdown().await;
    outcome.map_err(redacted)
}
