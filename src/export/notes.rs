//! A trace as an exported test sees it: a list of notes, each a set of facts.
//! `templates/export/legend.txt` lists the facts, and every template derives the same ones.

use super::turns::Turns;
use crate::trace::parts;
use mcp_lockstep_model::{Ending, Event, Exchange, Headers};
use serde_json::Value;
use std::collections::HashMap;

/// Facts that one note must have, or must lack if they start with `!`.
pub type Pattern = Vec<String>;

#[derive(Clone, Debug, Default)]
pub struct Note {
    /// The index of the event that it comes from.
    pub event: usize,
    pub facts: Vec<String>,
}

impl Note {
    pub fn matches(&self, pattern: &[String]) -> bool {
        let holds = |fact: &String| {
            fact.strip_prefix('!').map_or_else(|| self.has(fact), |fact| !self.has(fact))
        };
        pattern.iter().all(holds)
    }

    pub fn has(&self, fact: &str) -> bool {
        self.facts.iter().any(|known| known == fact)
    }

    /// The fact that gives the value of `key`.
    pub fn fact_of(&self, key: &str) -> Option<&String> {
        let gives_value =
            |fact: &&String| fact.strip_prefix(key).is_some_and(|rest| rest.starts_with('='));
        self.facts.iter().find(gives_value)
    }
}

pub fn step(number: usize) -> String {
    format!("step={number}")
}

/// Only expectations use this fact, so no note here has it.
pub fn refuses(number: usize) -> String {
    format!("refuses={number}")
}

pub fn pointer_to(parent: &str, key: &str) -> String {
    let quoted = Value::from(key).to_string();
    format!("{parent}/{}", quoted[1..quoted.len() - 1].replace('/', "~1"))
}

/// A scalar's JSON, or a container's size.
pub fn spelling(value: &Value) -> String {
    match value {
        Value::Object(members) => format!("{{{}}}", members.len()),
        Value::Array(items) => format!("[{}]", items.len()),
        scalar => scalar.to_string().trim_end_matches(".0").to_owned(),
    }
}

/// Calls `visit` with `value` and everything in it, each with its pointer.
pub fn walk<'v>(value: &'v Value, at: &str, visit: &mut impl FnMut(&str, &'v Value)) {
    visit(at, value);
    for (key, member) in value.as_object().into_iter().flatten() {
        walk(member, &pointer_to(at, key), visit);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        walk(item, &format!("{at}/{index}"), visit);
    }
}

pub fn notes(events: &[Event], turns: &Turns) -> Vec<Note> {
    let mut reader = Reader { turns, heads: HashMap::new(), ids: HashMap::new() };
    let notes = events.iter().enumerate().flat_map(|(event, happened)| {
        let note = move |said: Vec<String>| Note {
            event,
            facts: said.iter().map(|said| turns.fact(said)).collect(),
        };
        reader.read(happened).into_iter().map(note)
    });
    notes.collect()
}

struct Reader<'a> {
    turns: &'a Turns<'a>,
    heads: HashMap<Exchange, Vec<String>>,
    /// The step that last used each request id, on stdio or on each stream of HTTP+SSE.
    ids: HashMap<(Option<Exchange>, String), usize>,
}

impl Reader<'_> {
    fn read(&mut self, event: &Event) -> Vec<Vec<String>> {
        match event {
            Event::Sent { exchange, http, .. } => {
                let turn = self.turns.of(*exchange);
                let number = turn.map_or(0, |turn| turn.number);
                self.heads.insert(*exchange, vec![step(number)]);
                let channel = http.as_ref().and_then(|http| http.channel);
                if let Some(turn) = turn.filter(|turn| http.is_none() || turn.is_routed()) {
                    let ids = turn.id().into_iter().chain(channel.map(|_| "null".to_owned()));
                    self.ids.extend(ids.map(|id| ((channel, id), number)));
                }
                Vec::new()
            }
            Event::Head { exchange, status, headers } => {
                let head = self.heads.entry(*exchange).or_default();
                head.extend(head_facts(*status, headers));
                vec![head.clone()]
            }
            Event::Received { exchange: Some(exchange), message, sse: Some(sse) }
                if sse.event.as_deref() == Some("endpoint") && !message.bytes().is_empty() =>
            {
                let head = self.heads.entry(*exchange).or_default();
                head.push("endpoint".to_owned());
                vec![head.clone()]
            }
            Event::Received { exchange, message, sse } => {
                let mut context = exchange.map_or_else(
                    || vec!["output".to_owned()],
                    |exchange| self.head_with(exchange, "body"),
                );
                context
                    .extend(sse.iter().flat_map(|sse| &sse.id).map(|id| format!("event-id={id}")));
                match message.json().filter(|_| str::from_utf8(message.bytes()).is_ok()) {
                    Some(json) => {
                        parts(json).map(|part| self.message(*exchange, part, &context)).collect()
                    }
                    None => vec![context],
                }
            }
            Event::StreamEnd { ending: Ending::ClosedByClient, .. } => Vec::new(),
            Event::StreamEnd { exchange, .. } if self.is_accepted(*exchange) => Vec::new(),
            Event::StreamEnd { exchange, .. } => {
                let mut facts = self.head_with(*exchange, "ended");
                if facts.iter().any(|fact| fact.starts_with("status=") && fact != "status=200") {
                    facts.push("answered".to_owned());
                }
                vec![facts]
            }
            Event::Exit { .. } => vec![vec!["exited".to_owned()]],
            _ => Vec::new(),
        }
    }

    fn head_with(&self, exchange: Exchange, fact: &str) -> Vec<String> {
        let head = self.heads.get(&exchange).into_iter().flatten();
        head.cloned().chain([fact.to_owned()]).collect()
    }

    /// Whether it is a POST of HTTP+SSE whose reply is still to come.
    fn is_accepted(&self, exchange: Exchange) -> bool {
        let turn = self.turns.of(exchange).filter(|turn| turn.is_routed());
        turn.is_some_and(|turn| matches!(turn.answer.status, Some(200..300)))
    }

    fn message(&self, on: Option<Exchange>, message: &Value, context: &[String]) -> Vec<String> {
        let is_reply = message.get("method").is_none();
        let id = message.get("id").or(on.and(message.get("error")).map(|_| &Value::Null));
        let number = id.filter(|_| is_reply).and_then(|id| self.ids.get(&(on, spelling(id))));
        // A reply on HTTP+SSE has nothing of its stream's head.
        let mut facts = number.and(on).map_or_else(|| context.to_vec(), |_| vec!["body".into()]);
        facts.extend(number.copied().map(step));
        walk(message, "", &mut |at, value| {
            facts.extend([at.to_owned(), format!("{at}={}", spelling(value))])
        });
        if is_reply && message.get("result").or(message.get("error")).is_some() {
            facts.push("answered".to_owned());
        }
        facts
    }
}

fn head_facts(status: u16, headers: &Headers) -> Vec<String> {
    let mut facts = vec!["status".to_owned(), format!("status={status}")];
    for (name, value) in &headers.0 {
        facts.extend([format!("header:{name}"), format!("header:{name}={value}")]);
        if value.contains(|c: char| !c.is_ascii_graphic()) {
            facts.push(format!("header:{name} is not visible ASCII"));
        }
    }
    facts
}
