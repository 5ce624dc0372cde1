//! The state of an HTTP target that all executions share: connections, credentials and rate limit.

use super::credentials::CredentialHeaders;
use crate::settings::Settings;
use crate::target::Address;
use crate::transport::http::Client;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::Headers;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};
use tokio::sync::watch;
use tokio::time::Instant;
use url::{Origin, Url};

/// Requests a second to a remote target, unless the user says otherwise.
const REMOTE_RATE: u32 = 10;
const USUAL_RETRY_AFTER: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);

pub struct HttpTarget {
    pub is_remote: bool,
    pub(super) client: Client,
    pub(super) credentials: CredentialHeaders,
    pub(super) message_bytes: usize,
    /// The head of the latest GET stream did not come in time.
    pub(super) delays_heads: AtomicBool,
    other_origins: Vec<Origin>,
    /// The least time between two requests, across all executions.
    interval: Duration,
    next_send_time: Mutex<Instant>,
    /// Each task that is deleting sessions has a receiver.
    pub(super) cleanup_tasks: watch::Sender<()>,
}

impl HttpTarget {
    pub fn new(settings: &Settings, address: &Address) -> Result<Self, Failure> {
        let is_remote = settings.remote.unwrap_or(!address.is_loopback());
        let rate = settings.rate.unwrap_or(if is_remote { REMOTE_RATE } else { 0 });
        let other_origins = settings.allow_origins.iter().map(|text| parse_origin(text));
        Ok(Self {
            is_remote,
            client: Client::new(settings.ca_file.as_deref())?,
            credentials: CredentialHeaders::new(&settings.credentials, address.url())?,
            message_bytes: settings.limits.message_bytes,
            delays_heads: AtomicBool::new(false),
            other_origins: other_origins.collect::<Result<_, _>>()?,
            interval: Duration::from_secs(1).checked_div(rate).unwrap_or_default(),
            next_send_time: Mutex::new(Instant::now()),
            cleanup_tasks: watch::Sender::new(()),
        })
    }

    pub async fn sessions_deleted(&self) {
        self.cleanup_tasks.closed().await;
    }

    pub(super) fn allows(&self, url: &Url) -> bool {
        self.other_origins.contains(&url.origin())
    }

    /// Reserves the time at which one request may be sent. `None` means at once.
    pub(super) fn reserve_send_time(&self) -> Option<Instant> {
        let mut next = self.next_send_time.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let send_time = now.max(*next);
        *next = send_time + self.interval;
        (send_time > now).then_some(send_time)
    }

    /// Holds back every case for as long as a 429 or a 503 asks.
    pub(super) fn back_off(&self, headers: &Headers) {
        let asked = headers.get("retry-after").and_then(|text| delay(text, SystemTime::now()));
        let asked = asked.unwrap_or(USUAL_RETRY_AFTER);
        let mut next = self.next_send_time.lock().unwrap_or_else(PoisonError::into_inner);
        *next = (Instant::now() + asked.min(LONGEST_RETRY_AFTER)).max(*next);
    }
}

/// `Retry-After` holds seconds or a date.
fn delay(retry_after: &str, now: SystemTime) -> Option<Duration> {
    let text = retry_after.trim();
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
    text.parse().map(Duration::from_secs).ok().or_else(until_date)
}

fn parse_origin(text: &str) -> Result<Origin, Failure> {
    let origin = Url::parse(text).ok().map(|url| url.origin());
    origin.filter(Origin::is_tuple).ok_or_else(|| {
        Failure::Usage(format!("`{text}` is not an origin like https://login.example.com"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |text| delay(text, SystemTime::UNIX_EPOCH).map(|delay| delay.as_secs());
        let texts = [" 3", "Thu, 01 Jan 1970 00:00:07 GMT", "soon"];
        assert_eq!(texts.map(read), [Some(3), Some(7), None]);
    }
}
