//! Deletes the sessions that a case left open, also when it was dropped half way.

use super::HttpLink;
use super::headers::Agreement;
use super::request::Draft;
use super::sessions::Sessions;
use super::site::Site;
use crate::transport::Signal;
use crate::transport::http::flights::Flights;
use mcp_lockstep_model::Event;
use mcp_lockstep_model::names::SESSION_HEADER;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

/// For a handshake to give its session id, and for each DELETE.
const PATIENCE: Duration = Duration::from_secs(2);

impl Drop for HttpLink {
    fn drop(&mut self) {
        let sessions = std::mem::take(&mut self.sessions);
        let mut flights = std::mem::take(&mut self.flights);
        let open: Vec<_> = flights.open().collect();
        for exchange in open {
            if !sessions.is_greeting(exchange) || !flights.awaits_head(exchange) {
                flights.close(exchange);
            }
        }
        let has_work = !sessions.undeleted.is_empty() || !flights.has_ended();
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| has_work) {
            let (site, endpoint) = (self.site.clone(), self.endpoint.clone());
            let chore = site.chores.subscribe();
            runtime.spawn(async move {
                delete_all(&site, &endpoint, sessions, flights).await;
                drop(chore);
            });
        }
    }
}

async fn delete_all(site: &Site, endpoint: &Arc<Url>, mut sessions: Sessions, greetings: Flights) {
    let _ = timeout(PATIENCE, hear_out(greetings, &mut sessions.undeleted)).await;
    for id in &sessions.undeleted {
        let mut draft = Draft::new("DELETE");
        let agreement =
            Agreement { session_id: Some(id.clone()), revision: sessions.revision_of(id) };
        agreement.add_headers(&mut draft.headers);
        let Some((_, request)) = draft.finish(site, endpoint) else {
            continue;
        };
        if let Some(turn) = site.book_turn() {
            sleep_until(turn.min(Instant::now() + PATIENCE)).await;
        }
        let Ok(Ok(mut response)) = timeout(PATIENCE, site.client.send(request)).await else {
            return;
        };
        // Reading a short body to its end frees the connection for the next request.
        let _ = timeout(PATIENCE, async { (response.chunk().await, response.chunk().await) }).await;
    }
}

async fn hear_out(mut greetings: Flights, ids: &mut Vec<String>) {
    while !greetings.has_ended() {
        let signal = poll_fn(|context| greetings.poll_signal(context)).await;
        if let Signal::Event(Event::Head { exchange, headers, .. }) = signal {
            ids.extend(headers.get(SESSION_HEADER).map(str::to_owned));
            greetings.close(exchange);
        }
    }
}
