//! The specimen on HTTP: the listener, and the checks that both HTTP transports share.

mod headers;
mod old_sse;
pub mod responses;
mod sessions;
mod streamable;
mod streams;

use super::Config;
use super::auth::Guard;
use super::call::Outlet;
use super::crashes::Exit;
use super::session::Session;
use super::wire::Input;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use mcp_lockstep_spec::Transport;
use responses::{Response, header, plain, with_header};
use sessions::Sessions;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use url::Url;

const SMALL_BODY: usize = 32 << 10;
const RATE_LIMIT_PERIOD: u64 = 250;

struct Server {
    config: Config,
    transport: Transport,
    guard: Guard,
    sessions: Arc<Sessions>,
    requests: AtomicU64,
    is_jammed: AtomicBool,
    /// Numbers SSE events across all streams.
    events: Arc<AtomicU64>,
    exit: UnboundedSender<Exit>,
}

/// The path of the transport's MCP endpoint.
pub fn endpoint(transport: Transport) -> &'static str {
    match transport {
        Transport::Sse => "/sse",
        _ => "/mcp",
    }
}

/// Serves until a fault ends the process.
pub async fn listen(
    listener: TcpListener,
    config: Config,
    transport: Transport,
    guard: Guard,
) -> Exit {
    let (exit, mut exits) = unbounded_channel();
    let server = Arc::new(Server {
        config,
        transport,
        guard,
        sessions: Arc::default(),
        requests: AtomicU64::new(0),
        is_jammed: AtomicBool::new(false),
        events: Arc::default(),
        exit,
    });
    loop {
        tokio::select! {
            Some(exit) = exits.recv() => return exit,
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => drop(tokio::spawn(server.clone().connection(socket))),
                Err(cause) => return Exit::new(1, format!("cannot accept a connection: {cause}")),
            },
        }
    }
}

impl Server {
    async fn connection(self: Arc<Self>, socket: TcpStream) {
        socket.set_nodelay(true).ok();
        let service = service_fn(|request| self.handle(request));
        // A connection that breaks is the client's affair.
        http1::Builder::new().serve_connection(TokioIo::new(socket), service).await.ok();
    }

    async fn handle(&self, request: Request<Incoming>) -> hyper::Result<Response> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        if let Some(response) = self.screen(&head, body.len()) {
            return Ok(response);
        }
        Ok(match self.transport {
            Transport::Sse => self.old_sse(&head, &body).await,
            _ => self.streamable(&head, &body).await,
        })
    }

    /// The answer to a request that gets no further than the door.
    fn screen(&self, head: &Parts, body_size: usize) -> Option<Response> {
        if let Some(response) = self.guard.intercept(head) {
            return Some(response);
        }
        let number = self.requests.fetch_add(1, Ordering::Relaxed) + 1;
        let foreign = header(head, "origin").is_some_and(|origin| !is_local(origin));
        let admits_any =
            self.config.fault("http.origin") || self.config.fault("http.origin-remote");
        if foreign && !admits_any {
            Some(self.error(StatusCode::FORBIDDEN))
        } else if self.is_jammed.load(Ordering::Relaxed) {
            Some(self.error(StatusCode::GATEWAY_TIMEOUT))
        } else if self.config.fault("http.recovers") && body_size > SMALL_BODY {
            self.is_jammed.store(true, Ordering::Relaxed);
            Some(self.error(StatusCode::PAYLOAD_TOO_LARGE))
        } else if self.config.style("small-bodies") && body_size > SMALL_BODY {
            Some(self.error(StatusCode::PAYLOAD_TOO_LARGE))
        } else if self.config.style("rate-limited") && number.is_multiple_of(RATE_LIMIT_PERIOD) {
            Some(with_header(self.error(StatusCode::TOO_MANY_REQUESTS), "retry-after", "0"))
        } else {
            None
        }
    }

    /// A refusal for which no JSON-RPC error is prescribed.
    fn error(&self, status: StatusCode) -> Response {
        match self.config.style("html-errors") {
            true => responses::body(status, "text/html", format!("<html><h1>{status}</h1></html>")),
            false => plain(status),
        }
    }

    /// If the input was fatal, the process ends before anything is answered.
    async fn survive(&self, received: Result<(), Exit>) {
        if let Err(exit) = received {
            self.exit.send(exit).ok();
            std::future::pending().await
        }
    }

    fn new_session(&self, unprompted: Option<Outlet>) -> Session {
        Session::new(self.config.clone(), unprompted)
    }

    fn fails_to_parse(&self, input: &Input) -> bool {
        matches!(input, Input::NotJson) && self.config.fault("http.server-error")
    }
}

fn is_local(origin: &str) -> bool {
    let local = |url: Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    Url::parse(origin).is_ok_and(local)
}
