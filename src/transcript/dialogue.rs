//! Makes a script of a transcript's entries, whichever form they were read from.

use super::Flaw;
use super::scribe::{Receipt, Scribe, answered_method, method};
use super::side::{Guesser, Side, is_client_method};
use crate::script::read::{self, Labels, Members};
use crate::script::{Action, Step};
use crate::trace::parts;
use serde_json::Value;
use std::borrow::Cow;

pub struct Entry<'a> {
    pub line: usize,
    pub side: Side,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// JSON that stands alone, which is checked like a line of a script.
    Bare(&'a str),
    /// JSON that a program wrapped or logged as it went by.
    Captured(Cow<'a, str>),
    /// A message that cannot be read, and why.
    Damaged(String),
    /// The client started the server again.
    Restart,
}

impl Entry<'_> {
    fn value(&self) -> Value {
        let json = match &self.content {
            Content::Bare(json) => json,
            Content::Captured(json) => json.as_ref(),
            Content::Damaged(_) | Content::Restart => return Value::Null,
        };
        // What a `Value` cannot hold still has an id and a method that place it.
        serde_json::from_str(json).unwrap_or_else(|_| envelope(json))
    }
}

fn envelope(json: &str) -> Value {
    let Some(members) = Members::of(json) else {
        return Value::Null;
    };
    let member =
        |key: &str| (key.to_owned(), members.get(key).ok().flatten().unwrap_or(Value::Null));
    members.keys().map(member).collect()
}

/// What has to be known of the whole transcript before its first entry can be placed.
#[derive(Default)]
struct Survey {
    requests: usize,
    replies: usize,
    /// Which of `Out` and `In` the client is, if both appear.
    client: Option<Side>,
}

impl Survey {
    fn of(entries: &[Entry]) -> Self {
        let mut survey = Self::default();
        let mut ids = std::collections::HashSet::new();
        for entry in entries {
            let value = entry.value();
            let Some(message) = parts(&value).next() else {
                continue;
            };
            let id = message.get("id").map(Value::to_string);
            match (method(message), id) {
                (Some(method), Some(id)) if is_client_method(method) || method == "ping" => {
                    survey.requests += 1;
                    ids.insert(id);
                    if matches!(entry.side, Side::Out | Side::In) {
                        survey.client.get_or_insert(entry.side);
                    }
                }
                (None, Some(id)) if ids.contains(&id) && answered_method(message).is_none() => {
                    survey.replies += 1;
                }
                _ => {}
            }
        }
        let has_other = |client: &Side| entries.iter().any(|entry| entry.side == client.opposite());
        survey.client = survey.client.filter(has_other);
        survey
    }

    fn side(&self, entry: &Entry) -> Side {
        match (entry.side, self.client) {
            (Side::Out | Side::In, None) => Side::Unknown,
            (Side::Out | Side::In, Some(client)) if entry.side == client => Side::Client,
            (Side::Out | Side::In, Some(_)) => Side::Server,
            (side, _) => side,
        }
    }
}

/// A script has one process, so the runs in a log are joined by leaving out later handshakes.
#[derive(Default)]
struct Runs {
    greeted: bool,
    restarted: bool,
}

impl Runs {
    fn is_repeated_handshake(&mut self, message: &Value) -> bool {
        match method(message) {
            Some("initialize") => self.restarted,
            Some("notifications/initialized") => {
                self.greeted = true;
                std::mem::take(&mut self.restarted)
            }
            _ => false,
        }
    }
}

pub fn steps(entries: &[Entry]) -> Result<Vec<Step>, Flaw> {
    let survey = Survey::of(entries);
    // A few replies among many requests were pasted in; they do not show who waited.
    let mut scribe = Scribe::new(survey.replies > 0 && survey.replies * 2 >= survey.requests);
    let mut guesser = Guesser::new(survey.replies > 0);
    let (mut runs, mut labels) = (Runs::default(), Labels::default());
    for entry in entries {
        let value = entry.value();
        let from_server = match survey.side(entry) {
            Side::Unknown => guesser.is_from_server(&value, &scribe),
            side => side == Side::Server,
        };
        match &entry.content {
            Content::Restart => runs.restarted = runs.greeted,
            Content::Damaged(_) if from_server => scribe.unreadable_reply(),
            Content::Damaged(cause) => return Err(Flaw::at(entry.line, cause)),
            _ if from_server => scribe.server(Receipt::default(), &value),
            _ if runs.is_repeated_handshake(&value) => {}
            Content::Captured(json) => {
                scribe.client(Step::new(Action::captured(json.as_bytes())), None);
            }
            Content::Bare(json) => {
                let step = read::step(json).and_then(|step| labels.admit(&step).map(|()| step));
                scribe.client(step.map_err(|cause| Flaw::at(entry.line, cause))?, None);
            }
        }
    }
    Ok(scribe.finish())
}
