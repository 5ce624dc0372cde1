//! What every command that runs a campaign does first and last.

use super::inputs::Inputs;
use super::job::Mode;
use crate::probe::{self, Probed};
use crate::runner::{Runner, of_the_other_server};
use crate::secrets::Secrets;
use crate::settings::Settings;
use mcp_lockstep_core::failure::Failure;

/// Learns as much about the server as the job needs.
pub async fn learn(
    runner: &Runner,
    settings: &Settings,
    inputs: &Inputs,
) -> Result<Probed, Failure> {
    let own = learn_one(runner, settings, inputs);
    let Some((runner, settings)) = runner.against().zip(settings.of_against()) else {
        return own.await;
    };
    let usable = |probed: Result<Probed, Failure>| match probed? {
        Probed { obstacle: Some(obstacle), .. } => Err(Failure::Untestable(obstacle.to_string())),
        probed => Ok(probed),
    };
    let (own, other) = tokio::join!(own, learn_one(runner, &settings, inputs));
    Ok(probe::join(usable(own)?, usable(other).map_err(of_the_other_server)?))
}

async fn learn_one(
    runner: &Runner,
    settings: &Settings,
    inputs: &Inputs,
) -> Result<Probed, Failure> {
    if inputs.mode == Mode::Replay {
        let scripts: Vec<_> = inputs.scripts.iter().map(|(_, script)| script).collect();
        probe::for_scripts(runner, settings, &scripts).await
    } else {
        probe::probe(runner, settings).await
    }
}

/// Prepares `--out`, ends the servers however `work` ends, and keeps secrets out of its failure.
pub async fn with_runner<T>(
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
