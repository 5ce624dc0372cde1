//! What runs on a task of its own, beside the engine.

use super::Mode;
use super::schedule::{self, Assignment, Origin};
use crate::runner::{Client, RunOptions};
use crate::triage::{CaseResult, Triage};
use futures_util::FutureExt;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Script;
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
    let is_written = matches!(origin, Origin::File(_) | Origin::Baseline(_));
    let client = Client {
        is_patient: is_written || origin == Origin::SlowCalls,
        stops_at_hang: is_written || matches!(origin, Origin::Tour | Origin::TourAgain),
        pace: pace.max(triage.options.client.pace),
        pause_before_closing: if is_written { TIME_TO_DIE } else { Duration::ZERO },
        may_abridge: true,
        ..Client::default()
    };
    let trace = match trace {
        Some(trace) => trace,
        None => {
            let options = RunOptions { client, ..triage.options.clone() };
            let outcome = triage.runner.run(&script, &options).await;
            outcome.map_err(|failure| (failure, Script::clone(&script)))?
        }
    };
    let is_generated = matches!(origin, Origin::Kept | Origin::Generated);
    let file = match origin {
        Origin::File(path) => Some(path),
        _ => None,
    };
    let is_ours_to_alter =
        || mode != Mode::Replay && trace.unmet.is_empty() && schedule::obeys(&script, &profile);
    let may_shrink = file.is_none() || is_ours_to_alter();
    Ok(CaseResult { script, trace, client, is_generated, is_written, file, may_shrink })
}

/// A panic of ours costs one case or one finding, not the run.
pub async fn guarded<T>(
    work: impl Future<Output = Result<T, HarnessError>>,
) -> Result<T, HarnessError> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        let failure = Failure::Untestable(format!("mcp-lockstep panicked: {text}"));
        Err(Box::new((failure, Script::default())))
    })
}
