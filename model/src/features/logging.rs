//! Log messages, and the level that the client has asked for.

use super::Feature;
use crate::tracker::{History, Incoming, Kind, Observation, PerChannel, UNATTRIBUTED};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::names::{self, META_LOG_LEVEL};
use crate::wire::quote;
use mcp_lockstep_spec::rules;

frozen_keys! {
    enum Cause {
        Undeclared = "undeclared",
        Unrequested = "unrequested",
        BelowLevel = "below",
    }
}

#[derive(Default)]
pub struct Logging {
    /// The level that `logging/setLevel` has set, where it is known to be in force.
    severity: PerChannel<Option<usize>>,
}

impl Feature for Logging {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Answered(reply) if reply.call.method() == "logging/setLevel" => {
                // What earlier requests log may still follow the old level.
                let is_in_force = reply.result.is_some()
                    && reply.channel.open.is_empty()
                    && reply.channel.kind != Kind::Sessionless;
                let level = names::log_severity(&reply.call.params()["level"]);
                *self.severity.of(reply.call.channel) = level.filter(|_| is_in_force);
            }
            // A second handshake may have reset the level.
            Observation::Answered(reply)
                if reply.call.input.is_initialize()
                    && reply.result.is_some()
                    && reply.channel.handshakes > 0 =>
            {
                *self.severity.of(reply.call.channel) = None;
            }
            Observation::Notified(log) if log.method == "notifications/message" => {
                check_log(history, log, *self.severity.of(log.arrival.channel), out)
            }
            Observation::TraceEnded => out.held_throughout(&rules::LOGGING_UNREQUESTED),
            _ => {}
        }
    }
}

fn check_log(
    history: &History,
    log: &Incoming<'_>,
    set_severity: Option<usize>,
    out: &mut Verdicts<'_>,
) {
    let Some(revision) = log.revision() else { return };
    let (arrival, params) = (log.arrival, log.params);
    let channel = &history.channels[arrival.channel];
    if let Some(declared) = channel.capabilities(Some(revision), &history.facts) {
        out.require(&rules::LOGGING_CAPABILITY, !declared["logging"].is_null(), || {
            Breach::new(
                Cause::Undeclared,
                format!("the server logs without declaring logging: {}", quote(&params["data"])),
            )
        });
    }
    let floor = if revision.is_modern() {
        let possible: Vec<_> = match arrival.post {
            Some(post) => history.calls_of(post).iter().collect(),
            // A message that comes late cannot be tied to a request, so the last answered counts too.
            None => history
                .open_calls(arrival.channel)
                .chain(channel.last_answered.map(|index| &history.calls[index]))
                .collect(),
        };
        let levels: Vec<_> = possible.iter().filter_map(|call| call.meta(META_LOG_LEVEL)).collect();
        if levels.is_empty() && !channel.unreadable.is_empty() {
            return out.excuse(UNATTRIBUTED);
        }
        out.require(&rules::LOGGING_UNREQUESTED, !levels.is_empty(), || {
            let data = quote(&params["data"]);
            let summary = format!("the server logged though no request set a log level: {data}");
            Breach::new(Cause::Unrequested, summary)
        });
        levels.into_iter().map(names::log_severity).min().flatten()
    } else {
        let is_changing =
            history.open_calls(arrival.channel).any(|call| call.method() == "logging/setLevel");
        set_severity.filter(|_| !is_changing && channel.unreadable.is_empty())
    };
    if let Some((floor, severity)) = floor.zip(names::log_severity(&params["level"])) {
        out.require(&rules::LOGGING_LEVEL_RESPECTED, severity >= floor, || {
            Breach::new(
                Cause::BelowLevel,
                format!(
                    "a log message at {} is below the level that the client set",
                    params["level"]
                ),
            )
        });
    }
}
