//! The headers that must get a request turned away, and the status for each.

use crate::tracker::lifecycle::{Input, Phase};
use crate::tracker::{Flaw, Form, History, Request, Verb};
use crate::verdicts::{Breach, Excuse, SharedCause, Verdicts, frozen_keys};
use crate::wire::names;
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

frozen_keys! {
    enum Cause {
        WrongStatus = "wrong status",
        StatusNot { due: u16 } = "not {due}",
    }
}

pub fn check(request: &Request, status: u16, history: &History, out: &mut Verdicts<'_>) {
    let is_served = request.is_success();
    let breach = |cause: Cause, what: &str, due: u16| {
        Breach::new(cause, format!("{what} got HTTP {status}")).allowing(format!("HTTP {due}"))
    };
    let require_status = |out: &mut Verdicts<'_>, rule, what: &str, due: u16| {
        out.require(rule, status == due, || breach(Cause::StatusNot { due }, what, due))
    };
    if request.flaws.contains(&Flaw::ForeignOrigin) && is_served {
        let breach = Breach::new(
            SharedCause::Served,
            format!("a request from a foreign Origin got HTTP {status}"),
        )
        .allowing("a refusal (HTTP 403 from 2025-11-25)");
        let rule =
            if history.facts.remote { &rules::HTTP_ORIGIN_REMOTE } else { &rules::HTTP_ORIGIN };
        return out.broke(rule, breach);
    }
    // With anything else wrong, the server may refuse the request for that.
    let calls = history.calls_of(request.exchange);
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
        _ => names::is_general_status(status) && !is_as_prescribed,
    };
    if request.flaws.len() > 1 || !has_sound_body || is_unsupported_verb || has_other_ground {
        if !is_as_prescribed {
            out.excuse(OTHER_GROUND);
        }
        return;
    }
    match flaw {
        Flaw::ForeignOrigin => {
            if history.facts.remote {
                out.held(&rules::HTTP_ORIGIN_REMOTE);
            }
            let is_right = status == 403 || request.subject.revision < Some(Revision::V2025_11_25);
            out.require(&rules::HTTP_ORIGIN, is_right, || {
                breach(Cause::WrongStatus, "a request from a foreign Origin", 403)
            });
        }
        Flaw::SessionEnded => {
            let row = calls.first().and_then(|call| Phase::Ended.row(call.input));
            out.coverage().transitions.extend(row);
            // Whether or not the session has ended by now, nothing can be wrong with a ping.
            let is_refused_ping =
                matches!((calls, status), ([call], 400..500) if call.input == Input::Ping);
            if request.verb == Verb::Delete {
                // Deleting it again changes nothing, and may succeed.
            } else if request.may_be_live && status != 404 && !is_refused_ping {
                out.leave_unverified(&rules::HTTP_SESSION_ENDED, DELETE_ACCEPTED);
            } else {
                require_status(
                    out,
                    &rules::HTTP_SESSION_ENDED,
                    "a request in a deleted session",
                    404,
                );
            }
        }
        Flaw::SessionUnknown if request.verb != Verb::Delete => {
            require_status(
                out,
                &rules::HTTP_SESSION_UNKNOWN,
                "a session id that was never issued",
                404,
            );
        }
        Flaw::SessionMissing if !is_served && request.verb == Verb::Post => {
            require_status(
                out,
                &rules::HTTP_SESSION_MISSING,
                "a request without the session id",
                400,
            );
        }
        Flaw::VersionHeader => {
            require_status(
                out,
                &rules::HTTP_VERSION_HEADER,
                "an invalid MCP-Protocol-Version",
                400,
            );
        }
        _ => {}
    }
}
