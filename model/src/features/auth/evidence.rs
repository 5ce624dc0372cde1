//! The part of a trace that bears on authorization.

use super::challenge::Challenge;
use crate::wire::{Credential, Ending, Event, Exchange, HttpRequest, Message};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use url::Position;
use url::Url;

/// Stands for the target's origin, whose port can differ from run to run.
const ORIGIN: &str = "{origin}";

#[derive(Default)]
pub struct Evidence {
    pub(super) endpoint: Option<Url>,
    visits: BTreeMap<Exchange, Visit>,
}

pub(super) struct Visit {
    pub exchange: Exchange,
    pub step: Option<usize>,
    pub credential: Credential,
    pub purpose: Purpose,
    /// It has an `Origin`, which the server may refuse whatever the token.
    pub from_browser: bool,
    pub head: Option<Head>,
    body: Option<Arc<Message>>,
}

#[derive(PartialEq)]
pub(super) enum Purpose {
    /// `initialize`, `server/discover`, or the GET that starts HTTP+SSE.
    Open,
    InSession,
    Other,
    /// A GET of this address, as [`Evidence::show`] writes it.
    Fetch(String),
}

pub(super) struct Head {
    pub event: usize,
    pub status: u16,
    pub challenge: Option<Challenge>,
    /// It challenges, but only for something other than an OAuth token.
    pub has_own_scheme: bool,
    pub allows_other_origins: bool,
}

/// What a client finds at an address.
pub(super) enum Found<'a> {
    Document(&'a Visit, &'a Value),
    Nothing(&'a Visit),
    /// A redirect, a busy server or a broken connection.
    Unclear,
    NotFetched(Url),
}

impl Evidence {
    pub fn of(events: &[Event]) -> Self {
        let mut evidence = Self::default();
        for (index, event) in events.iter().enumerate() {
            evidence.observe(index, event);
        }
        evidence
    }

    pub fn observe(&mut self, index: usize, event: &Event) {
        match event {
            Event::Sent { exchange, step, message, http: Some(http) } => {
                self.sent(*exchange, *step, message, http)
            }
            Event::Head { exchange, status, headers } => {
                if let Some(visit) = self.visits.get_mut(exchange) {
                    let challenge = Challenge::in_headers(headers);
                    visit.head = Some(Head {
                        event: index,
                        status: *status,
                        has_own_scheme: challenge.is_none()
                            && headers.get("www-authenticate").is_some(),
                        challenge,
                        allows_other_origins: headers.get("access-control-allow-origin").is_some(),
                    });
                }
            }
            Event::Received { exchange: Some(exchange), message, .. } => {
                if let Some(visit) = self.visits.get_mut(exchange).filter(|it| it.is_fetch()) {
                    visit.body = Some(message.clone());
                }
            }
            Event::Deadline { exchange } | Event::Overflow { exchange: Some(exchange), .. } => {
                self.cut_short(*exchange)
            }
            Event::StreamEnd { exchange, ending } if *ending != Ending::Finished => {
                self.cut_short(*exchange)
            }
            _ => {}
        }
    }

    fn sent(
        &mut self,
        exchange: Exchange,
        step: Option<usize>,
        message: &Message,
        http: &HttpRequest,
    ) {
        let Some(purpose) = purpose(message, http) else {
            return;
        };
        self.endpoint =
            (http.endpoint.as_deref().and_then(|it| it.parse().ok())).or(self.endpoint.take());
        let visit = Visit {
            exchange,
            step,
            credential: http.credential,
            purpose,
            from_browser: http.headers.get("origin").is_some(),
            head: None,
            body: None,
        };
        self.visits.insert(exchange, visit);
    }

    /// A body that we did not read to its end shows nothing.
    fn cut_short(&mut self, exchange: Exchange) {
        if let Some(visit) = self.visits.get_mut(&exchange).filter(|it| it.is_fetch()) {
            visit.head = None;
        }
    }

    /// The answered requests to the MCP endpoint.
    pub(super) fn attempts(&self) -> impl Iterator<Item = (&Visit, &Head)> {
        let attempts = self.visits.values().filter(|it| !it.is_fetch() && !it.from_browser);
        attempts.filter_map(|visit| Some((visit, visit.head.as_ref()?)))
    }

    /// The first opening without credentials that was turned away.
    pub(super) fn refusal(&self) -> Option<(&Visit, &Head)> {
        self.attempts().find(|(visit, head)| {
            let is_anonymous = visit.credential == Credential::None;
            is_anonymous && visit.purpose == Purpose::Open && matches!(head.status, 401 | 403)
        })
    }

    pub(super) fn repeated_from_browser(&self, plain: &Visit) -> Option<&Visit> {
        self.latest(&plain.purpose, true)
    }

    fn latest(&self, purpose: &Purpose, from_browser: bool) -> Option<&Visit> {
        let mut visits = self.visits.values().rev();
        visits.find(|visit| visit.purpose == *purpose && visit.from_browser == from_browser)
    }

    /// Tries addresses in order, as a client does, for a JSON object that `fits`.
    pub(super) fn search(&self, urls: Vec<Url>, fits: impl Fn(&Value) -> bool) -> Found<'_> {
        let mut found = Found::Unclear;
        for url in urls {
            let Some(visit) = self.latest(&Purpose::Fetch(self.show(url.as_str())), false) else {
                return Found::NotFetched(url);
            };
            let body = visit.body.as_ref().and_then(|body| body.json());
            found = match (visit.status(), body.filter(|it| it.is_object() && fits(it))) {
                (Some(200), Some(document)) => return Found::Document(visit, document),
                (None | Some(300..400 | 408 | 429 | 502..), _) => return Found::Unclear,
                _ => Found::Nothing(visit),
            };
        }
        found
    }

    /// Text with its addresses as scripts and reports write them.
    pub(super) fn show(&self, text: &str) -> String {
        let Some(endpoint) = &self.endpoint else {
            return text.to_owned();
        };
        let origin = &endpoint[..Position::BeforePath];
        let mut pieces = text.split(origin);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |shown, rest| {
            // Otherwise it is the start of a longer host name or port.
            let is_whole = rest.is_empty() || rest.starts_with(['/', '"']);
            shown + if is_whole { ORIGIN } else { origin } + rest
        })
    }
}

impl Visit {
    pub fn status(&self) -> Option<u16> {
        self.head.as_ref().map(|head| head.status)
    }

    pub fn fetched_url(&self) -> Option<&str> {
        match &self.purpose {
            Purpose::Fetch(url) => Some(url),
            _ => None,
        }
    }

    fn is_fetch(&self) -> bool {
        self.fetched_url().is_some()
    }
}

/// None for a request that shows nothing about authorization, as most do not.
fn purpose(message: &Message, http: &HttpRequest) -> Option<Purpose> {
    if let (Some(url), None) = (&http.url, http.channel) {
        return (http.method == "GET").then(|| Purpose::Fetch(url.clone()));
    }
    let method = message.json().and_then(|json| json["method"].as_str());
    let in_session = http.channel.is_some() || http.headers.get("mcp-session-id").is_some();
    let purpose = match (http.method.as_str(), method) {
        // A browser's preflight never has credentials.
        ("OPTIONS", _) => return None,
        _ if in_session => Purpose::InSession,
        ("GET", _) | (_, Some("initialize" | "server/discover")) => Purpose::Open,
        _ => Purpose::Other,
    };
    (http.credential != Credential::Configured).then_some(purpose)
}
