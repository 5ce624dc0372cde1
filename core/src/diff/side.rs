//! One server's run of a script, read as an answer to each step.

use crate::trace::{Trace, answer_in, is_nameless_error, is_sound_call, parts};
use mcp_lockstep_model::names::is_made_up;
use mcp_lockstep_model::{Ending, Event, Facts, Violation, concerns};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::fmt;

/// Stands for the method of the errors that answer input with no readable id.
pub const NAMELESS_ERROR: &str = "an error without an id";

pub struct Side<'a> {
    pub trace: &'a Trace,
    pub facts: &'a Facts,
    /// By step. A step that sent nothing has none.
    pub turns: BTreeMap<usize, Turn>,
    /// The server's own notifications and requests, other than progress.
    pub unprompted: Vec<Unprompted>,
}

#[derive(Default)]
pub struct Turn {
    /// The first message that the step sent. Null if that was not JSON.
    pub request: Value,
    /// Whether it is a single, well-formed request, which every transport can carry.
    pub is_sound: bool,
    pub outcome: Outcome,
    /// One for each page or round.
    pub replies: Vec<Value>,
    /// The params of its progress notifications, without the token.
    pub progress: Vec<Value>,
    pub was_cancelled: bool,
    /// Another request in flight had the same id, so either may have got the reply.
    pub shares_its_id: bool,
}

pub struct Unprompted {
    /// The latest step that had been sent.
    pub step: usize,
    pub method: String,
    pub params: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing came, and nothing was waited for.
    #[default]
    NoAnswer,
    /// A deadline passed, or the response ended without a reply.
    Silence {
        timed_out: bool,
    },
    Success,
    ToolError,
    Refusal {
        code: Option<i64>,
        status: Option<u16>,
    },
}

impl<'a> Side<'a> {
    pub fn of(trace: &'a Trace, facts: &'a Facts) -> Self {
        let mut side = Self { trace, facts, turns: BTreeMap::new(), unprompted: Vec::new() };
        let (mut exchanges, mut tokens, mut latest) = (HashMap::new(), HashMap::new(), 0);
        let mut in_flight = HashMap::new();
        for (index, event) in trace.events.iter().enumerate() {
            match event {
                Event::Sent { step: Some(step), exchange, .. } => {
                    let request = &side.read_exchange(*step, &trace.events[index..]).request;
                    tokens.insert(request["params"]["_meta"]["progressToken"].clone(), *step);
                    let id = request.get("id").filter(|_| request.get("method").is_some());
                    let earlier = id.and_then(|id| in_flight.insert(id.clone(), *step));
                    for step in earlier.filter(|it| it != step).iter().flat_map(|it| [it, step]) {
                        side.turns.entry(*step).and_modify(|turn| turn.shares_its_id = true);
                    }
                    exchanges.insert(*exchange, *step);
                    latest = *step;
                }
                Event::Received { message, .. } => {
                    for part in message.json().into_iter().flat_map(parts) {
                        side.read_unprompted(part, latest, &tokens);
                        if part.get("method").is_none() {
                            in_flight.remove(&part["id"]);
                        }
                    }
                }
                Event::Deadline { exchange } | Event::StreamEnd { exchange, .. } => {
                    let turn = exchanges.get(exchange).and_then(|step| side.turns.get_mut(step));
                    turn.into_iter().for_each(|turn| turn.end(event));
                }
                _ => {}
            }
        }
        side
    }

    pub fn death(&self) -> Option<&'a Violation> {
        self.trace.judgement.violations.iter().find(|it| it.is_death())
    }

    /// The tool, prompt or resource that a request is about, or else its method.
    pub fn subject(&self, request: &Value) -> String {
        concerns::of_request(request, self.facts).unwrap_or_else(|| match &request["method"] {
            Value::String(method) if is_made_up(method) => "an unknown method".to_owned(),
            Value::String(method) => concerns::name("method", method),
            _ => "other input".to_owned(),
        })
    }

    /// `events` starts with one of the step's messages.
    fn read_exchange(&mut self, step: usize, events: &[Event]) -> &Turn {
        let Event::Sent { message, http, .. } = &events[0] else {
            unreachable!("the caller matched it")
        };
        let request = self.portable(message.json().cloned().unwrap_or_default());
        if request["method"] == "notifications/cancelled" {
            let mut earlier = self.turns.values_mut().rev();
            let cancelled = earlier.find(|it| it.request["id"] == request["params"]["requestId"]);
            cancelled.into_iter().for_each(|turn| turn.was_cancelled = true);
        }
        let has_id = parts(&request).any(|part| part.get("id").is_some());
        let answer = if has_id || http.is_some() { answer_in(events) } else { Default::default() };
        // On stdio an error that names no request cannot be matched with one for certain.
        let reply = answer.reply.filter(|it| http.is_some() || !is_nameless_error(it));
        let reply = reply.map(|it| self.portable(it));
        let asked = reply.iter().filter_map(|it| it["result"]["inputRequests"].as_object());
        for request in asked.flat_map(|requests| requests.values()) {
            self.read_unprompted(request, step, &HashMap::new());
        }
        let id = &request["id"];
        let is_sound = (id.is_string() || id.is_i64()) && is_sound_call(message);
        let turn = self.turns.entry(step).or_insert(Turn { request, is_sound, ..Turn::default() });
        turn.outcome = Outcome::of(reply.as_ref(), answer.status, turn.is_sound);
        turn.replies.extend(reply);
        turn
    }

    fn read_unprompted(&mut self, message: &Value, step: usize, tokens: &HashMap<Value, usize>) {
        let (method, mut params) = match message["method"].as_str() {
            // These depend on timing alone.
            Some("ping" | "notifications/cancelled") => return,
            Some(method) => (method, self.portable(message["params"].clone())),
            None if is_nameless_error(message) && self.trace.url.is_none() => {
                (NAMELESS_ERROR, json!({"code": message["error"]["code"]}))
            }
            None => return,
        };
        let members = params.as_object_mut().into_iter().flat_map(|members| {
            members.shift_remove("_meta");
            members.shift_remove("progressToken")
        });
        let owner = members.last().and_then(|token| self.turns.get_mut(tokens.get(&token)?));
        match owner {
            Some(turn) if method == "notifications/progress" => turn.progress.push(params),
            _ => {
                let params = if params.is_null() { json!({}) } else { params };
                self.unprompted.push(Unprompted { step, method: method.to_owned(), params });
            }
        }
    }

    /// Puts placeholders for this process's copy of the fixture, and for its address.
    pub fn portable(&self, mut json: Value) -> Value {
        fn replace(json: &mut Value, from: &str, to: &str) {
            match json {
                Value::String(text) if text.contains(from) => *text = text.replace(from, to),
                Value::Array(items) => items.iter_mut().for_each(|it| replace(it, from, to)),
                Value::Object(members) => {
                    let renamed = std::mem::take(members).into_iter();
                    *members = renamed.map(|(name, it)| (name.replace(from, to), it)).collect();
                    members.values_mut().for_each(|it| replace(it, from, to));
                }
                _ => {}
            }
        }
        if let Some(copy) = &self.trace.fixture {
            replace(&mut json, copy, "{fixture}");
        }
        if let Some(url) = &self.trace.url {
            replace(&mut json, &url.origin().ascii_serialization(), "{origin}");
        }
        json
    }
}

impl Turn {
    pub fn method(&self) -> &str {
        self.request["method"].as_str().unwrap_or_default()
    }

    pub fn reply(&self) -> &Value {
        self.replies.last().unwrap_or(&Value::Null)
    }

    /// What to show of it beside the other server's turn.
    pub fn shown(&self) -> Value {
        match (self.reply(), self.outcome) {
            (reply, Outcome::Refusal { status: Some(status), .. }) if reply.is_object() => {
                json!({"HTTP status": status, "error": reply["error"]})
            }
            (Value::Object(reply), _) => {
                let members = reply.clone().into_iter();
                members.filter(|(name, _)| name != "jsonrpc" && name != "id").collect()
            }
            (_, outcome) => outcome.to_string().into(),
        }
    }

    fn end(&mut self, event: &Event) {
        let is_unanswered = self.outcome == Outcome::NoAnswer;
        match event {
            Event::Deadline { .. } if is_unanswered => {
                self.outcome = Outcome::Silence { timed_out: true };
            }
            Event::StreamEnd { ending: Ending::ClosedByClient, .. } => {
                self.was_cancelled |= is_unanswered;
            }
            Event::StreamEnd { .. } if is_unanswered && self.is_sound => {
                self.outcome = Outcome::Silence { timed_out: false };
            }
            _ => {}
        }
    }
}

impl Outcome {
    fn of(reply: Option<&Value>, status: Option<u16>, is_owed_a_reply: bool) -> Self {
        let (reply, failed) = (reply.unwrap_or(&Value::Null), status.filter(|it| *it >= 300));
        if reply.get("error").is_some() || failed.is_some() {
            Self::Refusal { code: reply["error"]["code"].as_i64(), status: failed }
        } else if reply["result"]["isError"] == true {
            Self::ToolError
        } else if reply.get("result").is_some() || (status.is_some() && !is_owed_a_reply) {
            Self::Success
        } else {
            Self::NoAnswer
        }
    }

    pub fn is_answer(self) -> bool {
        !matches!(self, Self::NoAnswer | Self::Silence { .. })
    }

    /// Leaves out the HTTP status where there is an error code, which is all that stdio has.
    pub fn on_any_transport(self) -> Self {
        match self {
            Self::Refusal { code: code @ Some(_), .. } => Self::Refusal { code, status: None },
            other => other,
        }
    }
}

/// Finding ids hash this text.
impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NoAnswer | Self::Silence { .. } => out.write_str("no answer"),
            Self::Success => out.write_str("success"),
            Self::ToolError => out.write_str("a result with isError"),
            Self::Refusal { code: None, status: None } => out.write_str("an error with no code"),
            Self::Refusal { code: None, status: Some(status) } => write!(out, "HTTP {status}"),
            Self::Refusal { code: Some(code), status: None } => write!(out, "error {code}"),
            Self::Refusal { code: Some(code), status: Some(status) } => {
                write!(out, "error {code} with HTTP {status}")
            }
        }
    }
}
