//! What runs on a task of its own, beside the engine.

use super::Mode;
use super::agenda::{self, Assignment, Origin};
use crate::failure::Failure;
use crate::profile::Profile;
use crate::script::Script;
use crate::triage::{Case, Triage};
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// Why a case or an investigation could not be carried out, and the script concerned.
pub type Mishap = Box<(Failure, Script)>;

pub async fn run_case(
    assignment: Assignment,
    mode: Mode,
    triage: Arc<Triage>,
    profile: Arc<Profile>,
) -> Result<Case, Mishap> {
    let Assignment { origin, recipe, trace } = assignment;
    let script = recipe.script(&profile).map_err(|failure| (failure, Script::default()))?;
    let trace = match trace {
        Some(trace) => trace,
        None => match triage.runner.run(&script, &triage.options).await {
            Ok(trace) => trace,
            Err(failure) => return Err(Box::new((failure, script))),
        },
    };
    let file = match origin {
        Origin::File(path) => Some(path),
        _ => None,
    };
    let is_ours_to_alter =
        || mode != Mode::Replay && trace.unmet.is_empty() && agenda::obeys(&script, &profile);
    let may_shrink = file.is_none() || is_ours_to_alter();
    Ok(Case { script: Arc::new(script), trace, file, may_shrink })
}

/// A panic of ours costs one case or one finding, not the run.
pub async fn guarded<T>(work: impl Future<Output = Result<T, Mishap>>) -> Result<T, Mishap> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        let failure = Failure::Untestable(format!("mcp-lockstep panicked: {text}"));
        Err(Box::new((failure, Script::default())))
    })
}
