//! Streams that outlive their connections, and the GET that resumes one.

use super::recordings::Recording;
use super::responses::Response;
use super::server::Server;
use super::sessions::Shared;
use super::streams::event;
use crate::wire::RpcError;
use futures_util::{Stream, StreamExt, stream};
use hyper::StatusCode;

const RETRY_MS: u64 = 1;
const REQUEST_CANCELLED: i64 = -32800;

impl Server {
    pub(super) fn is_resumable(&self) -> bool {
        self.config.style("resumable") || self.config.style("polling")
    }

    /// The response to a POST. `is_primed` lets the server close the connection early, which it
    /// does only for a call that `takes_a_while`.
    pub(super) fn resumable_stream(
        &self,
        session: &Shared,
        messages: impl Stream<Item = String> + Send + 'static,
        is_primed: bool,
        takes_a_while: bool,
    ) -> Response {
        let recording = self.recordings.record(session, messages);
        let priming = format!("id: {}\ndata:\n\n", recording.event_id(0));
        if is_primed && takes_a_while && self.config.style("polling") {
            let retry =
                (!self.config.fault("http.retry")).then(|| format!("retry: {RETRY_MS}\n\n"));
            return self.framed(stream::iter([priming].into_iter().chain(retry)));
        }
        let events = self.with_ids(recording.after(0));
        self.framed(stream::iter(is_primed.then_some(priming)).chain(events))
    }

    pub(super) async fn resume(
        &self,
        session: &Shared,
        event_id: &str,
    ) -> Result<Response, StatusCode> {
        let is_allowed = |(recording, _): &(Recording, usize)| {
            recording.belongs_to(session) || self.config.fault("http.session-isolation:replay")
        };
        let found = self.recordings.find(event_id).filter(is_allowed);
        let (recording, sent) = found.ok_or(StatusCode::BAD_REQUEST)?;
        if self.config.fault("http.disconnect") {
            for call in session.lock().await.open.drain(..) {
                call.reply(Err(RpcError::new(REQUEST_CANCELLED, "the client disconnected")));
            }
        }
        let others = match self.config.fault("http.resume-other-stream") {
            true => self.recordings.later_than(&recording),
            false => Vec::new(),
        };
        let others = stream::iter(others).flat_map(|other| other.after(0));
        Ok(self.framed(self.with_ids(recording.after(sent).chain(others))))
    }

    fn with_ids<S>(&self, events: S) -> impl Stream<Item = String> + Send + use<S>
    where
        S: Stream<Item = (String, String)> + Send,
    {
        let config = self.config.clone();
        events.map(move |(id, message)| format!("id: {id}\n{}", event(&config, &message)))
    }
}
