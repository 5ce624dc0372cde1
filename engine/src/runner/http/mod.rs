//! Sends a script's steps over Streamable HTTP, or over HTTP+SSE.

mod cleanup;
pub mod credentials;
mod get_stream;
pub mod headers;
mod last_requests;
mod request;
mod responses;
mod sessions;
mod target;

pub use request::ORIGIN_HOLE;
pub(super) use target::HttpTarget;

use super::link::{Cause, Link, Outgoing};
use super::observer::Observer;
use crate::transport::http::exchanges::OpenExchanges;
use headers::ToolHeaders;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Step};
use mcp_lockstep_model::names::{LAST_EVENT_HEADER, SESSION_HEADER};
use mcp_lockstep_model::{Credential, Ending, Event, Exchange, Facts};
use mcp_lockstep_spec::Transport;
use request::{Destination, RequestDraft, fill_origin};
use sessions::Sessions;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use url::Url;

/// How long a request gets to reach the server before its stream is closed.
const CLOSE_GRACE: Duration = Duration::from_millis(50);
/// How long a server that we started gets to crash on the last message, so that the crash is not
/// blamed on the next script.
const TIME_TO_CRASH: Duration = Duration::from_millis(20);
const TIME_TO_CRASH_WHEN_FRESH: Duration = Duration::from_millis(150);
/// Connections at once, beyond which answers to the server's requests wait.
const MAX_CONNECTIONS: usize = 64;

pub(super) struct HttpLink {
    target: Arc<HttpTarget>,
    endpoint: Arc<Url>,
    transport: Transport,
    exchanges: OpenExchanges,
    sessions: Sessions,
    tools: ToolHeaders,
    /// Exchanges that went to a URL other than the endpoint's.
    elsewhere: HashSet<Exchange>,
    /// Exchanges that the case can do without if they are redirected to another origin: those that
    /// lacked the user's credentials, and GETs on Streamable HTTP.
    may_redirect: HashSet<Exchange>,
    sessions_with_a_get: HashSet<Option<String>>,
    /// Lists of tools that are in flight.
    listings: HashSet<Exchange>,
    throttled: Option<Exchange>,
    was_reached: bool,
    last_step: Option<Exchange>,
}

impl HttpLink {
    pub fn new(
        target: Arc<HttpTarget>,
        endpoint: Arc<Url>,
        transport: Transport,
        facts: Arc<Facts>,
        steps: &[&Step],
    ) -> Self {
        Self {
            target,
            endpoint,
            transport,
            exchanges: OpenExchanges::default(),
            sessions: Sessions::default(),
            tools: ToolHeaders::new(facts),
            elsewhere: HashSet::new(),
            may_redirect: HashSet::new(),
            sessions_with_a_get: get_stream::sessions_with_a_get(steps),
            listings: HashSet::new(),
            throttled: None,
            was_reached: false,
            last_step: None,
        }
    }

    /// None for an origin that the user has not allowed.
    fn destination(&self, url: Option<&str>) -> Option<Destination> {
        let Some(url) = url else {
            return Some(Destination::Endpoint);
        };
        let url = self.endpoint.join(&fill_origin(url, &self.endpoint)).ok()?;
        if url == *self.endpoint {
            return Some(Destination::Endpoint);
        }
        let is_allowed = url.origin() == self.endpoint.origin() || self.target.allows(&url);
        is_allowed.then_some(Destination::Elsewhere(url))
    }

    fn draft<'a>(&self, outgoing: &'a Outgoing<'_>, session: usize) -> Option<RequestDraft<'a>> {
        let mut draft = match outgoing.step().map(|step| &step.action) {
            Some(Action::Http { method, url }) => RequestDraft {
                destination: self.destination(url.as_deref())?,
                ..RequestDraft::new(method)
            },
            _ => RequestDraft::new("POST"),
        };
        draft.message = outgoing.message.clone();
        draft.overrides = &outgoing.headers;
        draft.credential = outgoing.step().map(|step| step.token).unwrap_or_default();
        let modern = outgoing.message.json().filter(|json| headers::is_modern(json));
        match (&draft.destination, self.transport, modern) {
            (Destination::Elsewhere(_), ..) => {
                draft.headers = vec![headers::header("accept", "application/json")]
            }
            (_, Transport::Sse, _) => {}
            (_, _, Some(message)) => self.tools.add_headers(message, &mut draft.headers),
            (_, _, None) => self.sessions[session].negotiated.add_headers(&mut draft.headers),
        }
        Some(draft)
    }

    async fn launch(
        &mut self,
        observer: &mut Observer<'_>,
        step: Option<usize>,
        session: usize,
        draft: RequestDraft<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        if let Some(send_time) = self.target.reserve_send_time() {
            observer.listen_until(self, send_time, |_| false).await?;
            observer.deadlines.restart();
        }
        let is_endpoint = matches!(draft.destination, Destination::Endpoint);
        let is_elsewhere = matches!(draft.destination, Destination::Elsewhere(_));
        let message = draft.message.clone();
        let finished = draft.finish(&self.target, &self.endpoint);
        let Some((seen, request)) = finished.filter(|_| !observer.has_stopped_reading) else {
            return Ok(None);
        };
        let deletes = seen.headers.get(SESSION_HEADER).filter(|_| seen.method == "DELETE");
        let exchange = observer.log.next_exchange();
        let json = message.json();
        let method = json.and_then(|json| json["method"].as_str());
        let is_handshake = method == Some("initialize");
        self.sessions.sent(exchange, session, is_handshake, deletes.map(str::to_owned));
        if method == Some("tools/list") && json.is_some_and(headers::is_modern) {
            self.listings.insert(exchange);
        }
        if self.transport == Transport::Sse && is_endpoint && seen.method == "GET" {
            self.sessions[session].channel.get_or_insert(exchange);
        }
        self.elsewhere.extend(is_elsewhere.then_some(exchange));
        let is_optional = self.transport == Transport::Http && seen.method == "GET";
        if is_optional || seen.credential != Credential::Configured {
            self.may_redirect.insert(exchange);
        }
        self.last_step = step.map(|_| exchange).or(self.last_step);
        observer.sent(step, message, Some(Box::new(seen)));
        let client = self.target.client.clone();
        self.exchanges.launch(exchange, client, request, self.target.message_bytes);
        Ok(Some(exchange))
    }

    /// Opens the session's HTTP+SSE stream if it has none. Without an endpoint, gives its exchange.
    async fn channel(
        &mut self,
        observer: &mut Observer<'_>,
        outgoing: &Outgoing<'_>,
        session: usize,
    ) -> Result<Result<Destination, Option<Exchange>>, Failure> {
        // An answer belongs to the stream that asked, so it opens no new one.
        if self.sessions[session].channel.is_none() && outgoing.step().is_some() {
            let origin = outgoing.headers.iter().find(|(name, _)| name == "origin");
            let draft = RequestDraft {
                overrides: origin.map(std::slice::from_ref).unwrap_or_default(),
                credential: outgoing.step().map(|step| step.token).unwrap_or_default(),
                ..RequestDraft::new("GET")
            };
            self.launch(observer, outgoing.index(), session, draft).await?;
        }
        let Some(channel) = self.sessions[session].channel else {
            return Ok(Err(None));
        };
        // The monitor holds the stream to be owed its endpoint.
        observer.await_end(self, channel).await?;
        if let Some(url) = self.sessions[session].endpoint.clone() {
            return Ok(Ok(Destination::Channel(channel, url)));
        }
        self.sessions[session].channel = None;
        self.close(observer, channel);
        Ok(Err(Some(channel)))
    }

    fn close(&mut self, observer: &mut Observer<'_>, exchange: Exchange) {
        if self.exchanges.close(exchange) && !observer.has_stopped_reading {
            let ending = Ending::ClosedByClient;
            observer.log.record(Event::StreamEnd { exchange, ending });
        }
    }

    /// Keeps a server that floods us with requests, or never ends its streams, from using up our sockets.
    async fn limit_connections(&mut self, observer: &mut Observer<'_>) -> Result<(), Failure> {
        if self.exchanges.open().count() < MAX_CONNECTIONS {
            return Ok(());
        }
        let newest = observer.deadlines.owed().last();
        if let Some(newest) = newest {
            observer.await_end(self, newest).await?;
        }
        let is_spent =
            |open: &Exchange| observer.monitor().reply(*open).is_some() && !observer.is_owed(*open);
        for exchange in self.exchanges.open().filter(is_spent).collect::<Vec<_>>() {
            self.close(observer, exchange);
        }
        Ok(())
    }
}

impl Link for HttpLink {
    const MAX_IN_FLIGHT: usize = 16;

    async fn send(
        &mut self,
        observer: &mut Observer<'_>,
        outgoing: &Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        self.limit_connections(observer).await?;
        let session = match outgoing.cause {
            Cause::Step(_, step) => Some(self.sessions.named(step.session.as_deref())),
            Cause::Request(stream) => stream.and_then(|stream| self.sessions.of(stream)),
        };
        let Some((session, mut draft)) =
            session.and_then(|it| Some((it, self.draft(outgoing, it)?)))
        else {
            return Ok(None);
        };
        if self.transport == Transport::Sse && draft.method == "POST" {
            match self.channel(observer, outgoing, session).await? {
                Ok(destination) => draft.destination = destination,
                Err(refused) => return Ok(refused),
            }
        } else if self.transport == Transport::Http {
            self.prepare_stream(observer, outgoing, session).await?;
        }
        self.launch(observer, outgoing.index(), session, draft).await
    }

    async fn close_stream(
        &mut self,
        observer: &mut Observer<'_>,
        exchange: Exchange,
    ) -> Result<(), Failure> {
        let has_arrived = |link: &Self| !link.exchanges.awaits_head(exchange);
        observer.listen_until(self, Instant::now() + CLOSE_GRACE, has_arrived).await?;
        self.close(observer, exchange);
        Ok(())
    }

    async fn resume_stream(
        &mut self,
        observer: &mut Observer<'_>,
        exchange: Exchange,
        event_id: &str,
    ) -> Result<Option<Exchange>, Failure> {
        let Some(session) = self.sessions.of(exchange) else { return Ok(None) };
        let mut draft = RequestDraft::new("GET");
        self.sessions[session].negotiated.add_headers(&mut draft.headers);
        draft.headers.push(headers::header(LAST_EVENT_HEADER, event_id));
        self.launch(observer, None, session, draft).await
    }

    fn is_open(&self, exchange: Exchange) -> bool {
        self.exchanges.open().any(|open| open == exchange)
    }

    fn is_throttled(&self, exchange: Exchange) -> bool {
        self.throttled == Some(exchange)
    }

    async fn finish(&mut self, observer: &mut Observer<'_>) -> Result<(), Failure> {
        let ends_unanswered =
            self.last_step.is_some_and(|last| observer.monitor().reply(last).is_none());
        if observer.server.is_ours()
            && !observer.is_over()
            && (observer.options.fresh || ends_unanswered)
        {
            let pause =
                if observer.options.fresh { TIME_TO_CRASH_WHEN_FRESH } else { TIME_TO_CRASH };
            observer.listen_until(self, Instant::now() + pause, |_| false).await?;
        }
        let pause = observer.options.client.pause_before_closing;
        if !pause.is_zero() && !observer.is_over() && self.exchanges.open().next().is_some() {
            observer.listen_until(self, Instant::now() + pause, |_| false).await?;
        }
        for exchange in self.exchanges.open().collect::<Vec<_>>() {
            self.close(observer, exchange);
        }
        let was_silent = observer.deadlines.missed_in_a_row > 0;
        self.check_sessions(observer).await?;
        // After a silence, the sessions are deleted in the background.
        if was_silent { Ok(()) } else { self.delete_sessions(observer).await }
    }
}
