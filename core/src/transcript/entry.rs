//! An entry is one message or event of a transcript. Every reader but that of HAR produces entries.

use super::mention::Mention;
use super::servers::Server;
use super::side::Side;
use crate::script::read::Members;
use mcp_lockstep_model::Headers;
use serde_json::Value;

pub struct Entry<'a> {
    pub line: usize,
    pub side: Side,
    pub content: Content,
    /// The part of the file that this entry stands for. Whatever no entry stands for is searched
    /// for messages that were missed.
    pub span: &'a str,
    /// The server that it went to or came from, if the transcript says.
    pub server: Option<Server>,
    /// Set when a shell command sent it. Such a message is replayed exactly as it was typed.
    pub command: Option<Sender>,
}

pub enum Sender {
    /// A pipe into the server's input.
    Pipe,
    /// `curl`, with the headers that it was given.
    Curl(Headers),
}

pub enum Content {
    /// JSON that stands alone, which is checked like a line of a script.
    Bare(String),
    /// A message that a program logged or sent. It is replayed as it is, even if it is malformed.
    Captured(String),
    /// An HTTP request with this method and no body.
    Bodiless(String),
    /// A message that cannot be read, and why.
    Damaged(String),
    /// Text that looks like a client's message, and that no reader took.
    Mention(Mention),
    /// The response to the latest HTTP request had this status.
    Status(u16),
    /// The response to the latest HTTP request gave this session id.
    SessionId(String),
    /// One run of the server is over, and the next begins.
    Restart,
}

impl<'a> Entry<'a> {
    pub fn new(line: usize, side: Side, content: Content) -> Self {
        Self { line, side, content, span: "", server: None, command: None }
    }

    pub fn json(&self) -> Option<&str> {
        match &self.content {
            Content::Bare(json) | Content::Captured(json) => Some(json),
            _ => None,
        }
    }

    /// The message, or null if the entry holds none.
    pub fn value(&self) -> Value {
        // If the JSON does not fit a `Value`, its id and method are still needed to tell who sent
        // it.
        let parse = |json| serde_json::from_str(json).unwrap_or_else(|_| readable_members(json));
        self.json().map_or(Value::Null, parse)
    }

    /// The same entry, for a message that was found in a decoded copy of `span`.
    pub fn moved_to<'b>(self, line: usize, span: &'b str) -> Entry<'b> {
        let content = match self.content {
            Content::Bare(json) => Content::Captured(json),
            other => other,
        };
        Entry { line, side: self.side, content, span, server: self.server, command: self.command }
    }
}

fn readable_members(json: &str) -> Value {
    let Some(members) = Members::of(json) else {
        return Value::Null;
    };
    let member =
        |key: &str| (key.to_owned(), members.get(key).ok().flatten().unwrap_or(Value::Null));
    members.keys().map(member).collect()
}
