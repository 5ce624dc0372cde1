//! The versions that a server agrees to, offers or names in answer to `initialize`.

use crate::tracker::lifecycle::{Input, Phase};
use crate::tracker::{Form, Reply};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::{names, quote};
use mcp_lockstep_spec::{Revision, rules};

frozen_keys! {
    enum Cause {
        UnknownEchoed = "echoed",
        UnknownOffered = "offered",
        NotEchoed = "not echoed",
        OlderOffered = "older",
        AdvertisedUnserved = "no way in",
        VersionUnnamed = "unnamed",
    }
}

pub fn check(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    if reply.facts.is_modern_only() {
        check_advertised(reply, out);
        return check_refusal(reply, out);
    }
    check_version(reply, out);
    if !reply.channel.had_illegal_input {
        check_advertised(reply, out);
    }
}

fn check_version(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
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
        let (cause, verb) = if asked == answered {
            (Cause::UnknownEchoed, "echoed")
        } else {
            (Cause::UnknownOffered, "offered")
        };
        let summary = format!("initialize {verb} the unknown version {}", shown(answered));
        Some(
            Breach::new(cause, summary).allowing("a version that the server supports, or an error"),
        )
    } else if is_supported && is_first && asked != answered {
        let summary = format!(
            "initialize answered {asked}, which the server supports, with {}",
            shown(answered)
        );
        Some(Breach::new(Cause::NotEchoed, summary).allowing(format!("{asked} again")))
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
            Breach::new(Cause::OlderOffered, summary)
        });
    }
}

fn shown(version: &str) -> String {
    if version.trim().is_empty() { format!("{version:?}") } else { quote(version) }
}

/// A handshake revision that the server advertises must work one way or the other.
fn check_advertised(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let (call, facts) = (reply.call, reply.facts);
    let asked = call.asked_revision();
    let is_clean = call.form == Form::Legal && call.phases.is(Phase::Fresh);
    let Some(asked) = asked.filter(|asked| is_clean && facts.advertised.contains(asked.as_str()))
    else {
        return;
    };
    let fails = !facts.serves(asked) && facts.refused_inline.contains(&asked);
    out.in_revision(Revision::MODERN).require(&rules::DISCOVER_VERSIONS_WORK, !fails, || {
        let summary = format!(
            "the server advertises {asked}, but serves it neither through initialize nor per request"
        );
        Breach::new(Cause::AdvertisedUnserved, summary)
    });
}

/// A server of 2026-07-28 alone has to tell a handshake client what it does support.
fn check_refusal(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let Some(error) = reply.error.filter(|_| reply.call.form == Form::Legal) else {
        return;
    };
    // The duty is about what the error holds. A version's name is the same in every language.
    out.in_revision(Revision::MODERN).require(
        &rules::VERSION_NAMED_ON_INITIALIZE,
        error.to_string().contains(Revision::MODERN.as_str()),
        || {
            Breach::new(
                Cause::VersionUnnamed,
                format!("{}, which names no supported version", reply.summary()),
            )
        },
    );
}
