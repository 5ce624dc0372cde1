//! What has to be known of a whole transcript before its first entry can be placed.

use super::entry::{Content, Entry};
use super::scribe::{answered_method, method};
use super::side::{Side, is_client_method};
use crate::trace::parts;
use serde_json::Value;
use std::collections::HashSet;

#[derive(Default)]
pub struct Survey {
    requests: usize,
    replies: usize,
    /// Whether the first reply is a result, which shows that a session was under way.
    first_reply_succeeds: Option<bool>,
    has_responses: bool,
    has_commands: bool,
    /// Some message came from a program's log, so the file is not a list that somebody wrote.
    is_capture: bool,
    /// Which of `Out` and `In` the client is, if both appear.
    client: Option<Side>,
}

impl Survey {
    pub fn of(entries: &[Entry]) -> Self {
        let mut survey = Self::default();
        let mut ids = HashSet::new();
        for entry in entries {
            survey.has_commands |= entry.command.is_some();
            survey.is_capture |= matches!(entry.content, Content::Captured(_));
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
                (None, id) if is_response(message) && answered_method(message).is_none() => {
                    survey.has_responses = true;
                    if id.is_some_and(|id| ids.contains(&id)) {
                        survey.replies += 1;
                        survey.first_reply_succeeds.get_or_insert(message.get("result").is_some());
                    }
                }
                _ => {}
            }
        }
        let has_other = |client: &Side| {
            entries.iter().any(|entry| entry.side == client.opposite() && entry.json().is_some())
        };
        survey.client = survey.client.filter(has_other);
        survey
    }

    /// Whether a missing reply means that the client did not wait for it. A few replies among many
    /// requests were pasted in, and a terminal shows a command's replies after all its requests.
    pub fn shows_waiting(&self) -> bool {
        self.replies > 0 && self.replies * 2 >= self.requests && !self.has_commands
    }

    /// In a list that somebody wrote, a response that answers nothing is one more step to send.
    pub fn has_server_side(&self) -> bool {
        self.replies > 0 || (self.is_capture && self.has_responses)
    }

    /// A command starts its own server or names its session, and a written list is a whole script.
    pub fn may_be_tail(&self) -> bool {
        !self.has_commands && (self.is_capture || self.first_reply_succeeds == Some(true))
    }

    pub fn side(&self, entry: &Entry) -> Side {
        match (entry.side, self.client) {
            (Side::Out | Side::In, None) => Side::Unknown,
            (Side::Out | Side::In, Some(client)) if entry.side == client => Side::Client,
            (Side::Out | Side::In, Some(_)) => Side::Server,
            (side, _) => side,
        }
    }
}

pub fn is_response(message: &Value) -> bool {
    method(message).is_none() && message.get("result").or(message.get("error")).is_some()
}
