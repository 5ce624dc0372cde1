//! The messages of the latest streams, kept so that a client can resume them.

use super::sessions::Shared;
use futures_util::{Stream, StreamExt, stream};
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::watch;

const STREAMS_KEPT: usize = 256;

#[derive(Default)]
pub struct Recordings(Mutex<BTreeMap<u64, Recording>>);

#[derive(Clone)]
pub struct Recording {
    pub number: u64,
    session: Shared,
    /// Its sender is dropped when the stream ends.
    messages: watch::Receiver<Vec<String>>,
}

impl Recordings {
    /// Keeps the messages, whether or not a client is connected.
    pub fn record(
        &self,
        session: &Shared,
        messages: impl Stream<Item = String> + Send + 'static,
    ) -> Recording {
        let (sender, receiver) = watch::channel(Vec::new());
        tokio::spawn(async move {
            let mut messages = pin!(messages);
            while let Some(message) = messages.next().await {
                sender.send_modify(|kept| kept.push(message));
            }
        });
        let mut all = self.all();
        let number = all.last_key_value().map_or(0, |(last, _)| last + 1);
        let recording = Recording { number, session: session.clone(), messages: receiver };
        all.insert(number, recording.clone());
        if all.len() > STREAMS_KEPT {
            all.pop_first();
        }
        recording
    }

    /// The stream that an event id names, and how many of its messages had been sent by then.
    pub fn find(&self, event_id: &str) -> Option<(Recording, usize)> {
        let (number, sent) = event_id.split_once('-')?;
        Some((self.all().get(&number.parse().ok()?)?.clone(), sent.parse().ok()?))
    }

    /// The streams that its session began after this one.
    pub fn later_than(&self, recording: &Recording) -> Vec<Recording> {
        let all = self.all();
        let later = all.range(recording.number + 1..).map(|(_, later)| later);
        later.filter(|later| later.belongs_to(&recording.session)).cloned().collect()
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<u64, Recording>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Recording {
    pub fn belongs_to(&self, session: &Shared) -> bool {
        Arc::ptr_eq(&self.session, session)
    }

    pub fn event_id(&self, sent: usize) -> String {
        format!("{}-{sent}", self.number)
    }

    /// Each message after the first `sent`, with its event id, until the stream ends.
    pub fn after(self, sent: usize) -> impl Stream<Item = (String, String)> + Send + 'static {
        stream::unfold((self, sent), async |(mut recording, sent)| {
            let message =
                recording.messages.wait_for(|kept| kept.len() > sent).await.ok()?[sent].clone();
            Some(((recording.event_id(sent + 1), message), (recording, sent + 1)))
        })
    }
}
