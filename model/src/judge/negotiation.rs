//! The versions that a server agrees to, offers or names in answer to `initialize`.

use super::reply::Reply;
use crate::call::Form;
use crate::lifecycle::{Input, Phase};
use crate::names;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::{Revision, rules};

pub fn judge_version(reply: &Reply<'_>, out: &mut Verdicts) {
    let asked = reply.call.params()["protocolVersion"].as_str();
    let answered = reply.result.and_then(|result| result["protocolVersion"].as_str());
    let rule = &rules::LIFECYCLE_VERSION_NEGOTIATION;
    let Some(asked) = asked else { return };
    let Some(answered) = answered else {
        // The lifecycle page shows an error as an answer to an unknown version.
        if reply.call.input == Input::InitializeUnknown && reply.call.phases.is(Phase::Fresh) {
            out.held(rule);
        }
        return;
    };
    let is_supported = names::legacy_revision(asked).is_some_and(|asked| reply.facts.serves(asked));
    let is_first = reply.call.phases.may_be_unopened();
    let breach = if reply.facts.rules_out(answered) {
        let verb = if asked == answered { "echoed" } else { "offered" };
        let summary = format!("initialize {verb} the unknown version {}", shown(answered));
        Some(Breach::new(verb, summary).allowing("a version that the server supports, or an error"))
    } else if is_supported && is_first && asked != answered {
        let summary = format!(
            "initialize answered {asked}, which the server supports, with {}",
            shown(answered)
        );
        Some(Breach::new("not echoed", summary).allowing(format!("{asked} again")))
    } else {
        None
    };
    out.check(rule, breach);
    let offered =
        names::legacy_revision(answered).filter(|_| is_first && !is_supported && asked != answered);
    if let Some((offered, newest)) = offered.zip(reply.facts.newest_legacy()) {
        out.require(&rules::LIFECYCLE_LATEST_VERSION, offered >= newest, || {
            let summary = format!(
                "initialize offered {offered} for {}, though the server supports {newest}",
                shown(asked)
            );
            Breach::new("older", summary)
        });
    }
}

fn shown(version: &str) -> String {
    if version.trim().is_empty() { format!("{version:?}") } else { quote(version) }
}

/// A handshake revision that the server advertises must work one way or the other.
pub fn judge_advertised(reply: &Reply<'_>, out: &mut Verdicts) {
    let (call, facts) = (reply.call, reply.facts);
    let asked = call.asked_revision();
    let is_clean = call.form == Form::Legal && call.phases.is(Phase::Fresh);
    let Some(asked) = asked.filter(|asked| is_clean && facts.advertised.contains(asked.as_str()))
    else {
        return;
    };
    let fails = !facts.serves(asked) && facts.refused_inline.contains(&asked);
    let own_revision = out.subject.revision.replace(Revision::MODERN);
    out.require(&rules::DISCOVER_VERSIONS_WORK, !fails, || {
        let summary = format!("the server advertises {asked}, but serves it neither through initialize nor per request");
        Breach::new("no way in", summary)
    });
    out.subject.revision = own_revision;
}

/// A server of 2026-07-28 alone has to tell a handshake client what it does support.
pub fn judge_refusal(reply: &Reply<'_>, out: &mut Verdicts) {
    let Some(error) = reply.error.filter(|_| reply.call.form == Form::Legal) else {
        return;
    };
    out.subject.revision = Some(Revision::MODERN);
    // The duty is about what the error holds. A version's name is the same in every language.
    out.require(
        &rules::VERSION_NAMED_ON_INITIALIZE,
        error.to_string().contains(Revision::MODERN.as_str()),
        || Breach::new("unnamed", format!("{}, which names no supported version", reply.summary())),
    );
}
