//! Runs one script several times from scratch, to tell what a server always does from what varies.

use super::rerun;
use crate::probe;
use crate::property::Evaluator;
use crate::runner::Runner;
use crate::settings::Settings;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_core::unfinished::Unfinished;
use mcp_lockstep_model::Facts;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A silence is not tried again with a longer wait here, so a calibrated time-out is raised to this.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(5);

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
            let evaluator = Evaluator::conformance(&probed.runner, &probed.options);
            let evaluator = rerun::patient(&evaluator).with(|options| {
                options.timeout = settings.timeout.unwrap_or(options.timeout.max(SHORTEST_TIMEOUT));
                options.hears_refusals = hears_refusals;
            });
            let mut traces = Vec::new();
            let collected = rerun::until(&evaluator, script, |mut outcome| {
                let trace = outcome.traces.swap_remove(0);
                match Unfinished::of(script, &trace) {
                    Some(cause) if !is_an_answer(&cause, &trace) => {
                        return ControlFlow::Break(Err(Failure::Untestable(cause.to_string())));
                    }
                    _ => traces.push(trace),
                }
                if enough(&traces) { ControlFlow::Break(Ok(())) } else { ControlFlow::Continue(()) }
            });
            collected.await?;
            Ok(Self { traces, facts: probed.options.facts })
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
