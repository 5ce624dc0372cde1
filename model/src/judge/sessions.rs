//! HTTP sessions, and the headers that must get a request turned away.

use super::handshake;
use super::http::is_excused;
use crate::call::Form;
use crate::client::http::{Flaw, Request, Verb};
use crate::ledger::Ledger;
use crate::lifecycle::{Input, Phase, Phases};
use crate::names::SESSION_HEADER;
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Exchange, Excuse, Headers};
use mcp_lockstep_spec::{Revision, rules};

const OTHER_GROUND: Excuse = Excuse {
    key: "other-ground-for-status",
    reason: "A request with a wrong header got another status than the one prescribed, but \
             something else about the request or the server can explain that status.",
};
const DELETE_ACCEPTED: Excuse = Excuse {
    key: "delete-accepted",
    reason: "The server answered DELETE with 202 and then served the session. That status lets it \
             end the session later.",
};
const SESSION_ENDED: Excuse = Excuse {
    key: "session-ended-by-server",
    reason: "The server ended a session, as it may at any time. The tour sends the steps that \
             were left in a new one.",
};

pub fn judge_flaws(request: &Request, status: u16, ledger: &Ledger, out: &mut Verdicts) {
    let is_served = request.is_success();
    let breach = |cause, what: &str, due: u16| {
        Breach::new(cause, format!("{what} got HTTP {status}")).allowing(format!("HTTP {due}"))
    };
    if request.flaws.contains(&Flaw::ForeignOrigin) && is_served {
        let breach = breach("served", "a request from a foreign Origin", 403)
            .allowing("a refusal (HTTP 403 from 2025-11-25)");
        let rule =
            if ledger.facts.remote { &rules::HTTP_ORIGIN_REMOTE } else { &rules::HTTP_ORIGIN };
        return out.broke(rule, breach);
    }
    // With anything else wrong, the server may refuse the request for that.
    let calls = &ledger.calls
        [request.subject.exchange.map(|exchange| ledger.calls_of(exchange)).unwrap_or_default()];
    let has_sound_body = calls.iter().all(|call| {
        call.form == Form::Legal
            && !call.extreme
            && call.mismatch.is_none()
            && call.input != Input::ModernMalformed
    });
    let is_unsupported_verb = request.verb != Verb::Post && status == 405;
    let is_prescribed = |flaw: &&Flaw| !matches!(flaw, Flaw::Credential | Flaw::Headers);
    let Some(&flaw) = request.flaws.iter().find(is_prescribed) else {
        return;
    };
    let is_as_prescribed = match flaw {
        Flaw::ForeignOrigin => status == 403,
        Flaw::SessionEnded | Flaw::SessionUnknown => status == 404,
        _ => status == 400,
    };
    let has_other_ground = match (flaw, status) {
        // A stream that is already open is reason enough to refuse a second one.
        (Flaw::ForeignOrigin, 409) => true,
        // The server may have ended the session, and then owes this status too.
        (Flaw::ForeignOrigin, 404) => request.has_session_id,
        (Flaw::VersionHeader, 404) => true,
        _ => is_excused(status) && !is_as_prescribed,
    };
    if request.flaws.len() > 1 || !has_sound_body || is_unsupported_verb || has_other_ground {
        if !is_as_prescribed {
            out.excuse(OTHER_GROUND);
        }
        return;
    }
    match flaw {
        Flaw::ForeignOrigin => {
            if ledger.facts.remote {
                out.held(&rules::HTTP_ORIGIN_REMOTE);
            }
            let is_right = status == 403 || request.subject.revision < Some(Revision::V2025_11_25);
            out.require(&rules::HTTP_ORIGIN, is_right, || {
                breach("wrong status", "a request from a foreign Origin", 403)
            });
        }
        Flaw::SessionEnded => {
            let row = calls.first().and_then(|call| Phase::Ended.row(call.input));
            out.judgement.transitions.extend(row);
            // Whether or not the session has ended by now, nothing can be wrong with a ping.
            let is_refused_ping =
                matches!((calls, status), ([call], 400..500) if call.input == Input::Ping);
            if request.verb == Verb::Delete {
                // Deleting it again changes nothing, and may succeed.
            } else if request.may_be_live && status != 404 && !is_refused_ping {
                out.leave_unverified(&rules::HTTP_SESSION_ENDED, DELETE_ACCEPTED);
            } else {
                out.require(&rules::HTTP_SESSION_ENDED, status == 404, || {
                    breach("not 404", "a request in a deleted session", 404)
                });
            }
        }
        Flaw::SessionUnknown if request.verb != Verb::Delete => {
            out.require(&rules::HTTP_SESSION_UNKNOWN, status == 404, || {
                breach("not 404", "a session id that was never issued", 404)
            });
        }
        Flaw::SessionMissing if !is_served && request.verb == Verb::Post => {
            out.require(&rules::HTTP_SESSION_MISSING, status == 400, || {
                breach("not 400", "a request without the session id", 400)
            });
        }
        Flaw::VersionHeader => {
            out.require(&rules::HTTP_VERSION_HEADER, status == 400, || {
                breach("not 400", "an invalid MCP-Protocol-Version", 400)
            });
        }
        _ => {}
    }
}

/// Takes note of a session that this response opens.
pub fn judge_issued(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    headers: &Headers,
) {
    let id = headers.get(SESSION_HEADER);
    if ledger.facts.is_modern_only() {
        out.subject.revision = Some(Revision::MODERN);
        return out.require(&rules::HTTP_LEGACY_TRAFFIC, id.is_none(), || {
            Breach::new("session id", "a server of 2026-07-28 alone sent a session id")
        });
    }
    let opening =
        ledger.calls_of(exchange).find(|index| ledger.calls[*index].input.is_initialize());
    let (Some(id), Some(index)) = (id, opening) else {
        return;
    };
    let mut channel = ledger.calls[index].channel;
    let holder = ledger.web.sessions.get(id).copied();
    if holder == Some(channel) {
        return;
    }
    if ledger.web.sessions.values().any(|session| *session == channel) {
        channel = handshake::split_session(ledger, index);
        ledger.web.requests.entry(exchange).and_modify(|request| request.channel = channel);
    }
    out.require(&rules::HTTP_SESSION_ID, id.bytes().all(|byte| byte.is_ascii_graphic()), || {
        Breach::new(
            "characters",
            format!(
                "the session id {} has characters outside visible ASCII",
                quote(format_args!("{id:?}"))
            ),
        )
    });
    if !ledger.web.sessions.is_empty() {
        out.require(&rules::HTTP_SESSION_UNIQUE, holder.is_none(), || {
            Breach::new("repeated", "two sessions were given the same id")
        });
    }
    ledger.channels[channel].muddled |= holder.is_some();
    ledger.web.sessions.insert(id.to_owned(), channel);
    ledger.web.last_session_change = Some(exchange);
}

pub fn deleted(ledger: &mut Ledger, out: &mut Verdicts, channel: usize, status: u16) {
    let channel = &mut ledger.channels[channel];
    if channel.deletes_in_flight == 0 {
        return;
    }
    channel.deletes_in_flight -= 1;
    if channel.settled.is(Phase::Ready) {
        out.judgement.transitions.extend(Phase::Ready.row(Input::Delete));
    }
    if (200..300).contains(&status) && channel.handshakes > 0 {
        channel.is_ending =
            status == 202 && (channel.is_ending || !channel.settled.is(Phase::Ended));
        channel.settled = Phases::only(Phase::Ended);
    }
}

/// A server may end a session whenever it likes, but not because another one came or went.
pub fn judge_live(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    index: usize,
    exchange: Exchange,
    status: u16,
) {
    let channel = &ledger.channels[index];
    let last_served = channel.last_answered.map(|call| ledger.calls[call].exchange);
    let change = ledger
        .web
        .last_session_change
        .filter(|change| Some(*change) > last_served && *change < exchange);
    let is_after_other = change
        .and_then(|change| ledger.web.requests.get(&change))
        .is_some_and(|other| other.channel != index);
    if is_after_other && !channel.tainted && !channel.muddled && channel.phases().is(Phase::Ready) {
        out.require(&rules::HTTP_SESSION_ISOLATION, status != 404, || {
            Breach::new(
                "ended",
                "a session got HTTP 404 right after another one was opened or deleted",
            )
            .allowing("the request served in its own session")
        });
    }
    if status == 404 {
        out.excuse(SESSION_ENDED);
        ledger.channels[index].muddled = true;
        ledger.abandon_open(index);
    }
}
