//! The GET streams that a run opens of its own accord, as an ordinary client does.

use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Event, Exchange, HttpRequest};

/// The exchange and the request, if the event opens such a stream.
pub fn opened_by(event: &Event) -> Option<(Exchange, &HttpRequest)> {
    match event {
        Event::Sent { exchange, step: None, http: Some(http), .. }
            if http.method == "GET" && http.url.is_none() =>
        {
            Some((*exchange, http))
        }
        _ => None,
    }
}

/// Whether the server sent a message on it. An export leaves the other streams out.
pub fn is_used(trace: &Trace, stream: Exchange) -> bool {
    trace.events.iter().any(|event| {
        matches!(event, Event::Received { exchange: Some(on), message, .. }
            if *on == stream && !message.bytes().is_empty())
    })
}
