//! Streams that break: priming, `retry`, what a resumed stream may carry, and a session that gets
//! a second stream.

use super::Feature;
use crate::tracker::{Dropped, ExtraGet, History, Http, Observation, Oddity, Reply, Request, Verb};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::names::REQUEST_CANCELLED;
use crate::wire::{Message, quote};
use mcp_lockstep_spec::rules;

const NOT_REPLAYED: Excuse = Excuse {
    key: "closed-for-resumption",
    reason: "The server closed a stream after an event id and before its response, as it may. The \
             step was pipelined, or the response did not come in time when the stream was resumed.",
};
const STREAM_IN_DOUBT: Excuse = Excuse {
    key: "resumed-stream-in-doubt",
    reason: "Messages were replayed after an event id that we had not seen on exactly one stream \
             of that session, so we cannot tell which stream it names.",
};

frozen_keys! {
    enum Cause {
        NotPrimed = "not primed",
        NoRetry = "no retry",
        OtherStream = "other stream",
        OtherSession = "other session",
        TakenForCancellation = "cancelled",
        SecondGet = "second GET",
        ResumingGet = "resuming GET",
    }
}

#[derive(Default)]
pub struct Resumption {
    /// The calls whose connections the server closed, or lost, after an event id.
    interrupted: Vec<usize>,
}

impl Feature for Resumption {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Http(request, Http::EventId { is_first: true, has_data, .. }) => {
                check_priming(request, has_data, history, out)
            }
            Observation::Http(request, Http::Replayed { message, owner }) => {
                check_replay(request, message, owner, history, out)
            }
            Observation::Http(request, Http::AfterExtraGet { get, kind, is_served }) => {
                let status = request.status.unwrap_or_default();
                let breach = (!is_served).then(|| lost_session(kind, status));
                out.blaming(get.subject.step).check(&rules::HTTP_SESSION_SURVIVES, breach)
            }
            Observation::Dropped(index, Dropped::ClosedForResumption) => {
                self.interrupted.push(index)
            }
            Observation::Answered(reply) if reply.status.is_some() => {
                if !self.interrupted.is_empty() {
                    check_retry(reply, history, out);
                }
                check_disconnection(reply, out);
            }
            Observation::TraceEnded => {
                let calls = self.interrupted.iter().map(|index| &history.calls[*index]);
                for call in calls.filter(|call| call.answer.is_none()) {
                    out.about(call.subject())
                        .leave_unverified(&rules::HTTP_STREAM_REPLY, NOT_REPLAYED);
                }
            }
            _ => {}
        }
    }
}

/// For the first event with an id on a stream.
fn check_priming(request: &Request, has_data: bool, history: &History, out: &mut Verdicts<'_>) {
    // Until `initialize` is answered, the server cannot know that the client accepts empty data.
    if let [call] = history.calls_of(request.exchange)
        && request.verb == Verb::Post
        && call.is_clear_and_well_formed()
        && call.revision.is_some()
        && !call.input.is_initialize()
    {
        out.about(call.subject()).require(&rules::HTTP_PRIMING, !has_data, || {
            let summary =
                format!("the stream for {} has event ids, but no priming event", call.name());
            Breach::new(Cause::NotPrimed, summary)
        });
    }
}

fn check_replay(
    request: &Request,
    message: &Message,
    owner: &Request,
    history: &History,
    out: &mut Verdicts<'_>,
) {
    let (rule, cause, whose) = match request.resumed {
        _ if !request.flaws.is_empty() || history.channels[request.channel].is_state_unknown => {
            return out.excuse(STREAM_IN_DOUBT);
        }
        Some(stream) if stream == owner.exchange => {
            return out.held(&rules::HTTP_RESUME_OTHER_STREAM);
        }
        Some(_) => (&rules::HTTP_RESUME_OTHER_STREAM, Cause::OtherStream, "stream"),
        // A server without sessions cannot tell our two clients apart.
        None if owner.channel != request.channel && history.facts.sessions => {
            (&rules::HTTP_SESSION_ISOLATION, Cause::OtherSession, "session")
        }
        None => return out.excuse(STREAM_IN_DOUBT),
    };
    let summary =
        format!("a resumed stream got a message of another {whose}: {}", quote(message.text()));
    out.broke(rule, Breach::new(cause, summary));
}

fn lost_session(kind: ExtraGet, status: u16) -> Breach {
    let (cause, what) = match kind {
        ExtraGet::Second => (Cause::SecondGet, "a second GET"),
        ExtraGet::Resuming => (Cause::ResumingGet, "a GET with Last-Event-ID"),
    };
    Breach::new(cause, format!("after {what} in its session, ping got HTTP {status}"))
        .allowing("any answer to the GET, and then a session that still serves")
}

/// A response that comes after all proves that the server closed the connection and not the stream.
fn check_retry(reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
    let request = history.http.requests.get(&reply.call.exchange);
    if let Some(request) = request.filter(|request| request.was_closed_early) {
        out.held(&rules::HTTP_STREAM_REPLY);
        out.require(&rules::HTTP_RETRY, request.retry.is_some(), || {
            let name = reply.call.name();
            let summary =
                format!("the connection for {name} was closed early, with no retry field");
            Breach::new(Cause::NoRetry, summary)
        });
    }
}

fn check_disconnection(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    if reply.call.oddities.contains(&Oddity::Disconnected) && reply.is_decisive() {
        out.require(&rules::HTTP_DISCONNECT, reply.code != Some(REQUEST_CANCELLED), || {
            let summary = format!("on its resumed stream, {}", reply.summary());
            Breach::new(Cause::TakenForCancellation, summary).allowing("the call's normal result")
        });
    }
}
