//! An HTTP request, and what is wrong with it before its body is read.

use super::mirror::{self, Agreement};
use super::routing::{revision, route};
use crate::call::{Call, Wait};
use crate::channel::Kind;
use crate::judge::recovery::Outage;
use crate::ledger::{Ledger, MAIN};
use crate::lifecycle::Phase;
use crate::names::{EVENT_STREAM, JSON, SESSION_HEADER, VERSION_HEADER};
use crate::verdicts::Subject;
use crate::{Credential, Exchange, HttpRequest, Message};
use fnv::FnvHashMap;
use mcp_lockstep_spec::Transport;

#[derive(Default)]
pub struct Web {
    pub requests: FnvHashMap<Exchange, Request>,
    /// The channel of each session id that the server issued.
    pub sessions: FnvHashMap<String, usize>,
    /// The last exchange that opened or deleted a session.
    pub last_session_change: Option<Exchange>,
    /// Some request has had a response.
    pub reached: bool,
    /// Some response came through an intermediary.
    pub relayed: bool,
    /// A stream stayed open after its response, so waiting for others to close is no use.
    pub streams_linger: bool,
    pub outage: Option<Outage>,
    /// An outage has outlasted the client's patience.
    pub is_down: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Post,
    Get,
    Delete,
    /// Any other method, or another URL than the MCP endpoint.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flaw {
    ForeignOrigin,
    SessionMissing,
    SessionUnknown,
    SessionEnded,
    VersionHeader,
    Credential,
    /// Something that the specification leaves to the server.
    Headers,
}

impl Flaw {
    pub fn name(self) -> &'static str {
        match self {
            Self::ForeignOrigin => "foreign Origin",
            Self::SessionMissing => "no session id",
            Self::SessionUnknown => "unknown session id",
            Self::SessionEnded => "ended session",
            Self::VersionHeader => "invalid version header",
            Self::Credential => "bad credentials",
            Self::Headers => "unusual headers",
        }
    }
}

pub struct Request {
    pub subject: Subject,
    pub verb: Verb,
    pub channel: usize,
    pub flaws: Vec<Flaw>,
    pub has_session_id: bool,
    /// Its session's DELETE got 202, and no 404 had shown the end by the time it was sent.
    pub may_be_live: bool,
    /// It is the GET that the client opens by itself, to hear the server's requests.
    pub is_listener: bool,
    /// It is a script's first GET in a session that is ready, and resumes no stream.
    pub is_first_get: bool,
    pub resumes: bool,
    pub status: Option<u16>,
    pub is_stream: bool,
    /// On HTTP+SSE, the stream has said where to post.
    pub names_endpoint: bool,
    /// An event had an id, so the server may close the connection and expect the client back.
    pub resumable: bool,
    /// It ended, or the client stopped waiting.
    pub is_done: bool,
}

impl Request {
    pub fn is_success(&self) -> bool {
        matches!(self.status, Some(200..300))
    }
}

/// Enters the request, and returns its channel unless it is no MCP traffic.
pub fn open(
    ledger: &mut Ledger,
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
    let index = match (verb, ledger.transport) {
        (Verb::Other, _) => MAIN,
        (_, Transport::Sse) => {
            let stream = http.channel.and_then(|get| ledger.web.requests.get(&get));
            stream.map(|stream| stream.channel).unwrap_or_else(|| ledger.add_channel(Kind::Pipe))
        }
        _ => route(ledger, message, http, &mut flaws),
    };
    let revision = revision(ledger, index, message, http, &mut flaws);
    let channel = &mut ledger.channels[index];
    let resumes = http.headers.get("last-event-id").is_some();
    let is_listener = verb == Verb::Get && step.is_none() && ledger.transport == Transport::Http;
    let is_first_get = verb == Verb::Get
        && !is_listener
        && !std::mem::replace(&mut channel.memory.has_listened, true);
    let request = Request {
        subject: Subject { exchange: Some(exchange), step, revision },
        verb,
        channel: index,
        flaws,
        has_session_id: http.headers.get(SESSION_HEADER).is_some(),
        may_be_live: channel.is_ending,
        is_listener,
        is_first_get: is_first_get && !resumes && channel.phases().is(Phase::Ready),
        resumes,
        status: None,
        is_stream: false,
        names_endpoint: false,
        resumable: false,
        is_done: false,
    };
    ledger.web.requests.insert(exchange, request);
    if verb == Verb::Delete && channel.kind == Kind::Session {
        channel.deletes_in_flight += 1;
        ledger.web.last_session_change = Some(exchange);
        ledger.spread_phases(index);
        ledger.abandon_open(index);
    }
    (verb != Verb::Other).then_some(index)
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
pub fn apply(call: &mut Call, ledger: &Ledger, http: &HttpRequest) {
    let Some(request) = ledger.web.requests.get(&call.exchange) else {
        return;
    };
    let channel = &ledger.channels[call.channel];
    if channel.kind == Kind::Sessionless && !call.input.is_modern() {
        call.revision = request.subject.revision;
    }
    // The client's own request only asks whether the session exists, so its status alone counts.
    if call.step.is_none() && call.id.is_some() {
        (call.ambiguous, call.wait) = (true, Wait::No);
    }
    for flaw in &request.flaws {
        call.fault(flaw.name());
        call.ambiguous |= *flaw != Flaw::SessionMissing;
        call.wait = if call.is_awaited() { Wait::Hoped } else { call.wait };
    }
    if call.is_modern() && call.id.is_some() && channel.kind == Kind::Stateless {
        mirror_headers(call, ledger, http);
    }
}

fn mirror_headers(call: &mut Call, ledger: &Ledger, http: &HttpRequest) {
    let tools = ledger.facts.offer(call.revision).map_or(&[][..], |offer| &offer.tools);
    let called = call.target().filter(|_| call.method() == "tools/call");
    let tool = called.and_then(|name| tools.iter().find(|tool| tool["name"] == name));
    match mirror::compare(call, &http.headers, tool.map(|tool| &tool["inputSchema"])) {
        Agreement::Agrees => {}
        Agreement::Unclear => call.ambiguous = true,
        Agreement::Differs(header) => {
            call.mismatch = Some(header);
            call.fault("mismatched header");
        }
    }
    // A server of both eras may take a request with no version header for 2025-03-26.
    if http.headers.get(VERSION_HEADER).is_none() && !ledger.facts.is_modern_only() {
        call.ambiguous = true;
        call.revision = None;
    }
}
