//! The HTTP transports: statuses, media types, streams and sessions.

mod posts;
mod sessions;
mod streams;
mod wrong_headers;

use super::Feature;
use crate::tracker::{History, Http, Observation};
use crate::verdicts::Verdicts;

#[derive(Default)]
pub struct HttpTransport {
    streams: streams::Streams,
}

impl Feature for HttpTransport {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        let Observation::Http(request, seen) = *seen else { return };
        if let Http::Head { status, .. } = seen {
            wrong_headers::check(request, status, history, out);
        }
        posts::observe(request, seen, history, out);
        self.streams.observe(request, seen, history, out);
        sessions::observe(request, seen, history, out);
    }
}
