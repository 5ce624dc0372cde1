//! Turns an exchange, message by message, into the script that repeats the client's part in it.

mod rebind;
mod session;

pub use rebind::HANDLE_POINTERS;

use crate::script::{Action, Step};
use crate::trace::parts;
use mcp_lockstep_model::Headers;
use rebind::Issued;
use serde_json::Value;
use session::Sessions;
use std::collections::{BTreeSet, HashMap};

/// Stays open by design: the runner waits only for its acknowledgement.
const LISTEN: &str = "subscriptions/listen";

/// Says which session and step a response belongs to. The default is the one session of stdio.
#[derive(Clone, Copy, Debug, Default)]
pub struct Receipt {
    session: usize,
    step: Option<usize>,
}

/// A request's session and the JSON text of its id.
type RequestKey = (usize, String);

#[derive(Default)]
pub struct Scribe {
    steps: Vec<Step>,
    /// The exchange includes replies, so a missing one means that the client did not wait.
    shows_replies: bool,
    sessions: Sessions,
    issued: Issued,
    /// The client's unanswered requests, as steps.
    open: HashMap<RequestKey, usize>,
    in_flight: BTreeSet<usize>,
    /// Pipelined steps whose replies came after the latest step.
    arrived: Vec<usize>,
    /// The methods of the server's unanswered requests.
    asked: HashMap<RequestKey, String>,
    /// The client's latest result for each of those methods.
    answers: HashMap<String, Value>,
    /// How many leading steps are as [`Scribe::changes`] last gave them.
    unchanged: usize,
}

impl Scribe {
    pub fn new(shows_replies: bool) -> Self {
        Self { shows_replies, ..Self::default() }
    }

    /// Takes what the client did next, with the request's headers if it went over HTTP.
    pub fn client(&mut self, mut step: Step, headers: Option<&Headers>) -> Receipt {
        let session = headers.map_or(0, |headers| self.sessions.place(&mut step, headers));
        let mut receipt = Receipt { session, step: None };
        if step.message().is_some_and(|message| self.take_answer(session, message)) {
            return receipt;
        }
        self.show_pipelining(session, &step, headers.is_some());
        self.rebind(&mut step);
        receipt.step = Some(self.steps.len());
        self.open_request(session, &step);
        self.steps.push(step);
        receipt
    }

    /// Takes the head of an HTTP response.
    pub fn head(&mut self, receipt: Receipt, headers: &Headers) {
        self.sessions.learn_id(receipt.session, headers);
    }

    /// An HTTP response is complete, so the client waits for it no longer, reply or none.
    pub fn response_ended(&mut self, receipt: Receipt) {
        if let Some(step) = receipt.step {
            self.settle(step);
        }
    }

    /// Forgets a request that the client will repeat, if it is still the latest step.
    pub fn retract(&mut self, receipt: Receipt) {
        let Some(index) = receipt.step.filter(|index| index + 1 == self.steps.len()) else {
            return;
        };
        self.sessions.forget_if_unused(receipt.session);
        self.issued.forget(index);
        self.open.retain(|_, &mut step| step != index);
        self.in_flight.remove(&index);
        self.steps.pop();
        self.unchanged = self.unchanged.min(index);
    }

    /// Takes a message or a batch from the server.
    pub fn server(&mut self, receipt: Receipt, message: &Value) {
        for message in parts(message) {
            let Some(key) = key(receipt.session, message.get("id")) else {
                continue;
            };
            if let Some(method) = method(message) {
                self.asked.insert(key, method.to_owned());
            } else if let Some(step) = self.open.remove(&key) {
                self.sessions.learn_version(receipt.session, message);
                self.issued.note_reply(step, &self.steps[step], message);
                self.settle(step);
            }
        }
    }

    /// Takes a message from the server that a log cut short: most likely the awaited reply.
    pub fn unreadable_reply(&mut self) {
        if let Some(&step) = self.in_flight.last() {
            self.settle(step);
        }
    }

    /// The client closed an HTTP stream before the reply came.
    pub fn hung_up(&mut self, receipt: Receipt) {
        if let Some(step) = receipt.step
            && self.in_flight.remove(&step)
        {
            if self.steps[step].message().and_then(method) != Some(LISTEN) {
                self.edit(step).wait = false;
            }
            let label = self.label(step);
            self.steps.push(Step::new(Action::Close(label)));
        }
    }

    /// Whether the client awaits the reply with this id, outside HTTP.
    pub fn client_awaits(&self, id: &Value) -> bool {
        key(0, Some(id)).is_some_and(|key| self.open.contains_key(&key))
    }

    pub fn server_awaits(&self, id: &Value) -> bool {
        key(0, Some(id)).is_some_and(|key| self.asked.contains_key(&key))
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// The index of the first step that is new or altered since the last call, and the steps from it on.
    pub fn changes(&mut self) -> (usize, &[Step]) {
        let first = std::mem::replace(&mut self.unchanged, self.steps.len());
        (first, &self.steps[first..])
    }

    pub fn finish(self) -> Vec<Step> {
        self.steps
    }

    fn open_request(&mut self, session: usize, step: &Step) {
        let parsed = match &step.action {
            Action::Raw(bytes) => serde_json::from_slice(bytes).ok(),
            _ => None,
        };
        let messages = step.message().or(parsed.as_ref()).map(parts).unwrap_or_default();
        let mut calls = messages.filter(|message| method(message).is_some());
        if let Some(key) = calls.find_map(|call| key(session, call.get("id"))) {
            self.open.insert(key, self.steps.len());
            self.in_flight.insert(self.steps.len());
        }
    }

    fn settle(&mut self, step: usize) {
        if self.in_flight.remove(&step) && !self.steps[step].wait {
            self.arrived.push(step);
        }
    }

    /// Records which replies the client had seen before `next`, and which it had not waited for.
    fn show_pipelining(&mut self, session: usize, next: &Step, over_http: bool) {
        if let Some(last) = self.steps.len().checked_sub(1)
            && self.in_flight.contains(&last)
        {
            let cancelled = next.message().and_then(cancelled_id);
            let cancels_it =
                key(session, cancelled).is_some_and(|k| self.open.get(&k) == Some(&last));
            let overtaken = match self.steps[last].message().and_then(method) {
                Some(LISTEN) => false,
                // Over HTTP, the next step needs the session id.
                Some("initialize") => self.shows_replies && !over_http,
                // Even without the replies: only a tool takes long enough to be worth cancelling.
                Some("tools/call") if cancels_it => true,
                _ => self.shows_replies,
            };
            if overtaken {
                self.edit(last).wait = false;
            }
        }
        for step in std::mem::take(&mut self.arrived) {
            let label = self.label(step);
            self.steps.push(Step::new(Action::Await(label)));
        }
    }

    /// If `message` answers a request from the server, has the runner give that answer in its turn.
    fn take_answer(&mut self, session: usize, message: &Value) -> bool {
        if method(message).is_some() {
            return false;
        }
        let asked = key(session, message.get("id")).and_then(|key| self.asked.remove(&key));
        let Some(asked) = asked.or_else(|| answered_method(message).map(str::to_owned)) else {
            return false;
        };
        let cause = self.in_flight.last().filter(|_| self.shows_replies).copied();
        if let Some(step) = cause.or(self.steps.len().checked_sub(1))
            && let Some(result) = message.get("result")
            && asked != "ping"
            && self.answers.insert(asked.clone(), result.clone()).as_ref() != Some(result)
        {
            self.edit(step).answers.insert(asked, result.clone());
        }
        true
    }

    fn label(&mut self, step: usize) -> String {
        if let Some(label) = &self.steps[step].label {
            return label.clone();
        }
        self.edit(step).label.insert(format!("step-{}", step + 1)).clone()
    }

    fn edit(&mut self, step: usize) -> &mut Step {
        self.unchanged = self.unchanged.min(step);
        &mut self.steps[step]
    }
}

pub(super) fn method(message: &Value) -> Option<&str> {
    message.get("method")?.as_str()
}

pub(super) fn cancelled_id(message: &Value) -> Option<&Value> {
    let id = message.pointer("/params/requestId");
    id.filter(|_| method(message) == Some("notifications/cancelled"))
}

/// The server request that a response answers, where its result could answer no other.
pub(super) fn answered_method(response: &Value) -> Option<&'static str> {
    let result = response.get("result")?;
    let has = |member| result.get(member).is_some();
    if result["roots"].is_array() {
        Some("roots/list")
    } else if has("model") && has("role") {
        Some("sampling/createMessage")
    } else if matches!(result["action"].as_str(), Some("accept" | "decline" | "cancel")) {
        Some("elicitation/create")
    } else {
        None
    }
}

fn key(session: usize, id: Option<&Value>) -> Option<RequestKey> {
    id.filter(|id| !id.is_null()).map(|id| (session, id.to_string()))
}
