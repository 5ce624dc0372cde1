//! What happened when one script ran.

use crate::script::{Action, Answer, Script, Step};
use mcp_lockstep_model::names::LAST_EVENT_HEADER;
use mcp_lockstep_model::{Event, Exchange, Judgement, Message};
use mcp_lockstep_spec::Transport;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;
use url::Url;

#[derive(Clone, Debug)]
pub struct Trace {
    pub transport: Transport,
    pub events: Vec<Event>,
    pub judgement: Judgement,
    /// How many steps were begun. Fewer than the script has when the server died or hung.
    pub steps_run: usize,
    /// Those of steps that were never reached have an empty answer.
    pub unmet: Vec<Unmet>,
    /// The longest wait for an answer, tool calls aside.
    pub slowest_answer: Duration,
    /// The longest wait for a tool, a prompt or a resource that did answer.
    pub slowest_call: Duration,
    /// Calls that took long enough to be cancelled in flight, by step.
    pub slow_calls: Vec<usize>,
    /// A deadline passed while the server was still reporting progress.
    pub was_still_working: bool,
    /// How long the case waited for its server to come up.
    pub startup: Duration,
    /// The path that stood for `{fixture}`.
    pub fixture: Option<String>,
    /// The files in that copy when the script ended, by their path in it, if they were asked for.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The HTTP endpoint, whose port may differ from run to run.
    pub url: Option<Arc<Url>>,
}

/// An `expect` that the server did not meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Unmet {
    pub step: usize,
    pub shortfall: String,
    pub answer: Answer,
}

impl Trace {
    /// The steps that had something to send and were passed over, though the case went on. Each
    /// lacked a value from an earlier reply, or an open connection.
    pub fn skipped_steps(&self, script: &Script) -> Vec<usize> {
        let sent = self.events.iter().filter_map(|event| match event {
            Event::Sent { step, .. } => *step,
            _ => None,
        });
        let sent = BTreeSet::from_iter(sent);
        let sends = |step: &Step| match step.action {
            Action::Send(_) | Action::Raw(_) => true,
            Action::Http { .. } => self.transport != Transport::Stdio,
            Action::Await(_) | Action::Close(_) | Action::CloseInput => false,
        };
        let begun = script.steps.iter().enumerate().take(self.steps_run);
        begun.filter(|(at, step)| sends(step) && !sent.contains(at)).map(|(at, _)| at).collect()
    }

    /// Takes out of this run's script the requests that were skipped for want of a value, such as the
    /// cursor of a list with one page. In a repro they would keep a fixed server from passing.
    pub fn drop_unsent_requests(&self, script: &mut Script) {
        for index in self.skipped_steps(script).into_iter().rev() {
            let step = &script.steps[index];
            if step.label.is_none() && !step.needs().is_empty() {
                script.steps.remove(index);
            }
        }
    }

    /// Keeps the path of this run's copy of the fixture out of what identifies a violation.
    pub fn without_fixture_path(mut self) -> Self {
        if let Some(copy) = &self.fixture {
            for violation in &mut self.judgement.violations {
                let names = violation.concerns.iter();
                violation.concerns = names.map(|name| name.replace(copy, "{fixture}")).collect();
            }
        }
        self
    }

    /// What came back for a step's last exchange.
    pub fn answer(&self, step: usize) -> Answer {
        let is_step =
            |event: &Event| matches!(event, Event::Sent { step: Some(s), .. } if *s == step);
        let sent = self.events.iter().rposition(is_step);
        sent.map_or_else(Answer::default, |sent| answer_in(&self.events[sent..]))
    }
}

/// What came back for the exchange that the first of `events` opens.
pub fn answer_in(events: &[Event]) -> Answer {
    let mut answer = Answer::default();
    let Some((sent @ Event::Sent { exchange, message, http, .. }, later)) = events.split_first()
    else {
        return answer;
    };
    let channel = http.as_ref().and_then(|http| http.channel);
    let id = message.json().and_then(|json| parts(json).find_map(request_id));
    // A reply that names no request is taken for this one's only while no other could own it.
    let (mut unnamed, mut is_latest) = (None, true);
    // The GET with which the client has resumed the stream by itself.
    let mut resumed = None;
    for event in later {
        match event {
            // It has been refused, so a reply with its id is for the request that reuses the id.
            Event::Sent { step: Some(_), message, http: None, .. }
                if unnamed.is_some() && message.json().and_then(request_id) == id =>
            {
                break;
            }
            Event::Sent { step: Some(_), .. } => is_latest = false,
            Event::Sent { exchange: get, .. }
                if resumed_from(event)
                    .is_some_and(|id| answer.event_ids.iter().any(|it| it == id)) =>
            {
                resumed = Some(*get);
            }
            Event::Head { exchange: of, status, headers } if of == exchange => {
                (answer.status, answer.headers) = (Some(*status), headers.clone());
            }
            Event::StreamEnd { exchange: of, .. }
                if of == exchange && channel.is_none() && answer.event_ids.is_empty() =>
            {
                break;
            }
            Event::Received { exchange: on, message, sse }
                if carries(sent, *on) || (on.is_some() && *on == resumed) =>
            {
                let event_id = sse.as_ref().and_then(|sse| sse.id.clone());
                answer.event_ids.extend(event_id.filter(|id| !id.is_empty()));
                let Some(json) = message.json() else { continue };
                let named = parts(json).find(|part| id.is_some() && response_id(part) == id);
                answer.reply = answer.reply.take().or_else(|| named.cloned());
                let is_own = *on == Some(*exchange);
                let is_body = is_own && (sse.is_none() || json.get("method").is_none());
                if is_body || (is_nameless_error(json) && is_latest) {
                    unnamed.get_or_insert(json);
                }
            }
            _ => {}
        }
        if answer.reply.is_some() && (http.is_none() || answer.status.is_some()) {
            break;
        }
    }
    answer.reply = answer.reply.or_else(|| unnamed.cloned());
    answer
}

/// The event id, if this is a GET with which the client resumed a stream without being told to.
pub fn resumed_from(event: &Event) -> Option<&str> {
    match event {
        Event::Sent { step: None, http: Some(http), .. } => http.headers.get(LAST_EVENT_HEADER),
        _ => None,
    }
}

/// Whether a reply to what was `sent` can come `on` this stream.
fn carries(sent: &Event, on: Option<Exchange>) -> bool {
    match sent {
        Event::Sent { exchange, http: Some(http), .. } => {
            on == Some(*exchange) || on == http.channel
        }
        _ => true,
    }
}

/// The messages of a batch, or the one message.
pub fn parts(json: &Value) -> std::slice::Iter<'_, Value> {
    match json {
        Value::Array(batch) => batch.iter(),
        single => std::slice::from_ref(single).iter(),
    }
}

pub fn is_nameless_error(message: &Value) -> bool {
    message.get("error").is_some() && message["id"].is_null()
}

/// The model reads more than a server has to: bad UTF-8, repeated keys, great depth.
pub fn is_sound_call(message: &Message) -> bool {
    let is_call = |json: &Value| {
        json["jsonrpc"] == "2.0"
            && json["method"].is_string()
            && json.get("params").is_none_or(Value::is_object)
    };
    message.json().is_some_and(is_call)
        && matches!(Action::captured(message.bytes()), Action::Send(_))
}

/// Whether no server has cause to answer it.
pub fn is_sound_notification(message: &Message) -> bool {
    message.json().is_some_and(|json| json.get("id").is_none()) && is_sound_call(message)
}

fn request_id(message: &Value) -> Option<&Value> {
    let is_response = message.get("result").or(message.get("error")).is_some();
    message.get("id").filter(|_| !is_response)
}

fn response_id(message: &Value) -> Option<&Value> {
    message.get("id").filter(|_| message.get("method").is_none())
}
