//! The status, the media type and the body with which a server answers a POST.

use crate::tracker::{Call, Form, History, Http, Request, Verb};
use crate::verdicts::{Breach, SharedCause, Verdicts, frozen_keys};
use crate::wire::names::JSON;
use crate::wire::{Headers, quote};
use mcp_lockstep_spec::{Revision, Transport, rules};

frozen_keys! {
    enum Cause {
        UnaskedBody = "body",
        NoAnswer = "no answer",
        BareStatus = "bare status",
        TurnedAway = "turned away",
        ServerError = "500",
        InvalidAccepted = "accepted",
        Not202 = "not 202",
        BufferingHeaderMissing = "missing",
    }
}

pub fn observe(request: &Request, seen: Http<'_>, history: &History, out: &mut Verdicts<'_>) {
    match seen {
        Http::Head { headers, .. } if request.verb == Verb::Post => {
            check_post(history, out, request, headers)
        }
        Http::UnaskedBody(body)
            if request.status == Some(202)
                && history
                    .calls_of(request.exchange)
                    .iter()
                    .all(Call::is_clear_and_well_formed) =>
        {
            let summary = format!("HTTP 202 came with a body: {}", quote(body.text()));
            out.broke(&rules::HTTP_ACCEPTED, Breach::new(Cause::UnaskedBody, summary));
        }
        Http::NoStatus(call) => {
            let summary = format!("the POST of {} was never answered", call.name());
            out.broke(&rules::HTTP_ACCEPTED, Breach::new(Cause::NoAnswer, summary).timed_out());
        }
        Http::BareStatus { call, status } => {
            let summary = format!("{} got HTTP {status} with no JSON-RPC response", call.name());
            out.broke(&rules::HTTP_CONTENT_TYPE, Breach::new(Cause::BareStatus, summary));
        }
        Http::Recovered => out.held(&rules::HTTP_RECOVERS),
        Http::StillTurnedAway { call, first } => {
            let status = |request: &Request| request.status.unwrap_or_default();
            let mut summary = format!("{} got HTTP {} on every try", call.name(), status(request));
            if first.subject.step != request.subject.step {
                summary = format!("after one HTTP {}, {summary}", status(first));
            }
            let breach =
                Breach::new(Cause::TurnedAway, summary).allowing("a result, sooner or later");
            // The step to avoid from now on is the one that began the outage.
            out.blaming(first.subject.step).broke(&rules::HTTP_RECOVERS, breach.timed_out());
        }
        _ => {}
    }
}

fn check_post(history: &History, out: &mut Verdicts<'_>, request: &Request, headers: &Headers) {
    let calls = history.calls_of(request.exchange);
    let (Some(first), Some(status)) = (calls.first(), request.status) else {
        return;
    };
    if calls.iter().any(|call| call.illegal) {
        out.require(&rules::HTTP_SERVER_ERROR, status != 500, || {
            Breach::new(Cause::ServerError, format!("{} got HTTP 500", first.name()))
        });
    }
    if !request.is_success() || !request.flaws.is_empty() || history.transport == Transport::Sse {
        return;
    }
    if first.form == Form::Invalid && status == 202 {
        out.broke(
            &rules::JSONRPC_INVALID_REQUEST,
            Breach::new(
                Cause::InvalidAccepted,
                format!("an invalid request got HTTP 202: {}", first.name()),
            ),
        );
    } else if calls.iter().any(|call| !call.is_clear()) {
        // No status is prescribed for a message that a server can read in several ways.
    } else if calls.iter().all(|call| call.id.is_none()) {
        out.require(&rules::HTTP_ACCEPTED, status == 202, || {
            Breach::new(Cause::Not202, format!("{} got HTTP {status}", first.name()))
                .allowing("HTTP 202 with no body, or an error status")
        });
    } else if calls.iter().any(Call::is_awaited) {
        out.require(&rules::HTTP_CONTENT_TYPE, request.is_stream || headers.is_type(JSON), || {
            let named = headers.get("content-type").map_or("no Content-Type".to_owned(), quote);
            Breach::new(
                SharedCause::WrongMediaType,
                format!("{} got HTTP {status} with {named}", first.name()),
            )
        });
        if request.is_stream {
            let is_unbuffered = headers
                .get("x-accel-buffering")
                .is_some_and(|value| value.eq_ignore_ascii_case("no"));
            let out = &mut out.in_revision(first.revision.unwrap_or(Revision::LATEST_LEGACY));
            out.require(&rules::HTTP_NO_BUFFERING, is_unbuffered, || {
                Breach::new(
                    Cause::BufferingHeaderMissing,
                    "an event stream lacks X-Accel-Buffering: no",
                )
            });
        }
    }
}
