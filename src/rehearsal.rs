//! Runs one script several times from scratch, to tell what a server always does from what varies.

use crate::failure::Failure;
use crate::probe;
use crate::runner::{RunOptions, Runner};
use crate::script::Script;
use crate::settings::Settings;
use crate::trace::Trace;
use mcp_lockstep_model::Facts;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// No longer run confirms a silence here, so a calibrated time-out is raised to this.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

pub struct Rehearsal {
    /// Never empty.
    pub traces: Vec<Trace>,
    pub facts: Arc<Facts>,
}

impl Rehearsal {
    /// Runs `script` until the traces so far are `enough`. No server outlives it.
    /// `hears_refusals` is as in [`RunOptions`].
    pub async fn hold(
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
            let options = RunOptions { timeout, fresh: true, hears_refusals, ..probed.options };
            let mut traces = Vec::new();
            while traces.is_empty() || !enough(&traces) {
                traces.push(probed.runner.run(script, &options).await?);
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
