//! The GET stream that an ordinary client keeps open, on which a server may send its requests.

use super::HttpLink;
use super::request::RequestDraft;
use crate::runner::link::Outgoing;
use crate::runner::observer::Observer;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Step};
use mcp_lockstep_core::trace::parts;
use mcp_lockstep_model::Credential;
use mcp_lockstep_model::names::{LAST_EVENT_HEADER, SESSION_HEADER};
use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::time::Instant;

/// How often one session opens its stream, should the server keep closing it.
const MAX_OPENINGS: usize = 8;
/// The wait for the stream of a server that is known to send no head before its first event.
const SHORT_WAIT: Duration = Duration::from_millis(100);

/// The names of the sessions in which a script has a GET of its own. Servers commonly allow one
/// stream in a session, so ours would change what that step gets. A GET that resumes an earlier
/// step's stream is no such GET.
pub fn sessions_with_a_get(steps: &[&Step]) -> HashSet<Option<String>> {
    let is_own_get = |step: &&&Step| {
        matches!(&step.action, Action::Http { method, url }
            if method == "GET" && !url.as_ref().is_some_and(|url| url.contains("/.well-known/")))
            && is_in_own_session(step)
            && !step.headers.get(LAST_EVENT_HEADER).is_some_and(|id| id.is_object())
    };
    steps.iter().filter(is_own_get).map(|step| step.session.clone()).collect()
}

/// A session id of `null` or a made-up one takes the step out of its session.
fn is_in_own_session(step: &Step) -> bool {
    step.headers.get(SESSION_HEADER).is_none_or(|id| id.is_object())
}

impl HttpLink {
    /// Opens the session's stream before a request that may make the server ask something, and
    /// closes it before the session is deleted.
    pub(super) async fn prepare_stream(
        &mut self,
        observer: &mut Observer<'_>,
        outgoing: &Outgoing<'_>,
        session: usize,
    ) -> Result<(), Failure> {
        let Some(step) = outgoing.step().filter(|step| is_in_own_session(step)) else {
            return Ok(());
        };
        let get_stream = &mut self.sessions[session].get_stream;
        let stream = get_stream.stream.filter(|own| self.exchanges.open().any(|open| open == *own));
        if matches!(&step.action, Action::Http { method, .. } if method == "DELETE") {
            stream.into_iter().for_each(|stream| self.close(observer, stream));
            return Ok(());
        }
        let mut may_ask = false;
        for part in outgoing.message.json().into_iter().flat_map(parts) {
            let method = part["method"].as_str().unwrap_or_default();
            get_stream.is_initialized |= method == "notifications/initialized";
            may_ask |= part.get("id").is_some()
                && !matches!(method, "" | "initialize" | "ping")
                && !super::headers::is_modern(part);
        }
        let is_wanted = may_ask
            && get_stream.is_initialized
            && !get_stream.is_refused
            && get_stream.openings < MAX_OPENINGS
            && stream.is_none()
            && step.token == Credential::Configured
            && !self.sessions_with_a_get.contains(&step.session)
            && self.sessions[session].is_live();
        if is_wanted { self.open_stream(observer, session).await } else { Ok(()) }
    }

    /// Waits for the head, since a server drops the requests that it sends before it has the stream.
    async fn open_stream(
        &mut self,
        observer: &mut Observer<'_>,
        session: usize,
    ) -> Result<(), Failure> {
        let mut draft = RequestDraft::new("GET");
        self.sessions[session].negotiated.add_headers(&mut draft.headers);
        let Some(stream) = self.launch(observer, None, session, draft).await? else {
            return Ok(());
        };
        let get_stream = &mut self.sessions[session].get_stream;
        (get_stream.stream, get_stream.openings) = (Some(stream), get_stream.openings + 1);
        let is_known_late = self.target.delays_heads.load(Ordering::Relaxed);
        let wait = if is_known_late { SHORT_WAIT } else { observer.options.timeout };
        let is_ready = |link: &Self| !link.exchanges.awaits_stream(stream);
        observer.listen_until(self, Instant::now() + wait, is_ready).await?;
        self.target.delays_heads.store(!is_ready(self), Ordering::Relaxed);
        observer.deadlines.restart();
        Ok(())
    }
}
