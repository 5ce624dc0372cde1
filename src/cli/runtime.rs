//! The set-up for every command that runs a server: the async runtime, signal handling, and the
//! redaction of errors.

use super::console;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::settings::Settings;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Runs `work`, whose token is cancelled when the user or the system asks us to stop.
pub fn run<T>(
    settings: &Settings,
    work: impl AsyncFnOnce(CancellationToken) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let secrets = Secrets::of(settings);
    console::report_panics(secrets.clone());
    let cannot_start = |cause| Failure::Untestable(format!("cannot start: {cause}"));
    let _orphans = mcp_lockstep_engine::platform::OrphanReaper::open();
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_start)?;
    let outcome = runtime.block_on(async {
        let stop = CancellationToken::new();
        let (signal, on_signal) =
            (mcp_lockstep_engine::platform::termination().map_err(cannot_start)?, stop.clone());
        tokio::spawn(async move {
            signal.await;
            on_signal.cancel();
        });
        work(stop).await
    });
    // Dropping the tasks ends their servers. The time-out keeps a blocked read of stdin from
    // holding up the exit.
    runtime.shutdown_timeout(Duration::from_millis(500));
    outcome.map_err(|failure| failure.map(|text| secrets.redact(text)))
}
