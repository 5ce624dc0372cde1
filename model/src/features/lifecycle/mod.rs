//! The lifecycle: which requests have to be served or refused, and which version is agreed.

mod negotiation;

use super::Feature;
use crate::tracker::{Awaited, History, Obligation, Observation, Oddity, Reply};
use crate::verdicts::{Breach, SharedCause, Verdicts, frozen_keys};
use crate::wire::quote;
use mcp_lockstep_spec::{Rule, rules};
use serde_json::Value;

frozen_keys! {
    enum Cause {
        Ignored = "ignored",
        NotEmpty = "not empty",
    }
}

pub struct Lifecycle;

impl Feature for Lifecycle {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Answered(reply) => {
                if reply.call.input.is_initialize()
                    && reply.is_decisive()
                    && !reply.is_batch_refused()
                {
                    negotiation::check(reply, out);
                }
                check_obligation(reply, out);
            }
            Observation::SessionLost(reply) => {
                let consequence = match reply.result {
                    Some(_) => "a third was accepted".to_owned(),
                    None => reply.summary(),
                };
                let summary = format!("after a second initialize was refused, {consequence}");
                let breach = Breach::new(SharedCause::Refused, summary)
                    .allowing("the session to go on as it was");
                out.broke(&rules::LIFECYCLE_STATE_KEPT, breach);
            }
            Observation::TimedOut(index, Awaited::LifecycleReply(rule)) => {
                let summary = format!("{} got no reply", history.calls[index].name());
                out.broke(rule, Breach::new(Cause::Ignored, summary).timed_out());
            }
            _ => {}
        }
    }
}

fn check_obligation(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    match (reply.obligation, reply.result) {
        (Obligation::None, _) => {}
        (Obligation::Waived(excuse), _) => out.excuse(excuse),
        (Obligation::Unverified(rule, excuse), _) => out.leave_unverified(rule, excuse),
        (Obligation::Serve(rule), Some(result)) => check_served(reply, result, rule, out),
        (Obligation::Serve(rule), None) => {
            let mut summary = reply.summary();
            if reply.channel.had_illegal_input && !reply.call.input.is_modern() {
                summary = format!("after a step that should have changed nothing, {summary}");
            }
            out.broke(rule, Breach::new(SharedCause::Refused, summary).allowing("a result"));
        }
        (Obligation::Refuse(rule), result) => out.require(rule, result.is_none(), || {
            served_out_of_order(reply).allowing("an error, with any code")
        }),
    }
}

fn check_served(reply: &Reply<'_>, result: &Value, rule: &'static Rule, out: &mut Verdicts<'_>) {
    if reply.call.input.is_modern() {
        if reply.call.method() == "tools/list" {
            out.held(&rules::DISCOVER_VERSIONS_WORK);
        }
    } else if reply.channel.had_illegal_input && rule.id != rules::LIFECYCLE_EARLY_PING.id {
        out.held(&rules::LIFECYCLE_STATE_KEPT);
    }
    // A server of both eras may give every result the type that 2026-07-28 asks for.
    let is_payload = |key: &&String| !matches!(key.as_str(), "_meta" | "resultType");
    let pong = result.as_object().filter(|_| rule.id == rules::PING_ANSWERED.id);
    let breach = pong.and_then(|pong| pong.keys().find(is_payload)).map(|member| {
        let summary = format!("the result of ping is not empty: it has {}", quote(member));
        Breach::new(Cause::NotEmpty, summary).allowing("the result {}")
    });
    out.check(rule, breach);
}

fn served_out_of_order(reply: &Reply<'_>) -> Breach {
    let method = quote(reply.call.method());
    if reply.call.input.is_initialize() {
        Breach::new(SharedCause::Served, "a second initialize was accepted")
    } else if reply.channel.initialized_sent {
        let summary = format!("{method} was served after notifications/initialized alone");
        Breach::new(SharedCause::Served, summary)
            .with_traits([Oddity::EarlyInitialized.to_string()])
    } else {
        Breach::new(SharedCause::Served, format!("{method} was served before the handshake"))
    }
}
