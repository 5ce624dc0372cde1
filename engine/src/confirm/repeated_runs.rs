//! Runs one script several times from scratch, to tell what a server always does from what varies.

use crate::probe;
use crate::runner::{Client, RunOptions, Runner};
use crate::settings::Settings;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_core::unfinished::Unfinished;
use mcp_lockstep_model::Facts;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// No longer run confirms a silence here, so a calibrated time-out is raised to this.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

pub struct RepeatedRuns {
    /// Never empty.
    pub traces: Vec<Trace>,
    pub facts: Arc<Facts>,
}

impl RepeatedRuns {
    /// Runs `script` until the traces so far are `enough`. No server outlives it.
    /// `hears_refusals` is as in [`RunOptions`].
    pub async fn of(
        settings: &Settings,
        script: &Script,
        hears_refusals: bool,
        enough: impl Fn(&[Trace]) -> bool,
        stop: CancellationToken,
    ) -> Result<Self, Failure> {
        let runner = Runner::new(settings)?;
        let runs = async {
            let probed = probe::for_scripts(&runner, settings, &[script]).await?;
            let timeout = settings.timeout.unwrap_or(probed.options.timeout.max(LEAST_PATIENCE));
            let client = Client { is_patient: true, stops_at_hang: true, ..probed.options.client };
            let options =
                RunOptions { timeout, fresh: true, hears_refusals, client, ..probed.options };
            let mut traces = Vec::new();
            while traces.is_empty() || !enough(&traces) {
                let trace = probed.runner.run(script, &options).await?;
                if let Some(cause) =
                    Unfinished::of(script, &trace).filter(|it| !is_an_answer(it, &trace))
                {
                    return Err(Failure::Untestable(cause.to_string()));
                }
                traces.push(trace);
            }
            Ok(Self { traces, facts: options.facts })
        };
        let outcome = stop.run_until_cancelled(runs).await;
        runner.shutdown().await;
        outcome.unwrap_or_else(|| {
            Err(Failure::Untestable("interrupted, so nothing was written".into()))
        })
    }
}

/// Whether the caller can make something of it: a 401 may be pinned, and a fault is reported.
fn is_an_answer(unfinished: &Unfinished, trace: &Trace) -> bool {
    match unfinished {
        Unfinished::Unauthorized { .. } | Unfinished::Unsendable { .. } => true,
        Unfinished::Stopped { .. } | Unfinished::SessionEnded { .. } => {
            !trace.judgement.violations.is_empty()
        }
        _ => false,
    }
}
