//! Streamable HTTP, with sessions for the legacy revisions and without for 2026-07-28.

use super::responses::{Response, body, empty, header, holding, json, with_header};
use super::server::Server;
use super::sessions::Shared;
use super::streams::Numbering;
use super::{headers, streams};
use crate::call::{Output, emit};
use crate::modern;
use crate::session::{Phase, Session};
use crate::wire::{
    INVALID_PARAMS, INVALID_REQUEST, Input, METHOD_NOT_FOUND, MISSING_CAPABILITY, Message,
    PARSE_ERROR, Request, RpcError, UNSUPPORTED_VERSION,
};
use futures_util::{StreamExt, stream};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use mcp_lockstep_spec::Revision;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

const SESSION: &str = "mcp-session-id";

/// The facts about a POST that decide the form of its response.
struct Posted {
    /// The method, if the body is a single request.
    method: Option<String>,
    modern: bool,
    wants_answer: bool,
    /// Whether its revision has streams begin with a priming event.
    is_primed: bool,
}

impl Server {
    pub(super) async fn streamable(&self, head: &Parts, bytes: &[u8]) -> Response {
        match head.uri.path() {
            "/mcp" if self.config.style("redirect") => {
                return with_header(empty(StatusCode::TEMPORARY_REDIRECT), "location", "/mcp/");
            }
            "/mcp" | "/mcp/" => {}
            _ => return self.error(StatusCode::NOT_FOUND),
        }
        let style = |name| self.config.style(name);
        let sessions = self.config.latest_legacy().is_some() && !style("no-sessions");
        let response = match head.method {
            Method::POST => self.post(head, Input::parse(bytes, &self.config)).await,
            Method::GET if sessions && !style("no-get-stream") => self.get(head).await,
            Method::DELETE if sessions && !style("delete-405") => self.delete(head).await,
            _ if self.config.fault("http.legacy-traffic") => Err(StatusCode::BAD_REQUEST),
            _ => Err(StatusCode::METHOD_NOT_ALLOWED),
        };
        response.unwrap_or_else(|status| self.error(status))
    }

    async fn post(&self, head: &Parts, input: Input) -> Result<Response, StatusCode> {
        if self.fails_to_parse(&input) {
            return Err(StatusCode::INTERNAL_SERVER_ERROR);
        }
        let request = input.request();
        if self.is_modern(head, request) {
            if let Some(request) = request
                && let Err(refusal) = headers::check(head, request, &self.config)
            {
                return Ok(self.bad_request(&refusal, request));
            }
            let mut session = self.new_session(None);
            (session.phase, session.tasks) = (Phase::ModernOnly, self.tasks.clone());
            let session = Shared::new(session.into());
            let response = self.exchange(&session, input).await;
            // A subscription lasts as long as its session, so the response has to hold on to that.
            return Ok(holding(response, session));
        }
        let revision = self.header_revision(head)?;
        let opening = request.is_some_and(|request| request.method == "initialize");
        let stateless = self.config.style("no-sessions");
        if opening && (stateless || header(head, SESSION).is_none()) {
            return Ok(self.open(input).await);
        }
        let session = match (stateless, request) {
            (true, _) => Shared::new(self.stateless_session(revision).into()),
            (false, Some(request))
                if header(head, SESSION).is_none()
                    && !self.config.fault("http.session-missing") =>
            {
                // The code also suits a modern client that left out its `_meta`.
                return Ok(self.bad_request(&RpcError::invalid("no session id"), request));
            }
            (false, _) => self.session(head).await?,
        };
        if self.config.fault("http.session-dropped")
            && request.is_some_and(|request| request.method == "prompts/get")
        {
            self.sessions.close(header(head, SESSION).unwrap_or_default(), &self.config).await;
            return Ok(self.event_stream(String::new(), stream::empty(), Numbering::None));
        }
        Ok(self.exchange(&session, input).await)
    }

    fn is_modern(&self, head: &Parts, request: Option<&Request>) -> bool {
        let by_header = header(head, headers::VERSION) == Some(Revision::MODERN.as_str())
            && header(head, SESSION).is_none()
            && request.is_none_or(|request| request.method != "initialize");
        self.config.latest_legacy().is_none()
            || self.config.serves_modern()
                && (by_header || request.is_some_and(modern::has_modern_meta))
    }

    fn bad_request(&self, refusal: &RpcError, request: &Request) -> Response {
        json(StatusCode::BAD_REQUEST, refusal.response(Some(&request.id), &self.config))
    }

    fn header_revision(&self, head: &Parts) -> Result<Option<Revision>, StatusCode> {
        let Some(named) = header(head, headers::VERSION) else {
            return Ok(None);
        };
        let mut legacy = self.config.revisions().filter(|r| !r.is_modern());
        match legacy.find(|revision| revision.as_str() == named) {
            None if !self.config.fault("http.version-header") => Err(StatusCode::BAD_REQUEST),
            revision => Ok(revision),
        }
    }

    fn stateless_session(&self, revision: Option<Revision>) -> Session {
        let mut session = self.new_session(None);
        session.phase = Phase::Ready;
        session.revision = revision.or(Some(Revision::V2025_03_26));
        session
    }

    async fn open(&self, initialize: Input) -> Response {
        let session = Shared::new(self.new_session(None).into());
        let response = self.exchange(&session, initialize).await;
        if session.lock().await.revision.is_none() || self.config.style("no-sessions") {
            return response;
        }
        with_header(response, SESSION, &self.sessions.open(session, &self.config).await)
    }

    async fn session(&self, head: &Parts) -> Result<Shared, StatusCode> {
        let id = header(head, SESSION).ok_or(match self.config.fault("http.session-missing") {
            true => StatusCode::NOT_FOUND,
            false => StatusCode::BAD_REQUEST,
        })?;
        self.sessions.get(id).await.ok_or_else(|| {
            match self.config.fault("http.session-unknown") && !self.sessions.was_issued(id) {
                true => StatusCode::BAD_REQUEST,
                false => StatusCode::NOT_FOUND,
            }
        })
    }

    async fn get(&self, head: &Parts) -> Result<Response, StatusCode> {
        self.header_revision(head)?;
        let session = self.session(head).await?;
        if self.config.fault("http.get-stream") {
            return Ok(body(StatusCode::OK, "text/html", "<p>It works.</p>".into()));
        }
        let is_listening =
            session.lock().await.server_stream.as_ref().is_some_and(|it| !it.is_closed());
        let (response, fault) = match header(head, "last-event-id").filter(|_| self.is_resumable())
        {
            Some(id) => (self.resume(&session, id).await, "http.session-survives:resuming"),
            None if is_listening && self.config.fault("http.session-survives") => {
                (Err(StatusCode::CONFLICT), "http.session-survives")
            }
            None => return Ok(self.listen(&session).await),
        };
        if response.is_err() && self.config.fault(fault) {
            self.sessions.close(header(head, SESSION).unwrap_or_default(), &self.config).await;
        }
        response
    }

    /// Opens the stream for messages that belong to no request. It replaces any earlier one.
    async fn listen(&self, session: &Shared) -> Response {
        let (sender, outputs) = unbounded_channel();
        if self.config.fault("http.get-no-response") {
            let keep_alive = r#"{"jsonrpc":"2.0","id":"keep-alive","result":{}}"#;
            emit(&sender, Output::Reply(keep_alive.into(), None));
        }
        session.lock().await.server_stream = Some(sender);
        self.event_stream(String::new(), streams::messages(None, outputs), Numbering::Plain)
    }

    async fn delete(&self, head: &Parts) -> Result<Response, StatusCode> {
        self.header_revision(head)?;
        self.session(head).await?;
        let id = header(head, SESSION).unwrap_or_default();
        self.sessions.close(id, &self.config).await;
        Ok(empty(match self.config.style("delete-204") {
            true => StatusCode::NO_CONTENT,
            false => StatusCode::OK,
        }))
    }

    /// Passes the input to the session, and turns its output into a response.
    async fn exchange(&self, session: &Shared, input: Input) -> Response {
        let (sender, mut outputs) = unbounded_channel();
        let posted = {
            let mut session = session.lock().await;
            let posted = Posted::of(&input, &session);
            self.exit_on_crash(session.receive(input, &sender)).await;
            posted
        };
        drop(sender);
        let first = match self.config.style("json-replies") || !posted.wants_answer {
            true => outputs.recv().await,
            false => outputs.try_recv().ok(),
        };
        let lost =
            self.config.fault("http.stream-reply") && !posted.modern && posted.is("prompts/get");
        let is_poll = posted.is("tasks/get") && !self.config.fault("tasks.get-json");
        let prefers_streams = self.config.style("sse-replies") || self.is_resumable();
        let streamed = (prefers_streams && !is_poll) || !outputs.is_empty();
        match first {
            None if posted.wants_answer => self.reply_stream(session, None, outputs, &posted),
            None if self.config.fault("http.accepted") => json(StatusCode::OK, "{}".into()),
            None => empty(StatusCode::ACCEPTED),
            Some(_) if lost => self.event_stream(String::new(), stream::empty(), Numbering::None),
            Some(Output::Reply(text, code)) if code.is_some() || !streamed => {
                self.reply(text, code, &posted)
            }
            first => self.reply_stream(session, first, outputs, &posted),
        }
    }

    fn reply(&self, text: String, code: Option<i64>, posted: &Posted) -> Response {
        let fault = |name| self.config.fault(name);
        let status = match code {
            None if fault("http.content-type") && posted.is("prompts/list") => {
                return body(StatusCode::OK, "text/plain", text);
            }
            Some(UNSUPPORTED_VERSION) if fault("http.error-body") => {
                return self.error(StatusCode::BAD_REQUEST);
            }
            Some(PARSE_ERROR | INVALID_REQUEST) => StatusCode::BAD_REQUEST,
            _ if !posted.modern => StatusCode::OK,
            Some(METHOD_NOT_FOUND) if !fault("http.modern-status") => StatusCode::NOT_FOUND,
            Some(INVALID_PARAMS | UNSUPPORTED_VERSION | MISSING_CAPABILITY) => {
                StatusCode::BAD_REQUEST
            }
            _ => StatusCode::OK,
        };
        json(status, text)
    }

    fn reply_stream(
        &self,
        session: &Shared,
        first: Option<Output>,
        rest: UnboundedReceiver<Output>,
        posted: &Posted,
    ) -> Response {
        let lingering = stream::pending().take(self.config.fault("http.stream-closes").into());
        let takes_a_while = first.is_none();
        let messages = streams::messages(first, rest).chain(lingering);
        let numbering = match posted {
            Posted { modern: true, .. } => Numbering::None,
            _ if self.is_resumable() => {
                return self.resumable_stream(session, messages, posted.is_primed, takes_a_while);
            }
            Posted { is_primed: true, .. } => Numbering::Primed,
            _ => Numbering::Plain,
        };
        self.event_stream(String::new(), messages, numbering)
    }
}

impl Posted {
    fn of(input: &Input, session: &Session) -> Self {
        let asks = |message: &Message| matches!(message, Message::Request(_));
        Self {
            method: input.request().map(|request| request.method.clone()),
            modern: session.phase == Phase::ModernOnly,
            is_primed: session.revision == Some(Revision::V2025_11_25)
                && !session.config.fault("http.priming"),
            wants_answer: match input {
                Input::One(message) => asks(message),
                Input::Batch(members) => members.iter().any(asks),
                Input::NotJson | Input::NotUtf8 => false,
            },
        }
    }

    fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }
}
