//! A reverse proxy on loopback, which passes streams on as they come.

use super::recording::Recording;
use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::{self, HeaderMap, HeaderName};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::framing::sse::SseParser;
use mcp_lockstep_core::script::Action;
use mcp_lockstep_core::transcript::RequestRef;
use mcp_lockstep_engine::runner::http::credentials::CredentialHeaders;
use mcp_lockstep_engine::secrets::safe_url;
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_engine::target::{Address, Exit, Server};
use mcp_lockstep_engine::transport::http::{Client, HttpError, Request, Response, decode_headers};
use mcp_lockstep_model::Credential;
use mcp_lockstep_model::names::EVENT_STREAM;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::net::{TcpListener, TcpStream};
use url::{Position, Url};

type Reply = hyper::Response<UnsyncBoxBody<Bytes, HttpError>>;

/// Headers that apply to one connection only, and `Accept-Encoding`, since we have to read the
/// responses.
const NOT_FORWARDED: [HeaderName; 5] = [
    header::HOST,
    header::CONNECTION,
    header::TRANSFER_ENCODING,
    header::EXPECT,
    header::ACCEPT_ENCODING,
];

pub struct Proxy {
    client: Client,
    endpoint: Arc<Url>,
    /// The user's credentials, which are added for a client that sends none.
    credentials: HeaderMap,
    message_bytes: usize,
    recording: Recording,
}

impl Proxy {
    pub fn new(
        settings: &Settings,
        endpoint: Arc<Url>,
        recording: Recording,
    ) -> Result<Self, Failure> {
        let given = match settings.target.url() {
            Some(url) => Address::parse(url)?.url().clone(),
            None => Url::clone(&endpoint),
        };
        let keys = CredentialHeaders::new(&settings.credentials, &given)?;
        Ok(Self {
            client: Client::new(settings.ca_file.as_deref())?,
            endpoint,
            credentials: keys.headers(Credential::Configured).cloned().unwrap_or_default(),
            message_bytes: settings.limits.message_bytes,
            recording,
        })
    }

    /// Serves until the server exits. Only the exit of a server that we started can be seen.
    pub async fn relay(
        self,
        server: &mut Server,
        at: SocketAddr,
        announce: impl FnOnce(&str),
    ) -> Result<Option<Exit>, Failure> {
        let cannot_listen = |cause| Failure::Untestable(format!("cannot listen on {at}: {cause}"));
        let listener = TcpListener::bind(at).await.map_err(cannot_listen)?;
        let bound = listener.local_addr().map_err(cannot_listen)?;
        announce(&format!("http://{bound}{}", self.public_path()));
        let proxy = Arc::new(self);
        loop {
            tokio::select! {
                exit = poll_fn(|context| server.poll_exit(context)) => return Ok(Some(exit)),
                accepted = listener.accept() => {
                    tokio::spawn(proxy.clone().serve(accepted.map_err(cannot_listen)?.0));
                }
            }
        }
    }

    async fn serve(self: Arc<Self>, socket: TcpStream) {
        let _ = socket.set_nodelay(true);
        let service = service_fn(|request| self.forward(request));
        // If the connection breaks, the client notices and handles it.
        let _ = http1::Builder::new().serve_connection(TokioIo::new(socket), service).await;
    }

    async fn forward(&self, request: hyper::Request<Incoming>) -> hyper::Result<Reply> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        // We rewrite `Host`, so the server cannot defend itself against DNS rebinding. The proxy
        // has to do that.
        if !names_loopback(&head.headers) {
            return Ok(plain(StatusCode::FORBIDDEN, "the Host header must name loopback"));
        }
        let request_ref = self
            .action(&head, &body)
            .map(|action| self.recording.client(action, Some(&decode_headers(&head.headers))));
        let recorder = ResponseRecorder {
            recording: self.recording.clone(),
            request_ref: request_ref.unwrap_or_default(),
            events: None,
            body: Vec::new(),
            limit: self.message_bytes,
        };
        Ok(match self.client.send(self.upstream(head, body)).await {
            Ok(response) => recorder.pass_on(response),
            Err(cause) => {
                recorder.end();
                plain(StatusCode::BAD_GATEWAY, &format!("the server did not answer: {cause}"))
            }
        })
    }

    /// The step to record. It is none for a request that is only passed on, such as those of an
    /// OAuth flow.
    fn action(&self, head: &Parts, body: &[u8]) -> Option<Action> {
        let at_endpoint = self.is_endpoint(head);
        let bodiless = || Action::Http { method: head.method.to_string(), url: None };
        match head.method {
            // HTTP+SSE posts its messages to a second path.
            Method::POST => Some(Action::captured(body)).filter(|action| {
                at_endpoint
                    || matches!(action, Action::Send(message) if message.get("jsonrpc").is_some())
            }),
            // A GET before any message opens HTTP+SSE, as the runner does by itself.
            Method::GET | Method::DELETE if at_endpoint && !self.recording.is_empty() => {
                Some(bodiless())
            }
            _ => None,
        }
    }

    fn is_endpoint(&self, head: &Parts) -> bool {
        let path = head.uri.path().trim_end_matches('/');
        [self.endpoint.path(), self.public_path()].iter().any(|it| it.trim_end_matches('/') == path)
    }

    /// The path that the client is told to use: the server's own, unless that may hold a secret.
    fn public_path(&self) -> &str {
        let place = &self.endpoint[..Position::AfterPath];
        if safe_url(place) == place { self.endpoint.path() } else { "/mcp" }
    }

    fn upstream(&self, head: Parts, body: Bytes) -> Request {
        let mut url = Url::clone(&self.endpoint);
        if head.uri.path() != self.public_path() {
            url.set_path(head.uri.path());
        }
        if head.uri.query().is_some() || !self.is_endpoint(&head) {
            url.set_query(head.uri.query());
        }
        let mut headers = forwarded(head.headers);
        for (name, value) in &self.credentials {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        Request { method: head.method, url: Arc::new(url), headers, body }
    }
}

/// Reads a response on its way to the client. Dropping it early means that the client hung up.
struct ResponseRecorder {
    recording: Recording,
    request_ref: RequestRef,
    /// Set for an event stream; any other body is gathered whole.
    events: Option<SseParser>,
    body: Vec<u8>,
    limit: usize,
}

impl ResponseRecorder {
    fn pass_on(mut self, mut response: Response) -> Reply {
        let headers = decode_headers(&response.headers);
        self.events = headers.is_type(EVENT_STREAM).then(|| SseParser::new(self.limit));
        let (status, request_ref) = (response.status, self.request_ref);
        if status == StatusCode::UNAUTHORIZED {
            self.recording.update(|builder| builder.retract(request_ref));
            self.request_ref = RequestRef::default();
        } else {
            self.recording.update(|builder| builder.response_headers(request_ref, &headers));
        }
        let mut headers = forwarded(std::mem::take(&mut response.headers));
        // Without a length, the client cannot see the end of the body before we have recorded it.
        headers.remove(header::CONTENT_LENGTH);
        // The body is passed on as we read it, which is decompressed.
        headers.remove(header::CONTENT_ENCODING);
        let chunks =
            futures_util::stream::unfold((self, response), async |(mut recorder, mut response)| {
                let chunk = response.chunk().await.transpose();
                match &chunk {
                    Some(Ok(bytes)) => recorder.read(bytes),
                    _ => recorder.end(),
                }
                Some((chunk?.map(Frame::data), (recorder, response)))
            });
        let mut reply = Reply::new(StreamBody::new(chunks).boxed_unsync());
        (*reply.status_mut(), *reply.headers_mut()) = (status, headers);
        reply
    }

    /// A message over the limit is passed on unread.
    fn read(&mut self, chunk: &[u8]) {
        if let Some(events) = &mut self.events {
            let _ =
                events.push(chunk, |event| self.recording.server(self.request_ref, &event.data));
        } else if self.body.len() <= self.limit {
            self.body.extend_from_slice(chunk);
        }
    }

    fn end(&self) {
        self.recording.server(self.request_ref, &self.body);
        self.recording.update(|builder| builder.response_ended(self.request_ref));
    }
}

impl Drop for ResponseRecorder {
    fn drop(&mut self) {
        self.recording.update(|builder| builder.client_disconnected(self.request_ref));
    }
}

fn forwarded(mut headers: HeaderMap) -> HeaderMap {
    for name in NOT_FORWARDED {
        headers.remove(name);
    }
    headers
}

fn names_loopback(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    host.is_some_and(|host| {
        Address::parse(&format!("http://{host}")).is_ok_and(|at| at.is_loopback())
    })
}

fn plain(status: StatusCode, text: &str) -> Reply {
    let body = Full::from(format!("mcp-lockstep record: {text}\n"));
    let mut reply = Reply::new(body.map_err(|never| match never {}).boxed_unsync());
    *reply.status_mut() = status;
    reply
}
