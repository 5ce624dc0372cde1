//! Works out who sent the messages that have no label, from an overview of the whole transcript.

use super::builder::ScriptBuilder;
use super::entry::{Content, Entry};
use super::message::{
    answered_method, cancelled_id, is_client_method, is_response, is_server_method, method,
};
use super::side::Side;
use crate::trace::parts;
use serde_json::Value;
use std::collections::HashSet;

#[derive(Default)]
pub struct Overview {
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

impl Overview {
    pub fn of(entries: &[Entry]) -> Self {
        let mut overview = Self::default();
        let mut ids = HashSet::new();
        for entry in entries {
            overview.has_commands |= entry.command.is_some();
            overview.is_capture |= matches!(entry.content, Content::Captured(_));
            let value = entry.value();
            let Some(message) = parts(&value).next() else {
                continue;
            };
            let id = message.get("id").map(Value::to_string);
            match (method(message), id) {
                (Some(method), Some(id)) if is_client_method(method) || method == "ping" => {
                    overview.requests += 1;
                    ids.insert(id);
                    if matches!(entry.side, Side::Out | Side::In) {
                        overview.client.get_or_insert(entry.side);
                    }
                }
                (None, id) if is_response(message) && answered_method(message).is_none() => {
                    overview.has_responses = true;
                    if id.is_some_and(|id| ids.contains(&id)) {
                        overview.replies += 1;
                        overview
                            .first_reply_succeeds
                            .get_or_insert(message.get("result").is_some());
                    }
                }
                _ => {}
            }
        }
        let has_other = |client: &Side| {
            entries.iter().any(|entry| entry.side == client.opposite() && entry.json().is_some())
        };
        overview.client = overview.client.filter(has_other);
        overview
    }

    /// Whether a missing reply means that the client did not wait for it. A few replies among many
    /// requests were pasted in, and a terminal shows a command's replies after all its requests.
    pub fn shows_waiting(&self) -> bool {
        self.replies > 0 && self.replies * 2 >= self.requests && !self.has_commands
    }

    /// Whether the transcript holds the server's messages too. In a hand-written list, a response
    /// that answers nothing is a step for the client to send.
    pub fn has_server_side(&self) -> bool {
        self.replies > 0 || (self.is_capture && self.has_responses)
    }

    /// Whether the transcript may begin in the middle of a session. That cannot be so for shell
    /// commands, which start their own server or name their session, or for a hand-written list.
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

/// Guesses the sender of each unlabelled message from its method, its id and the open requests.
pub struct SideGuesser {
    /// The transcript holds replies, so it may hold the server's other messages too.
    has_server_side: bool,
    last_client_id: Option<i64>,
}

impl SideGuesser {
    pub fn new(has_server_side: bool) -> Self {
        Self { has_server_side, last_client_id: None }
    }

    pub fn is_from_server(&mut self, batch: &Value, so_far: &ScriptBuilder) -> bool {
        let Some(message) = parts(batch).next().filter(|_| self.has_server_side) else {
            return false;
        };
        let id = &message["id"];
        let from_server = match method(message) {
            None if !is_response(message) => false,
            // Both sides number their requests from 0, so both may be waiting on this id. The
            // server's request is then nested in the client's, and is answered first.
            None => answered_method(message).is_none() && !so_far.server_awaits(id),
            Some("ping") => !so_far.is_idle() && self.breaks_numbering(id),
            Some(method) => {
                let cancels_own = |id| so_far.server_awaits(id) && !so_far.client_awaits(id);
                is_server_method(method) || cancelled_id(message).is_some_and(cancels_own)
            }
        };
        if !from_server && method(message).is_some() && !id.is_null() {
            self.last_client_id = id.as_i64();
        }
        from_server
    }

    fn breaks_numbering(&self, id: &Value) -> bool {
        self.last_client_id.is_some_and(|last| id.as_i64().is_none_or(|id| id <= last))
    }
}
