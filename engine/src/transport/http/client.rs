//! Sends a request, follows safe redirects, and reads the response.

use super::connection::{Connection, IdleConnections};
use super::decompression::Decompressor;
use super::error::HttpError;
use super::tls::Tls;
use bytes::Bytes;
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, StatusCode};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::Headers;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use url::{Position, Url};

const MAX_REDIRECTS: usize = 5;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub url: Arc<Url>,
    /// `host`, `content-length` and `accept-encoding` are added when they are missing.
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// Clones share their idle connections.
#[derive(Clone)]
pub struct Client {
    tls: Arc<Tls>,
    idle: Arc<IdleConnections>,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    /// The error names a content coding that we cannot decode.
    decompressor: Result<Option<Decompressor>, String>,
    connection: Option<Connection>,
    idle: Arc<IdleConnections>,
}

impl Client {
    /// Trusts the system's certificates and those in `ca_file`.
    pub fn new(ca_file: Option<&Path>) -> Result<Self, Failure> {
        Ok(Self { tls: Arc::new(Tls::new(ca_file)?), idle: Arc::default() })
    }

    /// Follows a redirect only if it keeps both the origin and the method.
    pub async fn send(&self, mut request: Request) -> Result<Response, HttpError> {
        for _ in 0..MAX_REDIRECTS {
            let mut response = self.send_once(&request).await?;
            match response.same_request_at(&request) {
                Some(url) => request.url = Arc::new(url),
                None => return Ok(response),
            }
            if response.body.is_end_stream() {
                response.release();
            }
        }
        self.send_once(&request).await
    }

    async fn send_once(&self, request: &Request) -> Result<Response, HttpError> {
        let Some(idle) = self.idle.take(&request.url).await else {
            return self.send_afresh(request).await;
        };
        match self.send_on(idle, request).await {
            // A server may close an idle connection at any moment, so only a new one shows a fault.
            Err(broken @ HttpError::Broken(_)) => match self.send_afresh(request).await {
                Err(HttpError::Unreachable(_)) => Err(broken),
                outcome => outcome,
            },
            outcome => outcome,
        }
    }

    async fn send_afresh(&self, request: &Request) -> Result<Response, HttpError> {
        // Boxed, so that the common path does not carry room for a TLS handshake.
        let connection = Box::pin(Connection::open(&request.url, &self.tls)).await?;
        self.send_on(connection, request).await
    }

    async fn send_on(
        &self,
        mut connection: Connection,
        request: &Request,
    ) -> Result<Response, HttpError> {
        let (head, body) = connection.send(request.to_hyper()?).await?.into_parts();
        Ok(Response {
            status: head.status,
            decompressor: Decompressor::for_response(&head.headers),
            headers: head.headers,
            body,
            connection: Some(connection),
            idle: self.idle.clone(),
        })
    }
}

impl Request {
    fn to_hyper(&self) -> Result<hyper::Request<Full<Bytes>>, HttpError> {
        let unusable = || HttpError::Unreachable("the URL cannot be put in a request".into());
        let mut request = hyper::Request::new(Full::new(self.body.clone()));
        *request.method_mut() = self.method.clone();
        let path = &self.url[Position::BeforePath..Position::AfterQuery];
        *request.uri_mut() = path.parse().map_err(|_| unusable())?;
        let headers = request.headers_mut();
        headers.clone_from(&self.headers);
        let host = HeaderValue::from_str(&self.url[Position::BeforeHost..Position::AfterPort]);
        let host = host.map_err(|_| unusable())?;
        headers.entry(header::HOST).or_insert(host);
        // A request without this header lets the server choose any compression.
        headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        if self.method == Method::POST && self.body.is_empty() {
            headers.entry(header::CONTENT_LENGTH).or_insert(0.into());
        }
        Ok(request)
    }
}

impl Response {
    /// The next piece of the body, decompressed, or none at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, HttpError> {
        std::future::poll_fn(|context| self.poll_chunk(context)).await
    }

    pub(super) fn poll_chunk(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<Option<Bytes>, HttpError>> {
        loop {
            if let Ok(Some(decompressor)) = &mut self.decompressor {
                let corrupt = |cause| HttpError::Broken(format!("bad compressed body: {cause}"));
                if let Some(decoded) = decompressor.next_chunk().map_err(corrupt)? {
                    return Poll::Ready(Ok(Some(decoded)));
                }
            }
            if let Some(connection) = &mut self.connection {
                connection.drive(context);
            }
            let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(context)) else {
                self.release();
                return Poll::Ready(Ok(None));
            };
            let Ok(bytes) = frame?.into_data() else { continue };
            match &mut self.decompressor {
                Ok(None) => return Poll::Ready(Ok(Some(bytes))),
                Ok(Some(decompressor)) => decompressor.push(bytes),
                Err(coding) => return Poll::Ready(Err(HttpError::UnknownCoding(coding.clone()))),
            }
        }
    }

    fn release(&mut self) {
        if let Some(connection) = self.connection.take() {
            self.idle.put(connection);
        }
    }

    /// Where a redirect asks for this very request to be sent again, within its origin.
    fn same_request_at(&self, request: &Request) -> Option<Url> {
        let keeps_method = match self.status.as_u16() {
            307 | 308 => true,
            301..=303 => request.method == Method::GET,
            _ => false,
        };
        let location = self.headers.get(header::LOCATION).filter(|_| keeps_method);
        let url = request.url.join(location?.to_str().ok()?).ok()?;
        (url.origin() == request.url.origin()).then_some(url)
    }
}

/// Reads each byte as one character, so that [`encode_header`] gives the same bytes back.
pub fn decode_headers(headers: &HeaderMap) -> Headers {
    let decode = |(name, value): (&HeaderName, &HeaderValue)| {
        let latin1 = || value.as_bytes().iter().copied().map(char::from).collect();
        let text = value.to_str().map_or_else(|_| latin1(), str::to_owned);
        (name.as_str().to_owned(), text)
    };
    Headers(headers.iter().map(decode).collect())
}

/// None if HTTP cannot carry the name or the value.
pub fn encode_header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let latin1 = || value.chars().map(|c| u8::try_from(c).ok()).collect();
    let bytes: Option<Vec<u8>> = if value.is_ascii() { None } else { latin1() };
    let value = HeaderValue::from_bytes(bytes.as_deref().unwrap_or(value.as_bytes()));
    Some((name.parse().ok()?, value.ok()?))
}
