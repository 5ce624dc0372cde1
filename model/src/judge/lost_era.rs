//! A process of both eras that falls back to the handshake era because of a notification.
//!
//! A notification need not name its revision, so a server may take it for the first message of an
//! older client. Every later answer then lacks what 2026-07-28 adds. That is one finding here, and
//! not one for each missing member and method.

use crate::call::{Call, Form};
use crate::channel::{Channel, Era, Kind};
use crate::ledger::Ledger;
use crate::names::{self, META_SERVER_INFO, METHOD_NOT_FOUND};
use crate::verdicts::{Breach, Verdicts};
use crate::{Excuse, Facts};
use mcp_lockstep_spec::{Rule, rules};
use serde_json::Value;

const MAY_BE_LOST: Excuse = Excuse {
    key: "era-may-be-lost",
    reason: "A 2026-07-28 request was answered by a process that a notification may have sent back \
             to the handshake era. If it did, that is reported once, for the first answer that shows it.",
};
const DISCOVER: &str = "server/discover";

/// What one process has shown of its era.
#[derive(Default)]
pub struct Evidence {
    /// The latest call whose result had a `resultType`.
    last_typed: Option<usize>,
    /// It has served more than `server/discover`, after which a client may still choose either era.
    is_committed: bool,
    is_lost: bool,
}

/// Judges the answer to a call, and keeps the other judges from it if it is of the older era.
pub fn judge(ledger: &mut Ledger, out: &mut Verdicts, index: usize) {
    let call = &ledger.calls[index];
    let channel = &mut ledger.channels[call.channel];
    let Some(answer) = call.reply().filter(|_| applies(call, channel, &ledger.facts)) else {
        return;
    };
    let evidence = &mut channel.memory.era;
    let since_typed = ledger.calls.get(evidence.last_typed.map_or(0, |typed| typed + 1)..index);
    let is_notification = |call: &&Call| call.id.is_none() && call.form <= Form::BadParams;
    let notification = since_typed.unwrap_or_default().iter().find(is_notification);
    if answer["result"].get("resultType").is_some() {
        evidence.last_typed = evidence.last_typed.max(Some(index));
        evidence.is_committed |= call.method() != DISCOVER;
        return;
    }
    if !evidence.is_lost {
        let Some(notification) = notification else { return };
        match symptom(call, answer, evidence, &ledger.facts) {
            Some((rule, symptom)) => {
                let summary = format!("after {}, {} {symptom}", notification.method(), call.name());
                out.subject.step = notification.step.or(call.step);
                out.broke(rule, Breach::new("older era", summary));
                (evidence.is_lost, channel.era) = (true, Era::Mixed);
            }
            None if evidence.is_committed || answer.get("error").is_none() => return,
            None => out.excuse(MAY_BE_LOST),
        }
    }
    let call = &mut ledger.calls[index];
    (call.ambiguous, call.revision) = (true, None);
}

fn applies(call: &Call, channel: &Channel, facts: &Facts) -> bool {
    channel.kind == Kind::Pipe
        && call.is_modern()
        && call.is_clear()
        && !facts.is_modern_only()
        && !facts.omits_result_type
}

/// The rule that the answer breaks and how it shows the older era, where the server is known to
/// answer otherwise.
fn symptom(
    call: &Call,
    answer: &Value,
    evidence: &Evidence,
    facts: &Facts,
) -> Option<(&'static Rule, &'static str)> {
    let Some(result) = answer.get("result") else {
        let has_discovery = facts.offer(call.revision)?.capabilities.is_object();
        let is_unknown = answer["error"]["code"] == METHOD_NOT_FOUND;
        return (call.method() == DISCOVER && has_discovery && is_unknown).then_some((
            &rules::DISCOVER_IMPLEMENTED,
            "became an unknown method, as in the handshake revisions",
        ));
    };
    let was_seen_typed = call.method() == DISCOVER || names::list_member(call.method()).is_some();
    let is_bare = result.get("ttlMs").is_none() && result["_meta"].get(META_SERVER_INFO).is_none();
    (is_bare && (was_seen_typed || !evidence.is_committed)).then_some((
        &rules::RESULT_TYPE,
        "was answered as in the handshake revisions, with no resultType",
    ))
}
