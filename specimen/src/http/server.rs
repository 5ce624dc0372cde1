//! The state that all HTTP requests share, and the checks that both HTTP transports make.

use super::auth::Authorization;
use super::recordings::Recordings;
use super::responses::{self, Response, header, plain, with_header};
use super::sessions::Sessions;
use crate::Config;
use crate::call::OutputSender;
use crate::crashes::Exit;
use crate::session::Session;
use crate::task_store::Tasks;
use crate::wire::Input;
use hyper::StatusCode;
use hyper::http::request::Parts;
use mcp_lockstep_spec::Transport;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use tokio::sync::mpsc::UnboundedSender;
use url::Url;

const SMALL_BODY: usize = 32 << 10;
const RATE_LIMIT_PERIOD: u64 = 250;

pub struct Server {
    pub config: Config,
    pub transport: Transport,
    pub authorization: Authorization,
    pub sessions: Arc<Sessions>,
    pub requests: AtomicU64,
    /// Set by a fault, after which every request gets a 504.
    pub is_stuck: AtomicBool,
    /// Numbers SSE events across all streams.
    pub events: Arc<AtomicU64>,
    pub recordings: Recordings,
    /// The tasks of 2026-07-28, which belong to no session.
    pub tasks: Arc<Tasks>,
    pub exit: UnboundedSender<Exit>,
}

/// The path of the transport's MCP endpoint.
pub fn endpoint(transport: Transport) -> &'static str {
    match transport {
        Transport::Sse => "/sse",
        _ => "/mcp",
    }
}

impl Server {
    /// The response to a request that is turned away before its body is parsed.
    pub fn early_response(&self, head: &Parts, body_size: usize) -> Option<Response> {
        if let Some(response) = self.authorization.intercept(head) {
            return Some(response);
        }
        let number = self.requests.fetch_add(1, Ordering::Relaxed) + 1;
        let foreign = header(head, "origin").is_some_and(|origin| !is_local(origin));
        let admits_any =
            self.config.fault("http.origin") || self.config.fault("http.origin-remote");
        if foreign && !admits_any {
            Some(self.error(StatusCode::FORBIDDEN))
        } else if self.is_stuck.load(Ordering::Relaxed) {
            Some(self.error(StatusCode::GATEWAY_TIMEOUT))
        } else if self.config.fault("http.recovers") && body_size > SMALL_BODY {
            self.is_stuck.store(true, Ordering::Relaxed);
            Some(self.error(StatusCode::PAYLOAD_TOO_LARGE))
        } else if self.config.style("small-bodies") && body_size > SMALL_BODY {
            Some(self.error(StatusCode::PAYLOAD_TOO_LARGE))
        } else if self.config.style("rate-limited") && number.is_multiple_of(RATE_LIMIT_PERIOD) {
            Some(with_header(self.error(StatusCode::TOO_MANY_REQUESTS), "retry-after", "0"))
        } else {
            None
        }
    }

    /// An HTTP error for which the specification prescribes no JSON-RPC body.
    pub fn error(&self, status: StatusCode) -> Response {
        match self.config.style("html-errors") {
            true => responses::body(status, "text/html", format!("<html><h1>{status}</h1></html>")),
            false => plain(status),
        }
    }

    /// If the input crashed the session, ends the process before anything is answered.
    pub async fn exit_on_crash(&self, received: Result<(), Exit>) {
        if let Err(exit) = received {
            self.exit.send(exit).ok();
            std::future::pending().await
        }
    }

    pub fn new_session(&self, server_stream: Option<OutputSender>) -> Session {
        let mut session = Session::new(self.config.clone(), server_stream);
        if self.config.fault("tasks.list-exposed") {
            session.tasks = self.tasks.clone();
        }
        session
    }

    pub fn fails_to_parse(&self, input: &Input) -> bool {
        matches!(input, Input::NotJson) && self.config.fault("http.server-error")
    }
}

fn is_local(origin: &str) -> bool {
    let local = |url: Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    Url::parse(origin).is_ok_and(local)
}
