//! Failures of our own, which cost one case or one finding and not the run.

use futures_util::FutureExt;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use std::panic::AssertUnwindSafe;

/// Why a case or an investigation could not be carried out, and the script concerned.
pub type HarnessError = Box<(Failure, Script)>;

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
