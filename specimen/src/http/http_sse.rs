//! The HTTP+SSE transport of 2024-11-05: all of the server's messages go on one stream.

use super::responses::{Response, empty};
use super::server::{Server, endpoint};
use super::sessions::Shared;
use super::streams::{self, Numbering};
use crate::wire::Input;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use tokio::sync::mpsc::unbounded_channel;

const MESSAGES: &str = "/messages";

impl Server {
    pub(super) async fn http_sse(&self, head: &Parts, body: &[u8]) -> Response {
        let at_endpoint = head.uri.path() == endpoint(self.transport);
        match head.method {
            Method::GET if at_endpoint => self.open_stream().await,
            _ if at_endpoint => self.error(StatusCode::METHOD_NOT_ALLOWED),
            Method::POST if head.uri.path() == MESSAGES => self.take_message(head, body).await,
            _ => self.error(StatusCode::NOT_FOUND),
        }
    }

    async fn open_stream(&self) -> Response {
        let (sender, outputs) = unbounded_channel();
        let session = Shared::new(self.new_session(Some(sender.clone())).into());
        let id = self.sessions.open(session, &self.config).await;
        let mut opening = format!("event: endpoint\ndata: {MESSAGES}?session={id}\n\n");
        if self.config.fault("http.sse-endpoint") {
            opening.insert_str(0, "event: endpoint\ndata: http://127.0.0.1:undefined/\n\n");
        }
        if self.config.style("odd-sse") {
            opening.insert_str(0, "retry: 1000\ndata:\n\nevent: ping\ndata: now\n\n");
        }
        let (sessions, config) = (self.sessions.clone(), self.config.clone());
        tokio::spawn(async move {
            sender.closed().await;
            sessions.close(&id, &config).await;
        });
        self.event_stream(opening, streams::messages(None, outputs), Numbering::None)
    }

    async fn take_message(&self, head: &Parts, body: &[u8]) -> Response {
        let id = head.uri.query().and_then(|query| query.strip_prefix("session="));
        let Some(session) = self.sessions.get(id.unwrap_or_default()).await else {
            return self.error(StatusCode::NOT_FOUND);
        };
        let input = Input::parse(body, &self.config);
        if self.fails_to_parse(&input) {
            return self.error(StatusCode::INTERNAL_SERVER_ERROR);
        }
        let mut session = session.lock().await;
        if let Some(sender) = session.server_stream.clone() {
            self.exit_on_crash(session.receive(input, &sender)).await;
        }
        empty(StatusCode::ACCEPTED)
    }
}
