//! HTTP requests, and what is known of an HTTP server as a whole.

use super::oddity::Flaw;
use crate::verdicts::Subject;
use crate::wire::{Credential, Exchange, names};
use fnv::FnvHashMap;

#[derive(Default)]
pub struct HttpState {
    pub requests: FnvHashMap<Exchange, Request>,
    /// The channel of each session id that the server issued.
    pub sessions: FnvHashMap<String, usize>,
    /// The last exchange that opened or deleted a session, or that the client broke off.
    pub last_session_change: Option<Exchange>,
    /// Some request has had a response.
    pub has_responded: bool,
    /// Some response came through an intermediary.
    pub has_intermediary: bool,
    /// A stream stayed open after its response, so waiting for others to close is no use.
    pub streams_linger: bool,
    pub outage: Option<Outage>,
    /// An outage has lasted for longer than the client waits.
    pub is_down: bool,
}

impl HttpState {
    /// The request, if it went to the MCP endpoint.
    pub fn mcp_request(&self, exchange: Exchange) -> Option<&Request> {
        self.requests.get(&exchange).filter(|request| request.verb != Verb::Other)
    }

    pub fn has_session_id_for(&self, channel: usize) -> bool {
        self.sessions.values().any(|session| *session == channel)
    }
}

/// The requests that were turned away since the server last served one.
#[derive(Clone, Copy)]
pub struct Outage {
    pub first: Exchange,
    pub last: Exchange,
    /// The server has asked for time, or may still be at work that was meant to take long.
    pub is_excused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Post,
    Get,
    Delete,
    /// Any other method, or another URL than the MCP endpoint.
    Other,
}

pub struct Request {
    pub exchange: Exchange,
    pub subject: Subject,
    pub verb: Verb,
    pub channel: usize,
    pub flaws: Vec<Flaw>,
    pub has_session_id: bool,
    pub credential: Credential,
    /// Its session's DELETE got 202, and no 404 had shown the end by the time it was sent.
    pub may_be_live: bool,
    /// It is the GET that the client opens by itself, to hear the server's requests.
    pub is_listener: bool,
    /// It is a script's first GET in a session that is ready, and resumes no stream.
    pub is_first_get: bool,
    /// It has a `Last-Event-ID`.
    pub resumes: bool,
    /// The request that began the stream which it resumes, if that id is of exactly one stream.
    pub resumed: Option<Exchange>,
    pub status: Option<u16>,
    pub is_stream: bool,
    /// On HTTP+SSE, the stream has said where to post.
    pub names_endpoint: bool,
    /// The latest event id of the stream that it began. Once there is one, the server may close the
    /// connection and expect the client back.
    pub last_event_id: Option<String>,
    /// The latest `retry` of that stream.
    pub retry: Option<u64>,
    /// The server closed the connection properly, after an event id and before the response.
    pub was_closed_early: bool,
    /// It ended, or the client stopped waiting.
    pub is_done: bool,
}

impl Request {
    pub fn is_success(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    /// Whether it has no flaw, and got a status that says something about this very request.
    pub fn has_telling_status(&self) -> bool {
        self.flaws.is_empty() && !self.status.is_some_and(names::is_general_status)
    }
}

/// A GET that asks for more than a session's one ordinary stream.
#[derive(Clone, Copy)]
pub enum ExtraGet {
    /// Another GET stream of the session is open.
    Second,
    Resuming,
}

/// An event that had an id.
pub struct SeenEvent {
    /// The request that began its stream. None if the id came on several streams.
    pub stream: Option<Exchange>,
    /// Of its data, if that is a request or a notification.
    pub digest: Option<u64>,
}
