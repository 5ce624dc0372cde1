//! Runs one case, on a task of its own beside the event loop.

use super::job::Mode;
use super::schedule::{self, Assignment};
use crate::property::Conformance;
use crate::runner::Client;
use crate::triage::{CaseResult, Origin, Triage};
use futures_util::FutureExt;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::unfinished::Unfinished;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

/// A script may end with the very step that kills the server, just after its answer.
const TIME_TO_DIE: Duration = Duration::from_millis(150);

/// Why a case or an investigation could not be carried out, and the script concerned.
pub type HarnessError = Box<(Failure, Script)>;

pub async fn run_case(
    assignment: Assignment,
    mode: Mode,
    triage: Arc<Triage>,
    profile: Arc<Profile>,
) -> Result<CaseResult, HarnessError> {
    let Assignment { origin, recipe, trace, pace } = assignment;
    let script = recipe.script(&profile).map_err(|failure| (failure, Script::default()))?;
    let is_replayed = origin.is_replayed();
    let client = Client {
        is_patient: is_replayed || origin == Origin::SlowCalls,
        stops_at_hang: is_replayed || origin.is_tour(),
        pace: pace.max(triage.evaluator.options.client.pace),
        pause_before_closing: if is_replayed { TIME_TO_DIE } else { Duration::ZERO },
        may_abridge: true,
        ..Client::default()
    };
    let evaluator = triage.evaluator.with(|options| options.client = client);
    let outcome = match trace {
        Some(trace) => Conformance::outcome(trace),
        None => {
            let outcome = evaluator.evaluate(&Vec::from_iter(&script.steps)).await;
            outcome.map_err(|failure| (failure, Script::clone(&script)))?
        }
    };
    let trace = outcome.trace();
    let may_shrink = origin.file().is_none()
        || (mode != Mode::Replay && trace.unmet.is_empty() && schedule::obeys(&script, &profile));
    let unfinished = Unfinished::of(&script, trace);
    let property = evaluator.property;
    Ok(CaseResult { origin, script, property, outcome, unfinished, client, may_shrink })
}

/// A panic of ours costs one case or one finding, not the run.
pub async fn catching_panics<T>(
    work: impl Future<Output = Result<T, HarnessError>>,
) -> Result<T, HarnessError> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        let failure = Failure::Untestable(format!("mcp-lockstep panicked: {text}"));
        Err(Box::new((failure, Script::default())))
    })
}
