//! What surrounds every command that runs a server: the runtime, signals, and redaction of errors.

use super::Outcome;
use crate::failure::Failure;
use crate::secrets::Secrets;
use crate::settings::Settings;
use tokio_util::sync::CancellationToken;

/// Runs `work`, whose token is cancelled when the user or the system asks us to stop.
pub fn run(settings: &Settings, work: impl AsyncFnOnce(CancellationToken) -> Outcome) -> Outcome {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|cause| Failure::Untestable(format!("cannot start threads: {cause}")))?;
    let stop = CancellationToken::new();
    let on_signal = stop.clone();
    runtime.spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            on_signal.cancel();
        }
    });
    let outcome = runtime.block_on(work(stop));
    // Dropping the tasks ends their servers; a blocked read of stdin is not waited for.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    outcome.map_err(|failure| {
        let secrets = Secrets::of(settings);
        match failure {
            Failure::Usage(text) => Failure::Usage(secrets.redact(&text)),
            Failure::Untestable(text) => Failure::Untestable(secrets.redact(&text)),
        }
    })
}
