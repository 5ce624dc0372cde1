//! What 2026-07-28 asks of every request and result.

mod refusals;
mod results;

use super::Feature;
use crate::tracker::{History, Observation};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use mcp_lockstep_spec::rules;

frozen_keys! {
    enum Cause {
        OlderEra = "older era",
    }
}

pub struct Modern;

impl Feature for Modern {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Answered(reply)
                if reply.call.is_modern() && !reply.call.input.is_initialize() =>
            {
                refusals::check(reply, out);
                if let Some(result) = reply.modern_result() {
                    results::check(reply, result, out);
                }
            }
            Observation::EraLost { notification, call } => {
                let (rule, symptom) = match call.reply().and_then(|reply| reply.get("result")) {
                    Some(_) => (
                        &rules::RESULT_TYPE,
                        "was answered as in the handshake revisions, with no resultType",
                    ),
                    None => (
                        &rules::DISCOVER_IMPLEMENTED,
                        "became an unknown method, as in the handshake revisions",
                    ),
                };
                let summary = format!("after {}, {} {symptom}", notification.method(), call.name());
                out.blaming(notification.step).broke(rule, Breach::new(Cause::OlderEra, summary));
            }
            _ => {}
        }
    }
}
