//! Decides whether a server was free to end when it did.

use super::observation::{Observation, Observer, Standing};
use super::state::{History, Kind, MAIN};
use crate::verdicts::{Excuse, Subject};
use crate::wire::{CLEAN_EXIT, Exchange, crash_report};

/// Stands for the exit status of a server that we did not start.
pub const VANISHED: &str = "no longer listening";
const RUST_PANIC: &str = "exit code 101";

const CLOSED_AFTER_REFUSAL: Excuse = Excuse {
    key: "closed-after-refusal",
    reason: "The server refused a message that was out of order in the lifecycle, and then ended \
             without a crash, as it may.",
};
const SHUT_DOWN_IDLE: Excuse = Excuse {
    key: "shut-down-idle",
    reason: "The server ended with exit code 0 while it owed no answer, as it may.",
};

pub fn exited(history: &History, to: &mut dyn Observer, status: &str, stderr: &str) {
    let observation = if history.is_input_closed {
        Observation::ShutDown { status, stderr }
    } else {
        let excuse = orderly(history, status).filter(|_| !is_crash(status, stderr));
        Observation::Exited { status, stderr, standing: excuse.into() }
    };
    to.observe(history, Subject::default(), observation);
}

/// An HTTP server that had responded before no longer accepts connections.
pub fn vanished(history: &History, to: &mut dyn Observer, exchange: Exchange) {
    if history.http.mcp_request(exchange).is_some() {
        let exit =
            Observation::Exited { status: VANISHED, stderr: "", standing: Standing::Decisive };
        to.observe(history, Subject::default(), exit);
    }
}

fn is_crash(status: &str, stderr: &str) -> bool {
    crash_report::exception(stderr).is_some()
        || (status != CLEAN_EXIT && crash_report::report(stderr).is_some())
        || status.starts_with("signal")
        || status == RUST_PANIC
}

/// A server may close its pipe after a refusal, and shut down when it owes nothing.
fn orderly(history: &History, status: &str) -> Option<Excuse> {
    let main = Some(&history.channels[MAIN]).filter(|main| main.kind == Kind::Pipe)?;
    if main.refused_last {
        return Some(CLOSED_AFTER_REFUSAL);
    }
    let is_idle = history.calls.iter().all(|call| !call.is_awaited());
    (is_idle && status == CLEAN_EXIT).then_some(SHUT_DOWN_IDLE)
}
