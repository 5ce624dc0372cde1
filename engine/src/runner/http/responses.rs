//! What a client has to learn from an HTTP server's responses.

use super::HttpLink;
use crate::runner::source::Source;
use crate::transport::Signal;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::names::TRY_LATER;
use mcp_lockstep_model::{Ending, Event, Exchange, Headers, Monitor};
use std::task::{Context, Poll};
use url::{Position, Url};

impl Source for HttpLink {
    fn poll_signal(&mut self, context: &mut Context<'_>) -> Poll<Signal> {
        self.exchanges.poll_signal(context)
    }

    fn buffered(&mut self) -> Option<Signal> {
        self.exchanges.buffered()
    }

    fn has_ended(&self) -> bool {
        self.exchanges.has_ended()
    }

    fn notice(&mut self, event: &Event, monitor: &Monitor) -> Result<(), Failure> {
        match event {
            Event::Head { exchange, status, headers } => {
                self.notice_head(*exchange, *status, headers)
            }
            Event::Received { exchange: Some(exchange), message, sse } => {
                if sse.as_ref().is_some_and(|sse| sse.event.as_deref() == Some("endpoint")) {
                    return self.notice_endpoint(*exchange, &message.text());
                }
                if let Some(reply) = monitor.reply(*exchange) {
                    self.sessions.replied(*exchange, reply);
                    if self.listings.remove(exchange) {
                        self.tools.learn(reply);
                    }
                }
                Ok(())
            }
            Event::StreamEnd { ending: Ending::Unreachable(cause), exchange }
                if !self.was_reached && !self.elsewhere.contains(exchange) =>
            {
                let endpoint = crate::secrets::safe_url(&self.endpoint[..Position::AfterPath]);
                Err(Failure::Untestable(format!("cannot connect to {endpoint}: {cause}")))
            }
            Event::StreamEnd { .. } => {
                self.was_reached = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

impl HttpLink {
    fn notice_head(
        &mut self,
        exchange: Exchange,
        status: u16,
        headers: &Headers,
    ) -> Result<(), Failure> {
        self.was_reached = true;
        if TRY_LATER.contains(&status) {
            self.target.back_off(headers);
            self.throttled = Some(exchange);
        }
        if self.elsewhere.contains(&exchange) {
            return Ok(());
        }
        self.sessions.head(exchange, status, headers);
        // A redirect to a page for logging in, or for people to read, is an answer like any other.
        let is_redirect = (300..400).contains(&status) && !self.may_redirect.contains(&exchange);
        match headers.get("location").filter(|_| is_redirect) {
            Some(location) => self.own_url(location, "redirects to").map(drop),
            None => Ok(()),
        }
    }

    fn notice_endpoint(&mut self, exchange: Exchange, location: &str) -> Result<(), Failure> {
        if let Some(session) = self.sessions.of(exchange)
            && self.sessions[session].channel == Some(exchange)
            && self.sessions[session].endpoint.is_none()
        {
            self.sessions[session].endpoint = self.own_url(location.trim(), "takes messages at")?;
        }
        Ok(())
    }

    /// Resolves a URL that the server gave, and refuses one that would take the credentials away.
    fn own_url(&self, location: &str, verb: &str) -> Result<Option<Url>, Failure> {
        match self.endpoint.join(location) {
            Ok(url) if url.origin() != self.endpoint.origin() => Err(Failure::Untestable(format!(
                "the server {verb} another origin, {}, which is not followed: \
                 to test that one, name it with --http",
                url.origin().ascii_serialization()
            ))),
            resolved => Ok(resolved.ok()),
        }
    }
}
