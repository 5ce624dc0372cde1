//! Takes the messages out of the body or the events of an HTTP response.

use super::{refusal, streams};
use crate::tracker::answers::Tracker;
use crate::tracker::incoming;
use crate::tracker::observation::{Http, Observation, Observer};
use crate::tracker::state::{Arrival, History, Oddity, Verb};
use crate::verdicts::{Excuse, Subject};
use crate::wire::{Exchange, Id, Message, SseFields};
use mcp_lockstep_spec::Transport;
use std::sync::Arc;
use url::Url;

const SHARED_ID: Excuse = Excuse {
    key: "response-to-a-shared-id",
    reason: "A response came on the GET stream, but its id was in flight twice, which left the \
             server no one stream for it.",
};
const BODY_NOT_PRESCRIBED: Excuse = Excuse {
    key: "body-not-prescribed",
    reason: "The server accepted a message that it could read in several ways, and answered with \
             a body that is not JSON.",
};

const BEFORE_ENDPOINT: Excuse = Excuse {
    key: "event-before-endpoint",
    reason: "An HTTP+SSE stream had another event before `endpoint`. No sentence tells the server \
             to send that one first.",
};
const OTHER_EVENT: Excuse = Excuse {
    key: "other-event",
    reason: "A stream had an event with a name other than `message`. Clients ignore such events, \
             so their data was not judged.",
};

pub fn body(
    tracker: &mut Tracker,
    to: &mut dyn Observer,
    exchange: Exchange,
    message: &Arc<Message>,
    sse: Option<&SseFields>,
) {
    let history = &mut tracker.history;
    let Some(request) = history.http.mcp_request(exchange) else {
        return;
    };

    if !request.is_success() {
        return refusal::refused(tracker, to, exchange, Some(message));
    }
    if let Some(fields) = sse
        && (streams::event(history, to, exchange, fields, message)
            || !carries_message(history, to, exchange, fields, message))
    {
        return;
    }
    let (request, calls) = (&history.http.requests[&exchange], history.calls_of(exchange));
    let (channel, subject) = (request.channel, request.subject);
    let arrival = match request.verb {
        Verb::Get if history.transport == Transport::Sse => history.arrival_on_pipe(channel),
        Verb::Get if sse.is_some() => return on_get_stream(tracker, to, exchange, message),
        Verb::Post if history.transport == Transport::Sse => return,
        Verb::Post if calls.iter().any(|call| call.id.is_some()) => {
            if sse.is_none() && message.json().is_none() && calls.iter().any(|it| !it.is_clear()) {
                return to.excuse(BODY_NOT_PRESCRIBED);
            }
            let revision = calls.first().and_then(|call| call.revision);
            Arrival { channel, post: Some(exchange), subject: Subject { revision, ..subject } }
        }
        Verb::Post => {
            return to.observe(
                history,
                subject,
                Observation::Http(request, Http::UnaskedBody(message)),
            );
        }
        _ => return,
    };
    incoming::received(tracker, to, arrival, message);
}

/// Observes the name of an event, and says whether its data is meant as a message.
fn carries_message(
    history: &mut History,
    to: &mut dyn Observer,
    exchange: Exchange,
    fields: &SseFields,
    data: &Message,
) -> bool {
    let request = &history.http.requests[&exchange];
    let name = fields.event.as_deref().filter(|name| !name.is_empty()).unwrap_or("message");
    let has_data = !data.bytes().trim_ascii().is_empty();
    if history.transport == Transport::Sse && request.verb == Verb::Get && !request.names_endpoint {
        if name == "endpoint" {
            let address = &*data.text();
            // The address may be relative.
            let is_uri = Url::parse("http://server.invalid/")
                .and_then(|base| base.join(address.trim()))
                .is_ok();
            to.observe(
                history,
                request.subject,
                Observation::Http(request, Http::Endpoint { address, is_uri }),
            );
            history.http.requests.entry(exchange).and_modify(|it| it.names_endpoint = is_uri);
            return false;
        }
        to.excuse(BEFORE_ENDPOINT);
    } else if name != "message" && has_data {
        to.excuse(OTHER_EVENT);
    }

    name == "message" && has_data
}

fn on_get_stream(
    tracker: &mut Tracker,
    to: &mut dyn Observer,
    exchange: Exchange,
    message: &Arc<Message>,
) {
    let history = &tracker.history;
    let request = &history.http.requests[&exchange];
    let channel = request.channel;
    let has_response = message.parts().iter().any(|part| {
        part.get("result").is_some() || (part.get("error").is_some() && !part["id"].is_null())
    });
    let mut is_misplaced = has_response && !request.resumes;
    if is_misplaced && has_shared_id(history, channel, message) {
        to.excuse(SHARED_ID);
        is_misplaced = false;
    }
    to.observe(
        history,
        request.subject,
        Observation::Http(request, Http::OnGetStream { message, is_misplaced }),
    );
    if has_response {
        // A response on the wrong stream still answers its request.
        let id = Id::in_message(message, 0);
        let mut open = history.channels[channel].open.iter().copied();
        if let Some(index) = open.find(|index| id.is_some() && history.calls[*index].id == id) {
            tracker.history.channels[channel].losses.retain(|loss| loss.call != index);
            tracker.answer(to, index, Some((message, 0)));
        }
    } else {
        // No step opened the client's own stream, so the latest is the likeliest cause.
        let step = request.subject.step.or_else(|| history.arrival_on_pipe(channel).subject.step);
        let arrival = Arrival { channel, post: None, subject: Subject { step, ..request.subject } };
        incoming::received(tracker, to, arrival, message);
    }
}

/// A client that has one id in flight twice leaves the server no one stream for the response.
fn has_shared_id(history: &History, channel: usize, response: &Message) -> bool {
    let users = Id::in_message(response, 0).and_then(|id| history.channels[channel].by_id.get(&id));
    users
        .into_iter()
        .flatten()
        .any(|index| history.calls[*index].oddities.contains(&Oddity::IdInFlight))
}
