use super::Outcome;
use crate::failure::Failure;
use crate::specimen::{self, Args};

/// On one thread, since a run starts the specimen thousands of times.
pub fn run(args: Args) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(|cause| Failure::Untestable(format!("cannot start: {cause}")))?;
    let outcome = runtime.block_on(specimen::main(args));
    // A read of stdin may still be blocked.
    runtime.shutdown_background();
    outcome
}
