//! The reply to a request that the client has cancelled.

use super::Feature;
use crate::tracker::{History, Observation, PerChannel, Reply};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use fnv::FnvHashSet;
use mcp_lockstep_spec::rules;

const ERROR_CROSSED: Excuse = Excuse {
    key: "error-crossed-cancellation",
    reason: "A cancelled request got an error that it may have got without the cancellation.",
};

/// The code that the Language Server Protocol defines for this, and that some SDKs have adopted.
const REQUEST_CANCELLED: i64 = -32800;
/// What an SDK sends where it has no code for what happened.
const NO_CODE: i64 = 0;

frozen_keys! {
    enum Cause {
        Acknowledged = "acknowledged",
    }
}

#[derive(Default)]
pub struct Cancellation {
    /// The tools and methods that have failed with [`NO_CODE`] when they were not cancelled.
    failures: PerChannel<FnvHashSet<String>>,
}

impl Feature for Cancellation {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        if let Observation::Answered(reply) = *seen
            && reply.call.is_clear_and_well_formed()
            && (reply.call.cancelled || reply.code == Some(NO_CODE))
        {
            check(reply, self.failures.of(reply.call.channel), out);
        }
    }
}

fn check(reply: &Reply<'_>, failures: &mut FnvHashSet<String>, out: &mut Verdicts<'_>) {
    let call = reply.call;
    let name = call.target().unwrap_or(call.method());
    if !call.cancelled {
        failures.insert(name.to_owned());
    }
    if !call.cancelled || call.is_subscription() {
        return;
    }
    // A tool reports its own failures in a result, and the other two have no way to fail.
    let has_no_errors = matches!(call.method(), "tools/call" | "ping" | "server/discover")
        && !call.illegal
        && !failures.contains(name);
    match reply.code {
        None => out.held(&rules::CANCEL_NO_REPLY),
        Some(code) if code == REQUEST_CANCELLED || (code == NO_CODE && has_no_errors) => {
            let summary = format!("after it was cancelled, {}", reply.summary());
            let breach = Breach::new(Cause::Acknowledged, summary);
            out.broke(&rules::CANCEL_NO_REPLY, breach.allowing("no reply, or the normal result"));
        }
        Some(_) => out.excuse(ERROR_CROSSED),
    }
}
