//! Enters an HTTP request, and finds what is wrong with its headers.

use super::routing;
use crate::tracker::lifecycle::Phase;
use crate::tracker::state::{
    Call, ExtraGet, Flaw, History, Kind, MAIN, Oddity, Request, Verb, Wait,
};
use crate::verdicts::Subject;
use crate::wire::mirrored_headers::{self, Agreement};
use crate::wire::names::{EVENT_STREAM, JSON, LAST_EVENT_HEADER, SESSION_HEADER, VERSION_HEADER};
use crate::wire::{Credential, Exchange, HttpRequest, Message};
use mcp_lockstep_spec::Transport;

/// Enters the request, and returns its channel unless it is no MCP traffic.
pub fn open(
    history: &mut History,
    exchange: Exchange,
    step: Option<usize>,
    message: &Message,
    http: &HttpRequest,
) -> Option<usize> {
    let verb = match http.method.as_str() {
        _ if http.url.is_some() && http.channel.is_none() => Verb::Other,
        "POST" => Verb::Post,
        "GET" => Verb::Get,
        "DELETE" => Verb::Delete,
        _ => Verb::Other,
    };
    let mut flaws = header_flaws(verb, http);
    let index = match (verb, history.transport) {
        (Verb::Other, _) => MAIN,
        (_, Transport::Sse) => {
            let stream = http.channel.and_then(|get| history.http.requests.get(&get));
            stream.map(|stream| stream.channel).unwrap_or_else(|| history.add_channel(Kind::Pipe))
        }
        _ => routing::route(history, message, http, &mut flaws),
    };
    let revision = routing::revision(history, index, message, http, &mut flaws);
    let last_event_id = http.headers.get(LAST_EVENT_HEADER);
    let resumes = last_event_id.is_some();
    if verb == Verb::Get && step.is_some() && flaws.is_empty() {
        note_extra_get(history, index, exchange, resumes);
    }
    let channel = &mut history.channels[index];
    let is_listener = verb == Verb::Get && step.is_none() && history.transport == Transport::Http;
    let is_first_get =
        verb == Verb::Get && !is_listener && !std::mem::replace(&mut channel.has_listened, true);
    let request = Request {
        exchange,
        subject: Subject { exchange: Some(exchange), step, revision },
        verb,
        channel: index,
        flaws,
        has_session_id: http.headers.get(SESSION_HEADER).is_some(),
        credential: http.credential,
        may_be_live: channel.is_ending,
        is_listener,
        is_first_get: is_first_get && !resumes && channel.phases().is(Phase::Ready),
        resumes,
        status: None,
        is_stream: false,
        names_endpoint: false,
        resumed: last_event_id.and_then(|id| channel.events.get(id)?.stream),
        last_event_id: None,
        retry: None,
        was_closed_early: false,
        is_done: false,
    };
    history.http.requests.insert(exchange, request);
    if verb == Verb::Delete && channel.kind == Kind::Session {
        channel.deletes_in_flight += 1;
        history.http.last_session_change = Some(exchange);
        history.spread_phases(index);
        history.abandon_open(index);
    }
    (verb != Verb::Other).then_some(index)
}

fn note_extra_get(history: &mut History, channel: usize, exchange: Exchange, resumes: bool) {
    let is_listening = |other: &Request| {
        (other.channel, other.verb) == (channel, Verb::Get) && other.is_stream && !other.is_done
    };
    if resumes || history.http.requests.values().any(is_listening) {
        let kind = if resumes { ExtraGet::Resuming } else { ExtraGet::Second };
        history.channels[channel].extra_get = Some((exchange, kind));
    }
}

fn header_flaws(verb: Verb, http: &HttpRequest) -> Vec<Flaw> {
    let accepted = http.headers.get("accept").unwrap_or_default().to_ascii_lowercase();
    let accepts = |media_type| accepted.contains(media_type);
    let is_usual = match verb {
        Verb::Post => {
            http.headers.is_type(JSON)
                && (http.channel.is_some() || (accepts(JSON) && accepts(EVENT_STREAM)))
        }
        Verb::Get => accepts(EVENT_STREAM),
        Verb::Delete | Verb::Other => true,
    };
    // Which origins a server trusts is its own choice, but none can trust a reserved name.
    let origin = http.headers.get("origin").map(|origin| {
        let host = url::Url::parse(origin).ok().and_then(|url| url.host_str().map(str::to_owned));
        if host.is_some_and(|host| host.ends_with(".invalid")) {
            Flaw::ForeignOrigin
        } else {
            Flaw::Headers
        }
    });
    let is_rewritten = ["host", "content-length", "content-encoding", "transfer-encoding"]
        .iter()
        .any(|name| http.headers.get(name).is_some());
    let has_other_credentials =
        http.credential != Credential::Configured || http.headers.get("authorization").is_some();
    let headers = (!is_usual || is_rewritten).then_some(Flaw::Headers);
    [origin, headers, has_other_credentials.then_some(Flaw::Credential)]
        .into_iter()
        .flatten()
        .collect()
}

/// Carries what the headers say over to a call in the body.
pub fn apply(call: &mut Call, history: &History, http: &HttpRequest) {
    let Some(request) = history.http.requests.get(&call.exchange) else {
        return;
    };
    let channel = &history.channels[call.channel];
    if channel.kind == Kind::Sessionless && !call.input.is_modern() {
        call.revision = request.subject.revision;
    }
    // The client's own request only asks whether the session exists, so its status alone counts.
    if call.step.is_none() && call.id.is_some() {
        (call.ambiguous, call.wait) = (true, Wait::No);
    }
    for flaw in &request.flaws {
        call.fault(Oddity::Http { flaw: *flaw });
        call.ambiguous |= *flaw != Flaw::SessionMissing;
        call.wait = if call.is_awaited() { Wait::Hoped } else { call.wait };
    }
    if call.is_modern() && call.id.is_some() && channel.kind == Kind::Stateless {
        mirror_headers(call, history, http);
    }
}

fn mirror_headers(call: &mut Call, history: &History, http: &HttpRequest) {
    let called = call.target().filter(|_| call.method() == "tools/call");
    let tool = called.and_then(|name| history.facts.offer(call.revision)?.tool(name));
    let input_schema = tool.map(|tool| &tool["inputSchema"]);
    match mirrored_headers::compare(call.method(), call.params(), &http.headers, input_schema) {
        Agreement::Agrees => {}
        Agreement::Unclear => call.ambiguous = true,
        Agreement::Differs(header) => {
            call.mismatch = Some(header);
            call.fault(Oddity::MismatchedHeader);
        }
    }
    // A server of both eras may take a request with no version header for 2025-03-26.
    if http.headers.get(VERSION_HEADER).is_none() && !history.facts.is_modern_only() {
        call.ambiguous = true;
        call.revision = None;
    }
}
