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
    let summary = |what: &str| format!("{what} got HTTP {status}");
    if request.flaws.contains(&Flaw::ForeignOrigin) && is_served {
        let rule =
            if history.facts.remote { &rules::HTTP_ORIGIN_REMOTE } else { &rules::HTTP_ORIGIN };
        let breach = Breach::new(SharedCause::Served, summary("a request from a foreign Origin"));
        return out.broke(rule, breach.allowing("a refusal (HTTP 403 from 2025-11-25)"));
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
    let prescribed = |flaw: &Flaw| Some((*flaw, flaw.prescribed_refusal()?));
    let Some((flaw, (rule, due))) = request.flaws.iter().find_map(prescribed) else {
        return;
    };
    let has_other_ground = match (flaw, status) {
        // A stream that is already open is reason enough to refuse a second one.
        (Flaw::ForeignOrigin, 409) => true,
        // The server may have ended the session, and then owes this status too.
        (Flaw::ForeignOrigin, 404) => request.has_session_id,
        (Flaw::VersionHeader, 404) => true,
        _ => names::is_general_status(status) && status != due,
    };
    if request.flaws.len() > 1 || !has_sound_body || is_unsupported_verb || has_other_ground {
        if status != due {
            out.excuse(OTHER_GROUND);
        }
        return;
    }
    let what = match flaw {
        Flaw::ForeignOrigin => {
            if history.facts.remote {
                out.held(&rules::HTTP_ORIGIN_REMOTE);
            }
            let is_right = status == due || request.subject.revision < Some(Revision::V2025_11_25);
            return out.require(rule, is_right, || {
                let summary = summary("a request from a foreign Origin");
                Breach::new(Cause::WrongStatus, summary).allowing(format!("HTTP {due}"))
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
                return;
            } else if request.may_be_live && status != due && !is_refused_ping {
                return out.leave_unverified(rule, DELETE_ACCEPTED);
            }
            "a request in a deleted session"
        }
        Flaw::SessionUnknown if request.verb != Verb::Delete => {
            "a session id that was never issued"
        }
        Flaw::SessionMissing if !is_served && request.verb == Verb::Post => {
            "a request without the session id"
        }
        Flaw::VersionHeader => "an invalid MCP-Protocol-Version",
        _ => return,
    };
    out.require(rule, status == due, || {
        Breach::new(Cause::StatusNot { due }, summary(what)).allowing(format!("HTTP {due}"))
    });
}
