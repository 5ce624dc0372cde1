//! The reply to a request that the client has cancelled, or whose id only looks like a cancelled one.

use super::Feature;
use crate::tracker::{Call, History, Http, Observation, PerChannel, Reply};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::Exchange;
use crate::wire::names::REQUEST_CANCELLED;
use fnv::FnvHashSet;
use mcp_lockstep_spec::rules;
use serde_json::Value;

const ERROR_CROSSED: Excuse = Excuse {
    key: "error-crossed-cancellation",
    reason: "A cancelled request got an error that it may have got without the cancellation.",
};

/// What an SDK sends where it has no code for what happened.
const NO_CODE: i64 = 0;

frozen_keys! {
    enum Cause {
        Acknowledged = "acknowledged",
        LookAlike = "look-alike id",
    }
}

#[derive(Default)]
pub struct Cancellation {
    /// The tools and methods that have failed with [`NO_CODE`] when they were not cancelled.
    failures: PerChannel<FnvHashSet<String>>,
    /// The exchanges that ended or timed out with no reply, after a look-alike of their id was
    /// cancelled. The flag says that it was a time-out.
    lost: Vec<(Exchange, bool)>,
}

impl Feature for Cancellation {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        self.watch_look_alikes(seen, history, out);
        if let Observation::Answered(reply) = *seen
            && reply.call.is_clear_and_well_formed()
            && (reply.call.cancelled || reply.code == Some(NO_CODE))
        {
            check(reply, self.failures.of(reply.call.channel), out);
        }
    }
}

impl Cancellation {
    fn watch_look_alikes(
        &mut self,
        seen: &Observation<'_>,
        history: &History,
        out: &mut Verdicts<'_>,
    ) {
        let ended = match *seen {
            Observation::Deadline(exchange) => (exchange, true),
            Observation::Http(request, Http::Ended { is_orderly: true })
                if request.last_event_id.is_none() =>
            {
                (request.exchange, false)
            }
            Observation::Answered(reply)
                if reply.call.look_alike_cancelled && reply.result.is_some() =>
            {
                return out.held(&rules::CANCEL_OTHER_REQUEST);
            }
            Observation::Answered(reply) => (reply.call.exchange, false),
            _ => return,
        };
        let is_lost = |call: &Call| {
            let is_aborted = |reply: &Value| reply["error"]["code"] == REQUEST_CANCELLED;
            call.look_alike_cancelled && !call.cancelled && call.reply().is_none_or(is_aborted)
        };

        let lost_call = |exchange| history.calls_of(exchange).iter().find(|call| is_lost(call));
        self.lost.extend(Some(ended).filter(|(exchange, _)| lost_call(*exchange).is_some()));
        self.lost.retain(|(exchange, has_timed_out)| {
            let Some(call) = lost_call(*exchange) else { return false };
            if !history.calls.iter().any(|later| was_served_in_its_place(later, call)) {
                return true;
            }
            let summary = format!(
                "{} lost its result when another id that spells the same number was cancelled",
                call.name()
            );
            let breach = Breach::new(Cause::LookAlike, summary);
            let breach = if *has_timed_out { breach.timed_out() } else { breach };
            out.about(call.subject()).broke(&rules::CANCEL_OTHER_REQUEST, breach);
            false
        });
    }
}

/// Only a later call that is just the same shows that `call` was not merely slow.
fn was_served_in_its_place(later: &Call, call: &Call) -> bool {
    later.exchange > call.exchange
        && (later.channel, later.method()) == (call.channel, call.method())
        && later.params() == call.params()
        && later.reply().is_some_and(|reply| reply.get("result").is_some())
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
