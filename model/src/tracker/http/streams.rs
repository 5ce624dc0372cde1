//! Streams that the client breaks off, doubles or resumes.

use crate::tracker::lifecycle::{Input, Phase};
use crate::tracker::observation::{Http, Observation, Observer};
use crate::tracker::state::{Call, History, Kind, Oddity, Request, SeenEvent, Verb};
use crate::wire::{Exchange, Id, Message, SseFields};
use fnv::FnvBuildHasher;
use mcp_lockstep_spec::Transport;
use std::hash::BuildHasher;

/// Takes note of an event's id and `retry`. Returns whether the event only repeats a request or a
/// notification that has been judged already.
pub fn event(
    history: &mut History,
    to: &mut dyn Observer,
    exchange: Exchange,
    fields: &SseFields,
    message: &Message,
) -> bool {
    let request = &history.http.requests[&exchange];
    let (channel, resumes) = (request.channel, request.resumes);
    let stream = request.resumed.unwrap_or(exchange);
    let id = fields.id.as_deref().filter(|id| !id.is_empty());
    let digest = id
        .and(message.json().and_then(|json| json.get("method")))
        .map(|_| FnvBuildHasher::default().hash_one(message.bytes()));
    let earlier = id.and_then(|id| history.channels[channel].events.get(id));
    let repeated =
        earlier.filter(|earlier| resumes && digest.is_some() && earlier.digest == digest);
    let is_repeat = repeated.is_some();

    let owner = || repeated.and_then(|it| it.stream).or_else(|| asker(history, request, message));
    if let Some(owner) = resumes.then(owner).flatten().and_then(|it| history.http.requests.get(&it))
    {
        to.observe(
            history,
            request.subject,
            Observation::Http(request, Http::Replayed { message, owner }),
        );
    }
    if let Some(id) = id {
        let (is_new, is_first) = (earlier.is_none(), request.last_event_id.is_none());
        let has_data = !message.bytes().trim_ascii().is_empty();
        let seen = Http::EventId { id, is_new, is_first, has_data };
        to.observe(history, request.subject, Observation::Http(request, seen));
        let first = SeenEvent { stream: Some(stream), digest };
        let seen = history.channels[channel].events.entry(id.to_owned()).or_insert(first);
        seen.stream.take_if(|earlier| *earlier != stream && !resumes);
    }
    if let Some(began) = history.http.requests.get_mut(&stream) {
        began.last_event_id = id.map(str::to_owned).or(began.last_event_id.take());
        began.retry = fields.retry.or(began.retry);
    }
    is_repeat
}

/// The POST that a response on a resumed stream answers, if only one can be meant.
fn asker(history: &History, resuming: &Request, message: &Message) -> Option<Exchange> {
    message.parts().first().filter(|part| part.get("method").is_none())?;
    let id = Id::in_message(message, 0).filter(Id::is_valid)?;
    if let Some(users) = history.channels[resuming.channel].by_id.get(&id) {
        return (users.len() == 1).then(|| history.calls[users[0]].exchange);
    }
    let had_it =
        |call: &&Call| call.answer.as_ref().is_some_and(|(answer, _)| **answer == *message);
    history.calls.iter().find(had_it).map(|call| call.exchange)
}

/// The client has closed a connection.
pub fn closed_by_client(history: &mut History, exchange: Exchange) {
    let request = &history.http.requests[&exchange];
    let is_pipe = history.transport == Transport::Sse && request.verb == Verb::Get;
    let carried: Vec<usize> = match is_pipe {
        true => history.channels[request.channel].open.iter().copied().collect(),
        false => history.indexes_of(exchange).collect(),
    };
    let channel = request.channel;
    for index in carried {
        if history.calls[index].is_awaited() {
            history.calls[index].oddities.push(Oddity::Disconnected);
            history.http.last_session_change = history.http.last_session_change.max(Some(exchange));
        }
    }
    if is_pipe {
        history.abandon_open(channel);
    }
}

/// For the status of any request in a session: does it show what an extra GET did to the session?
pub fn head(history: &mut History, to: &mut dyn Observer, exchange: Exchange, status: u16) {
    let request = &history.http.requests[&exchange];
    let channel = &history.channels[request.channel];
    let Some((get, kind)) = channel.extra_get.filter(|(get, _)| *get <= exchange) else { return };
    // A GET that gets 404 may have come after the session's end.
    if request.verb == Verb::Get && status != 404 {
        return;
    }
    let is_healthy = channel.kind == Kind::Session
        && channel.phases().is(Phase::Ready)
        && !(channel.had_illegal_input || channel.is_state_unknown);
    let is_ping =
        matches!(history.calls_of(exchange), [it] if it.input == Input::Ping && it.is_plain());
    let is_served = request.is_success();
    let is_telling = is_healthy && is_ping && (is_served || matches!(status, 400 | 404));
    if is_telling {
        let get = &history.http.requests[&get];
        let seen = Http::AfterExtraGet { get, kind, is_served };
        to.observe(history, request.subject, Observation::Http(request, seen));
    }
    let channel = &mut history.channels[request.channel];
    channel.extra_get = None;
    channel.is_state_unknown |= is_telling && !is_served;
}
