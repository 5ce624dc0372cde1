//! Turns an exchange, message by message, into the script that repeats the client's part in it.

mod handles;
mod sessions;
mod tool_handles;

pub use handles::HANDLE_POINTERS;

use super::message::{answered_method, cancelled_id, method};
use crate::script::{Action, Step};
use crate::trace::parts;
use handles::IssuedHandles;
use mcp_lockstep_model::Headers;
use serde_json::Value;
use sessions::Sessions;
use std::collections::{BTreeSet, HashMap};

/// This request stays open by design, and the runner waits only for its acknowledgement.
const LISTEN: &str = "subscriptions/listen";

/// Identifies the request that a response belongs to, by its session and its step. The default
/// stands for the single session of stdio.
#[derive(Clone, Copy, Debug, Default)]
pub struct RequestRef {
    session: usize,
    step: Option<usize>,
}

/// A request's session and the JSON text of its id.
type RequestKey = (usize, String);

#[derive(Default)]
pub struct ScriptBuilder {
    steps: Vec<Step>,
    /// The exchange includes replies, so a missing one means that the client did not wait.
    shows_replies: bool,
    sessions: Sessions,
    issued: IssuedHandles,
    /// The client's unanswered requests, as steps.
    open: HashMap<RequestKey, usize>,
    in_flight: BTreeSet<usize>,
    /// Pipelined steps whose replies came after the latest step.
    arrived: Vec<usize>,
    /// The methods of the server's unanswered requests.
    asked: HashMap<RequestKey, String>,
    /// The client's latest result for each of those methods.
    answers: HashMap<String, Value>,
    /// How many leading steps are as [`ScriptBuilder::changes`] last gave them.
    unchanged: usize,
}

impl ScriptBuilder {
    pub fn new(shows_replies: bool) -> Self {
        Self { shows_replies, ..Self::default() }
    }

    /// Takes what the client did next, with the request's headers if it went over HTTP.
    pub fn client(&mut self, mut step: Step, headers: Option<&Headers>) -> RequestRef {
        let session = headers.map_or(0, |headers| self.sessions.assign(&mut step, headers));
        let mut request = RequestRef { session, step: None };
        if step.message().is_some_and(|message| self.take_answer(session, message)) {
            return request;
        }
        self.record_pipelining(session, &step, headers.is_some());
        self.replace_handles(&mut step);
        request.step = Some(self.steps.len());
        self.open_request(session, &step);
        self.steps.push(step);
        request
    }

    /// Takes the headers of an HTTP response.
    pub fn response_headers(&mut self, request: RequestRef, headers: &Headers) {
        self.sessions.learn_id(request.session, headers);
    }

    /// Notes that an HTTP response is complete. The client then waits no longer, whether or not it
    /// held a reply.
    pub fn response_ended(&mut self, request: RequestRef) {
        if let Some(step) = request.step {
            self.settle(step);
        }
    }

    /// Forgets a request that the client will repeat, if it is still the latest step.
    pub fn retract(&mut self, request: RequestRef) {
        let Some(index) = request.step.filter(|index| index + 1 == self.steps.len()) else {
            return;
        };
        self.sessions.forget_if_unused(request.session);
        self.issued.forget(index);
        self.open.retain(|_, &mut step| step != index);
        self.in_flight.remove(&index);
        self.steps.pop();
        self.unchanged = self.unchanged.min(index);
    }

    /// Takes a message or a batch from the server.
    pub fn server(&mut self, request: RequestRef, message: &Value) {
        for message in parts(message) {
            let Some(key) = key(request.session, message.get("id")) else {
                continue;
            };
            if let Some(method) = method(message) {
                self.asked.insert(key, method.to_owned());
            } else if let Some(step) = self.open.remove(&key) {
                self.sessions.learn_version(request.session, message);
                self.issued.note_reply(step, &self.steps[step], message);
                self.settle(step);
            }
        }
    }

    /// Notes a message from the server that the log cut short. It is taken to be the reply that the
    /// client was waiting for.
    pub fn unreadable_reply(&mut self) {
        if let Some(&step) = self.in_flight.last() {
            self.settle(step);
        }
    }

    /// The client closed an HTTP stream before the reply came.
    pub fn client_disconnected(&mut self, request: RequestRef) {
        if let Some(step) = request.step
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
    fn record_pipelining(&mut self, session: usize, next: &Step, over_http: bool) {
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
                // This holds even if the transcript shows no replies, because a client cancels a
                // tool call while it is still running.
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

    /// If `message` answers a request from the server, stores it in a step's `answers` and returns
    /// true. The runner gives that answer when the server asks.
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

fn key(session: usize, id: Option<&Value>) -> Option<RequestKey> {
    id.filter(|id| !id.is_null()).map(|id| (session, id.to_string()))
}
