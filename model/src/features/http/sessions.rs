//! Session ids, the isolation of sessions, and servers of 2026-07-28 alone, which have no sessions.

use crate::tracker::lifecycle::Phase;
use crate::tracker::{History, Http, Request, Verb};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::names::SESSION_HEADER;
use crate::wire::{Exchange, Headers, quote};
use mcp_lockstep_spec::{Revision, rules};

frozen_keys! {
    enum Cause {
        IdCharacters = "characters",
        IdRepeated = "repeated",
        Not405 = "not 405",
        SessionId = "session id",
        EndedByAnother = "ended",
    }
}

pub fn observe(request: &Request, seen: Http<'_>, history: &History, out: &mut Verdicts<'_>) {
    match seen {
        Http::Head { status, headers } if history.facts.is_modern_only() => {
            check_legacy_traffic(request, status, headers, out)
        }
        Http::SessionIssued { id, is_unique } => {
            out.require(
                &rules::HTTP_SESSION_ID,
                id.bytes().all(|it| it.is_ascii_graphic()),
                || {
                    let id = quote(format_args!("{id:?}"));
                    let summary =
                        format!("the session id {id} has characters outside visible ASCII");
                    Breach::new(Cause::IdCharacters, summary)
                },
            );
            if let Some(is_unique) = is_unique {
                out.require(&rules::HTTP_SESSION_UNIQUE, is_unique, || {
                    Breach::new(Cause::IdRepeated, "two sessions were given the same id")
                });
            }
        }
        Http::SessionUsed { status } => check_isolation(request, status, history, out),
        _ => {}
    }
}

fn check_legacy_traffic(request: &Request, status: u16, headers: &Headers, out: &mut Verdicts<'_>) {
    let rule = &rules::HTTP_LEGACY_TRAFFIC;
    if request.verb != Verb::Post && request.has_telling_status() {
        out.require(rule, status == 405, || {
            let summary =
                format!("a server of 2026-07-28 alone answered GET or DELETE with HTTP {status}");
            Breach::new(Cause::Not405, summary).allowing("HTTP 405")
        });
    }
    if request.is_success() {
        out.in_revision(Revision::MODERN).require(
            rule,
            headers.get(SESSION_HEADER).is_none(),
            || Breach::new(Cause::SessionId, "a server of 2026-07-28 alone sent a session id"),
        );
    }
}

/// A server may end a session whenever it likes, but not because another one came or went.
fn check_isolation(request: &Request, status: u16, history: &History, out: &mut Verdicts<'_>) {
    let channel = &history.channels[request.channel];
    let last_served = channel.last_answered.map(|call| history.calls[call].exchange);
    let is_between = |change: &Exchange| Some(*change) > last_served && *change < request.exchange;
    let change = history.http.last_session_change.filter(is_between);
    let is_after_other = change
        .and_then(|change| history.http.requests.get(&change))
        .is_some_and(|other| other.channel != request.channel);
    let is_healthy = !channel.had_illegal_input && !channel.is_state_unknown;
    if is_after_other && is_healthy && channel.phases().is(Phase::Ready) {
        out.require(&rules::HTTP_SESSION_ISOLATION, status != 404, || {
            let summary =
                "a session got HTTP 404 right after another one was opened, deleted or broken off";
            Breach::new(Cause::EndedByAnother, summary)
                .allowing("the request served in its own session")
        });
    }
}
