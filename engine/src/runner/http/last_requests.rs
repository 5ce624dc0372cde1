//! The last requests of a case, which the model judges like the others.

use super::HttpLink;
use super::request::RequestDraft;
use crate::runner::observer::Observer;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::Message;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// A server that has ended a session says so at once, and one that hangs should cost little more.
const LONGEST_SESSION_CHECK: Duration = Duration::from_secs(1);

/// Unlikely to be a script's, and small enough that the model finds nothing odd in it.
const SESSION_CHECK_ID: u32 = 1_999_999_973;

impl HttpLink {
    /// Pings each session that lost a response and has not been heard from since. The status tells
    /// whether the session has ended, which decides what the loss means.
    pub(super) async fn check_sessions(
        &mut self,
        observer: &mut Observer<'_>,
    ) -> Result<(), Failure> {
        for session in self.sessions.open() {
            let mut exchanges = self.sessions.exchanges_of(session);
            if !exchanges.any(|exchange| observer.monitor().session_may_have_ended(exchange)) {
                continue;
            }
            drop(exchanges);
            let ping = json!({"jsonrpc": "2.0", "id": SESSION_CHECK_ID, "method": "ping"});
            let mut draft = RequestDraft::new("POST");
            draft.message = Arc::new(Message::from_json(ping));
            self.sessions[session].negotiated.add_headers(&mut draft.headers);
            if let Some(exchange) = self.launch(observer, None, session, draft).await? {
                let end = Instant::now() + observer.options.timeout.min(LONGEST_SESSION_CHECK);
                observer
                    .listen_until(self, end, |link| !link.exchanges.awaits_stream(exchange))
                    .await?;
                self.close(observer, exchange);
            }
        }
        Ok(())
    }

    pub(super) async fn delete_sessions(
        &mut self,
        observer: &mut Observer<'_>,
    ) -> Result<(), Failure> {
        for session in self.sessions.open() {
            if observer.is_over() || observer.deadlines.missed_in_a_row > 0 {
                break;
            }
            let mut draft = RequestDraft::new("DELETE");
            self.sessions[session].negotiated.add_headers(&mut draft.headers);
            if let Some(exchange) = self.launch(observer, None, session, draft).await? {
                observer.await_end(self, exchange).await?;
            }
        }
        Ok(())
    }
}
