//! The messages and requests that one run of a script sent, numbered as its test numbers them.

use super::pattern::spelling;
use crate::export::encoder::Encoder;
use crate::export::text::{Substitute, mark};
use mcp_lockstep_core::script::read::Members;
use mcp_lockstep_core::script::{Action, Answer, Script, Step};
use mcp_lockstep_core::trace::{Trace, answer_in, is_sound_call, parts};
use mcp_lockstep_model::{Event, Exchange, HttpRequest, Message};
use mcp_lockstep_spec::Transport;
use serde_json::Value;
use std::collections::HashMap;

pub const LISTEN: &str = "subscriptions/listen";

/// One message or HTTP request of the test. A step that follows pages has several.
pub struct Turn<'a> {
    /// What the test calls its step.
    pub number: usize,
    /// The script's step, and its index.
    pub step: &'a Step,
    pub index: usize,
    /// The index of the trace's event that sent it.
    pub event: usize,
    pub message: &'a Message,
    pub http: Option<&'a HttpRequest>,
    pub answer: Answer,
    /// It is a GET that opened an HTTP+SSE stream.
    pub is_channel: bool,
}

pub struct Turns<'a> {
    pub all: Vec<Turn<'a>>,
    by_exchange: HashMap<Exchange, usize>,
    pub script: &'a Script,
    pub trace: &'a Trace,
    pub encoder: &'a Encoder<'a>,
}

impl Turn<'_> {
    pub fn json(&self) -> &Value {
        self.message.json().unwrap_or(&Value::Null)
    }

    /// Its (first) request's id, spelled as in facts.
    pub fn id(&self) -> Option<String> {
        let text = self.message.text();
        match Members::of(&text).and_then(|members| members.json("id")) {
            Some(string) if string.starts_with('"') => {
                serde_json::from_str(string).ok().map(|id| spelling(&id))
            }
            Some(number) => Some(number.trim_end_matches(".0").to_owned()),
            None => parts(self.json()).find_map(|part| part.get("id")).map(spelling),
        }
    }

    /// Whether it is a POST of HTTP+SSE, whose reply comes on another request's stream.
    pub fn is_routed(&self) -> bool {
        self.http.is_some_and(|http| http.channel.is_some())
    }

    /// Whether every server has to answer it, whatever it makes of the method.
    pub fn is_plain_request(&self) -> bool {
        let message = self.json();
        is_sound_call(self.message)
            && (message["id"].is_string() || message["id"].is_i64() || message["id"].is_u64())
            && message["method"] != LISTEN
    }

    /// Whether its step expects an error that may have no id to know the step by.
    pub fn expects_anonymous_refusal(&self) -> bool {
        self.step.expects_error() && self.http.is_none() && !self.is_plain_request()
    }
}

impl<'a> Turns<'a> {
    pub fn new(script: &'a Script, trace: &'a Trace, encoder: &'a Encoder) -> Self {
        let (mut all, mut by_exchange) = (Vec::<Turn>::new(), HashMap::new());
        for (at, event) in trace.events.iter().enumerate() {
            let Event::Sent { exchange, step: Some(index), message, http } = event else {
                continue;
            };
            let step = &script.steps[*index];
            // The test does its own retrying.
            all.pop_if(|last| {
                last.index == *index
                    && !last.is_channel
                    && (step.until || last.answer.status >= Some(400))
            });
            by_exchange.insert(*exchange, all.len());
            let answer = answer_in(&trace.events[at..]);
            let is_channel = trace.transport == Transport::Sse
                && http.as_ref().is_some_and(|http| http.method == "GET" && http.url.is_none())
                && answer.status == Some(200);
            all.push(Turn {
                number: all.len() + 1,
                step,
                index: *index,
                event: at,
                message,
                http: http.as_deref(),
                answer,
                is_channel,
            });
        }
        Self { all, by_exchange, script, trace, encoder }
    }

    /// The turn whose stream carries the reply to this one, on HTTP+SSE.
    pub fn channel_of(&self, turn: &Turn) -> Option<&Turn<'a>> {
        self.all.get(*self.by_exchange.get(&turn.http?.channel?)?)
    }

    /// The server's origin, which a test may find on another port.
    pub fn origin(&self) -> Vec<Substitute> {
        let origin = self.trace.url.as_ref().map(|url| url.origin().ascii_serialization());
        Vec::from_iter(origin.map(|origin| (origin, mark("$ORIGIN"))))
    }

    pub fn last_of_step(&self, index: usize) -> Option<&Turn<'a>> {
        self.all.iter().rfind(|turn| turn.index == index)
    }

    pub fn labelled(&self, label: &str) -> Option<&Turn<'a>> {
        self.all.iter().rfind(|turn| turn.step.label.as_deref() == Some(label))
    }

    pub fn is_abandoned(&self, turn: &Turn) -> bool {
        let abandons = |later: &Step| match &later.action {
            Action::Send(message) => {
                message.pointer("/params/requestId").map(spelling) == turn.id()
            }
            Action::Close(label) => turn.step.label.as_ref() == Some(label),
            Action::Http { method, .. } => method == "DELETE",
            action => *action == Action::CloseInput,
        };
        !turn.step.wait && self.script.steps[turn.index + 1..].iter().any(abandons)
    }
}
