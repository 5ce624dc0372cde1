//! A case over Streamable HTTP, or over HTTP+SSE.

mod cleanup;
mod closing;
pub mod credentials;
pub mod headers;
mod incoming;
mod listening;
mod request;
mod sessions;
mod site;

pub use request::ORIGIN_HOLE;
pub(super) use site::Site;

use super::link::{Cause, Link, Outgoing};
use super::watch::Watch;
use crate::transport::http::flights::Flights;
use headers::Tools;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Step};
use mcp_lockstep_model::names::SESSION_HEADER;
use mcp_lockstep_model::{Credential, Ending, Event, Exchange, Facts};
use mcp_lockstep_spec::Transport;
use request::{Draft, Place, fill_origin};
use sessions::Sessions;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use url::Url;

/// For a request to reach the server before its stream is closed.
const CLOSE_GRACE: Duration = Duration::from_millis(50);
/// For a server of ours to die of the last message, and not in the next case.
const LAST_BREATH: Duration = Duration::from_millis(20);
const LAST_BREATH_ALONE: Duration = Duration::from_millis(150);
/// Connections at once, beyond which answers to the server's requests wait.
const MAX_CONNECTIONS: usize = 64;

pub(super) struct HttpLink {
    site: Arc<Site>,
    endpoint: Arc<Url>,
    transport: Transport,
    flights: Flights,
    sessions: Sessions,
    tools: Tools,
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
        site: Arc<Site>,
        endpoint: Arc<Url>,
        transport: Transport,
        facts: Arc<Facts>,
        steps: &[&Step],
    ) -> Self {
        Self {
            site,
            endpoint,
            transport,
            flights: Flights::default(),
            sessions: Sessions::default(),
            tools: Tools::new(facts),
            elsewhere: HashSet::new(),
            may_redirect: HashSet::new(),
            sessions_with_a_get: listening::sessions_with_a_get(steps),
            listings: HashSet::new(),
            throttled: None,
            was_reached: false,
            last_step: None,
        }
    }

    /// None for an origin that the user has not allowed.
    fn place(&self, url: Option<&str>) -> Option<Place> {
        let Some(url) = url else {
            return Some(Place::Endpoint);
        };
        let url = self.endpoint.join(&fill_origin(url, &self.endpoint)).ok()?;
        if url == *self.endpoint {
            return Some(Place::Endpoint);
        }
        let is_allowed = url.origin() == self.endpoint.origin() || self.site.allows(&url);
        is_allowed.then_some(Place::Elsewhere(url))
    }

    fn draft<'a>(&self, outgoing: &'a Outgoing<'_>, session: usize) -> Option<Draft<'a>> {
        let mut draft = match outgoing.step().map(|step| &step.action) {
            Some(Action::Http { method, url }) => {
                Draft { place: self.place(url.as_deref())?, ..Draft::new(method) }
            }
            _ => Draft::new("POST"),
        };
        draft.message = outgoing.message.clone();
        draft.overrides = &outgoing.headers;
        draft.credential = outgoing.step().map(|step| step.token).unwrap_or_default();
        let modern = outgoing.message.json().filter(|json| headers::is_modern(json));
        match (&draft.place, self.transport, modern) {
            (Place::Elsewhere(_), ..) => {
                draft.headers = vec![headers::header("accept", "application/json")]
            }
            (_, Transport::Sse, _) => {}
            (_, _, Some(message)) => self.tools.add_headers(message, &mut draft.headers),
            (_, _, None) => self.sessions[session].agreement.add_headers(&mut draft.headers),
        }
        Some(draft)
    }

    async fn launch(
        &mut self,
        watch: &mut Watch<'_>,
        step: Option<usize>,
        session: usize,
        draft: Draft<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        if let Some(turn) = self.site.book_turn() {
            watch.linger(self, turn, |_| false).await?;
            watch.clock.restart();
        }
        let is_endpoint = matches!(draft.place, Place::Endpoint);
        let is_elsewhere = matches!(draft.place, Place::Elsewhere(_));
        let message = draft.message.clone();
        let finished = draft.finish(&self.site, &self.endpoint);
        let Some((seen, request)) = finished.filter(|_| !watch.is_deaf) else {
            return Ok(None);
        };
        let deletes = seen.headers.get(SESSION_HEADER).filter(|_| seen.method == "DELETE");
        let exchange = watch.journal.next_exchange();
        let json = message.json();
        let method = json.and_then(|json| json["method"].as_str());
        let is_greeting = method == Some("initialize");
        self.sessions.sent(exchange, session, is_greeting, deletes.map(str::to_owned));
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
        watch.sent(step, message, Some(Box::new(seen)));
        let client = self.site.client.clone();
        self.flights.launch(exchange, client, request, self.site.message_bytes);
        Ok(Some(exchange))
    }

    /// Opens the session's HTTP+SSE stream if it has none. Without an endpoint, gives its exchange.
    async fn channel(
        &mut self,
        watch: &mut Watch<'_>,
        outgoing: &Outgoing<'_>,
        session: usize,
    ) -> Result<Result<Place, Option<Exchange>>, Failure> {
        // An answer belongs to the stream that asked, so it opens no new one.
        if self.sessions[session].channel.is_none() && outgoing.step().is_some() {
            let origin = outgoing.headers.iter().find(|(name, _)| name == "origin");
            let draft = Draft {
                overrides: origin.map(std::slice::from_ref).unwrap_or_default(),
                credential: outgoing.step().map(|step| step.token).unwrap_or_default(),
                ..Draft::new("GET")
            };
            self.launch(watch, outgoing.index(), session, draft).await?;
        }
        let Some(channel) = self.sessions[session].channel else {
            return Ok(Err(None));
        };
        // The monitor holds the stream to be owed its endpoint.
        watch.settle(self, channel).await?;
        if let Some(url) = self.sessions[session].endpoint.clone() {
            return Ok(Ok(Place::Channel(channel, url)));
        }
        self.sessions[session].channel = None;
        self.close(watch, channel);
        Ok(Err(Some(channel)))
    }

    fn close(&mut self, watch: &mut Watch<'_>, exchange: Exchange) {
        if self.flights.close(exchange) && !watch.is_deaf {
            let ending = Ending::ClosedByClient;
            watch.journal.record(Event::StreamEnd { exchange, ending });
        }
    }

    /// Keeps a server that floods us with requests, or never ends its streams, from using up our sockets.
    async fn limit_connections(&mut self, watch: &mut Watch<'_>) -> Result<(), Failure> {
        if self.flights.open().count() < MAX_CONNECTIONS {
            return Ok(());
        }
        let newest = watch.clock.owed().last();
        if let Some(newest) = newest {
            watch.settle(self, newest).await?;
        }
        let is_spent =
            |open: &Exchange| watch.monitor().reply(*open).is_some() && !watch.is_owed(*open);
        for exchange in self.flights.open().filter(is_spent).collect::<Vec<_>>() {
            self.close(watch, exchange);
        }
        Ok(())
    }
}

impl Link for HttpLink {
    const MAX_IN_FLIGHT: usize = 16;

    async fn send(
        &mut self,
        watch: &mut Watch<'_>,
        outgoing: &Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        self.limit_connections(watch).await?;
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
            match self.channel(watch, outgoing, session).await? {
                Ok(place) => draft.place = place,
                Err(refused) => return Ok(refused),
            }
        } else if self.transport == Transport::Http {
            self.prepare_stream(watch, outgoing, session).await?;
        }
        self.launch(watch, outgoing.index(), session, draft).await
    }

    async fn close_stream(
        &mut self,
        watch: &mut Watch<'_>,
        exchange: Exchange,
    ) -> Result<(), Failure> {
        let has_arrived = |link: &Self| !link.flights.awaits_head(exchange);
        watch.linger(self, Instant::now() + CLOSE_GRACE, has_arrived).await?;
        self.close(watch, exchange);
        Ok(())
    }

    fn is_throttled(&self, exchange: Exchange) -> bool {
        self.throttled == Some(exchange)
    }

    async fn finish(&mut self, watch: &mut Watch<'_>) -> Result<(), Failure> {
        let ends_unanswered =
            self.last_step.is_some_and(|last| watch.monitor().reply(last).is_none());
        if watch.server.is_ours() && !watch.is_over() && (watch.options.fresh || ends_unanswered) {
            let breath = if watch.options.fresh { LAST_BREATH_ALONE } else { LAST_BREATH };
            watch.linger(self, Instant::now() + breath, |_| false).await?;
        }
        for exchange in self.flights.open().collect::<Vec<_>>() {
            self.close(watch, exchange);
        }
        let was_silent = watch.clock.silences > 0;
        self.check_sessions(watch).await?;
        // After a silence, the sessions are deleted in the background.
        if was_silent { Ok(()) } else { self.delete_sessions(watch).await }
    }
}
