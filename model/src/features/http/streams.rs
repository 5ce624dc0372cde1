//! Event streams: the GET that opens one, the ids of its events, and how it ends.

use crate::tracker::{History, Http, Kind, PerChannel, Request, Verb};
use crate::verdicts::{Breach, Excuse, Subject, Verdicts, frozen_keys};
use crate::wire::quote;

use mcp_lockstep_spec::{Revision, Transport, rules};

const GET_NOT_FOUND: Excuse = Excuse {
    key: "get-not-found",
    reason: "A GET in a session got 404, which is right if the server has ended the session. It is \
             reported only if the session then serves a request.",
};

frozen_keys! {
    enum Cause {
        EventIdRepeated = "repeated",
        ResponseOnGet = "response",
        LeftOpen = "open",
        NeitherStreamNor405 = "neither",
        NoEndpoint = "no endpoint",
    }
}

#[derive(Default)]
pub struct Streams {
    /// A GET that got 404. That says that the session has ended, unless a later POST is served.
    unrouted_get: PerChannel<Option<Subject>>,
}

impl Streams {
    pub fn observe(
        &mut self,
        request: &Request,
        seen: Http<'_>,
        history: &History,
        out: &mut Verdicts<'_>,
    ) {
        let channel = &history.channels[request.channel];
        match seen {
            Http::Head { status, .. } if request.is_first_get => {
                if !request.has_telling_status()
                    || channel.is_state_unknown
                    || history.facts.is_modern_only()
                {
                    return;
                }
                if history.is_in_session(request) && status == 404 {
                    out.excuse(GET_NOT_FOUND);
                    *self.unrouted_get.of(request.channel) = Some(request.subject);
                } else {
                    check_get(status, request.is_success() && request.is_stream, out);
                }
            }
            Http::SessionUsed { .. } if request.is_success() => {
                let is_earlier = |get: &mut Subject| get.exchange < Some(request.exchange);
                if let Some(get) = self.unrouted_get.of(request.channel).take_if(is_earlier) {
                    check_get(404, false, &mut out.about(get));
                }
            }
            // A stream that is resumed repeats the ids of the events that it replays.
            Http::EventId { id, is_new, .. }
                if !request.resumes
                    && channel.kind == Kind::Session
                    && history.facts.sessions
                    && !channel.is_state_unknown =>
            {
                out.require(&rules::HTTP_EVENT_ID, is_new, || {
                    let id = quote(format_args!("{id:?}"));
                    Breach::new(
                        Cause::EventIdRepeated,
                        format!("the event id {id} was used twice in one session"),
                    )
                });
            }
            Http::OnGetStream { message, is_misplaced } => {
                out.require(&rules::HTTP_GET_NO_RESPONSE, !is_misplaced, || {
                    let summary =
                        format!("a response came on the GET stream: {}", quote(message.text()));
                    Breach::new(Cause::ResponseOnGet, summary)
                })
            }
            Http::Ended { .. }
                if request.is_stream && history.is_fully_answered(request.exchange) =>
            {
                out.held(&rules::HTTP_STREAM_REPLY);
                out.held(&rules::HTTP_STREAM_CLOSES);
                if request.has_session_id {
                    out.held(&rules::HTTP_SESSION_DROPPED);
                }
            }
            Http::LeftOpen => {
                let breach =
                    Breach::new(Cause::LeftOpen, "the event stream stayed open after the response");
                out.broke(&rules::HTTP_STREAM_CLOSES, breach.timed_out());
            }
            _ if history.transport == Transport::Sse => {
                check_endpoint(request, seen, &mut out.in_revision(Revision::V2024_11_05))
            }
            _ => {}
        }
    }
}

fn check_get(status: u16, opened_stream: bool, out: &mut Verdicts<'_>) {
    out.require(&rules::HTTP_GET_STREAM, status == 405 || opened_stream, || {
        Breach::new(
            Cause::NeitherStreamNor405,
            format!("GET got HTTP {status} without an event stream"),
        )
        .allowing("an event stream, or HTTP 405")
    });
}

/// An HTTP+SSE stream has to say where the client should post.
fn check_endpoint(request: &Request, seen: Http<'_>, out: &mut Verdicts<'_>) {
    let is_unnamed = request.verb == Verb::Get && request.is_stream && !request.names_endpoint;
    let breach = match seen {
        Http::Endpoint { address, is_uri } if is_uri && !address.is_empty() => None,
        Http::Endpoint { address, .. } => {
            let shown = quote(format_args!("{address:?}"));
            Some(Breach::new(
                Cause::NoEndpoint,
                format!("the endpoint event holds {shown}, which is no URI"),
            ))
        }
        Http::Ended { is_orderly: true } if is_unnamed => {
            Some(Breach::new(Cause::NoEndpoint, "the stream ended before it named its endpoint"))
        }
        Http::NoEndpoint => {
            Some(Breach::new(Cause::NoEndpoint, "the stream never named its endpoint").timed_out())
        }
        _ => return,
    };
    out.check(&rules::HTTP_SSE_ENDPOINT, breach);
}
