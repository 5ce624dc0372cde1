//! Deletes the sessions that a case left open, also when it was dropped half way.

use super::HttpLink;
use super::headers::Negotiated;
use super::request::RequestDraft;
use super::sessions::Sessions;
use super::target::HttpTarget;
use crate::transport::Signal;
use crate::transport::http::exchanges::OpenExchanges;
use mcp_lockstep_model::Event;
use mcp_lockstep_model::names::SESSION_HEADER;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

/// How long to wait for a handshake to return its session id, and for each DELETE.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(2);

impl Drop for HttpLink {
    fn drop(&mut self) {
        let sessions = std::mem::take(&mut self.sessions);
        let mut exchanges = std::mem::take(&mut self.exchanges);
        let open: Vec<_> = exchanges.open().collect();
        for exchange in open {
            if !sessions.is_handshake(exchange) || !exchanges.awaits_head(exchange) {
                exchanges.close(exchange);
            }
        }
        let has_work = !sessions.undeleted.is_empty() || !exchanges.has_ended();
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| has_work) {
            let (target, endpoint) = (self.target.clone(), self.endpoint.clone());
            let cleanup_task = target.cleanup_tasks.subscribe();
            runtime.spawn(async move {
                delete_all(&target, &endpoint, sessions, exchanges).await;
                drop(cleanup_task);
            });
        }
    }
}

async fn delete_all(
    target: &HttpTarget,
    endpoint: &Arc<Url>,
    mut sessions: Sessions,
    handshakes: OpenExchanges,
) {
    let _ =
        timeout(CLEANUP_TIMEOUT, collect_session_ids(handshakes, &mut sessions.undeleted)).await;
    for id in &sessions.undeleted {
        let mut draft = RequestDraft::new("DELETE");
        let negotiated =
            Negotiated { session_id: Some(id.clone()), revision: sessions.revision_of(id) };
        negotiated.add_headers(&mut draft.headers);
        let Some((_, request)) = draft.finish(target, endpoint) else {
            continue;
        };
        if let Some(send_time) = target.reserve_send_time() {
            sleep_until(send_time.min(Instant::now() + CLEANUP_TIMEOUT)).await;
        }
        let Ok(Ok(mut response)) = timeout(CLEANUP_TIMEOUT, target.client.send(request)).await
        else {
            return;
        };
        // Reading a short body to its end frees the connection for the next request.
        let _ =
            timeout(CLEANUP_TIMEOUT, async { (response.chunk().await, response.chunk().await) })
                .await;
    }
}

async fn collect_session_ids(mut handshakes: OpenExchanges, ids: &mut Vec<String>) {
    while !handshakes.has_ended() {
        let signal = poll_fn(|context| handshakes.poll_signal(context)).await;
        if let Signal::Event(Event::Head { exchange, headers, .. }) = signal {
            ids.extend(headers.get(SESSION_HEADER).map(str::to_owned));
            handshakes.close(exchange);
        }
    }
}
