//! A whole run: probe, corpus, tour, search, triage.

mod comparison;
mod comparison_log;
mod completion;
mod coverage;
mod effort;
mod event_loop;
mod exploration;
mod feedback;
mod gate;
mod harness_error;
mod inputs;
mod job;
mod minimise;
mod narrowing;
mod replay_command;
mod report_builder;
mod repros;
mod schedule;
mod startup;
mod tool_rows;
mod worker;

pub use job::{Job, RunEvent};
pub use minimise::{Minimised, minimise};
pub use replay_command::{own_command, replay_flags};

use crate::probe::Obstacle;
use crate::settings::Settings;
use event_loop::EventLoop;
use inputs::Inputs;
use job::{INTERRUPTED, Listener, Mode};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::Report;
use report_builder::ReportBuilder;
use schedule::Schedule;
use startup::{learn, with_runner};
use tokio_util::sync::CancellationToken;

/// Writes repros, the corpus and the baseline; the reports are the caller's to write. After `stop`
/// it returns promptly with a complete report. No server outlives it.
pub async fn run(
    settings: &Settings,
    job: Job,
    listener: Listener<'_>,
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
        report.learn_from_probe(&probed);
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
            report.check_written(corpus.keep(sequences.iter().rev()));
        }
        Ok(report.close())
    })
    .await
}
