//! One request as the model sees it, and as it goes on the wire.

use super::credentials::without_secrets;
use super::headers::{self, HeaderList};
use super::target::HttpTarget;
use crate::transport::http::{Request, encode_header};
use bytes::Bytes;
use mcp_lockstep_model::{Credential, Exchange, Headers, HttpRequest, Message};
use std::sync::Arc;
use url::{Position, Url};

pub const ORIGIN_HOLE: &str = "{origin}";

pub struct RequestDraft<'a> {
    pub method: &'a str,
    pub destination: Destination,
    pub headers: HeaderList,
    pub overrides: &'a [(String, Option<String>)],
    pub credential: Credential,
    pub message: Arc<Message>,
}

pub enum Destination {
    Endpoint,
    /// Where the HTTP+SSE stream of this exchange said to post.
    Channel(Exchange, Url),
    /// Anywhere else, which gets none of the user's credentials.
    Elsewhere(Url),
}

/// Lets a message's bytes be a request's body without a copy.
struct Body(Arc<Message>);

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl<'a> RequestDraft<'a> {
    /// A request to the MCP endpoint, without a body.
    pub fn new(method: &'a str) -> Self {
        Self {
            method,
            destination: Destination::Endpoint,
            headers: headers::basic(method),
            overrides: &[],
            credential: Credential::Configured,
            message: Arc::default(),
        }
    }

    /// None if it needs a token that the user did not supply, or its method is no HTTP method.
    pub fn finish(
        mut self,
        target: &HttpTarget,
        endpoint: &Arc<Url>,
    ) -> Option<(HttpRequest, Request)> {
        let mut wire = match self.destination {
            Destination::Elsewhere(_) => target.credentials.elsewhere.clone(),
            _ => target.credentials.headers(self.credential)?.clone(),
        };
        self.headers.retain(|(name, _)| !wire.contains_key(name));
        for (name, value) in self.overrides {
            wire.remove(name);
            self.headers.retain(|(derived, _)| derived != name);
            let value = value.as_ref().map(|value| fill_origin(value, endpoint));
            self.headers.extend(value.map(|value| (name.clone(), value)));
        }
        // What HTTP cannot carry is left out of the record too, which must show what was sent.
        self.headers.retain(|(name, value)| {
            let encoded = encode_header(name, value);
            encoded.map(|(name, value)| wire.try_append(name, value)).is_some_and(|it| it.is_ok())
        });
        let is_about_auth = self.credential != Credential::Configured
            || matches!(self.destination, Destination::Elsewhere(_));
        let (url, channel) = match self.destination {
            Destination::Endpoint => (None, None),
            Destination::Channel(channel, url) => (Some(url), Some(channel)),
            Destination::Elsewhere(url) => (Some(url), None),
        };
        let seen = HttpRequest {
            method: self.method.to_owned(),
            url: url.as_ref().map(|url| shown(url, endpoint)),
            headers: Headers(self.headers),
            credential: self.credential,
            channel,
            endpoint: is_about_auth.then(|| endpoint[..Position::AfterPath].to_owned()),
        };
        let mut url = url.map_or_else(|| endpoint.clone(), Arc::new);
        if self.credential != Credential::Configured {
            url = Arc::new(without_secrets(&url));
        }
        let request = Request {
            method: self.method.parse().ok()?,
            url,
            headers: wire,
            body: Bytes::from_owner(Body(self.message)),
        };
        Some((seen, request))
    }
}

pub fn fill_origin(text: &str, endpoint: &Url) -> String {
    text.replace(ORIGIN_HOLE, &endpoint[..Position::BeforePath])
}

fn shown(url: &Url, endpoint: &Url) -> String {
    if url.origin() == endpoint.origin() {
        return format!("{ORIGIN_HOLE}{}", &url[Position::BeforePath..]);
    }
    url.to_string()
}
