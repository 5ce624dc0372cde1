//! The client's part of a trace, as calls on an exported test's client.

use super::notes::{self, Pattern, spelling};
use super::text::{Substitute, encode, mark};
use super::{Call, expectations};
use crate::runner::http::headers::SESSION_ID;
use crate::script::read::Members;
use crate::script::{Action, Hole, Script, Step};
use crate::settings::Credentials;
use crate::trace::{Trace, answer_in, parts};
use crate::transcript::HANDLE_POINTERS;
use mcp_lockstep_model::{Credential, Event, Exchange, HttpRequest, Message};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};

const LISTEN: &str = "subscriptions/listen";
pub const ACKNOWLEDGED: &str = "/method=\"notifications/subscriptions/acknowledged\"";

/// One message or HTTP request of the test. A step that follows pages has several.
pub struct Turn<'a> {
    /// What the test calls its step.
    pub number: usize,
    /// The script's step, and its index.
    pub step: &'a Step,
    pub index: usize,
    message: &'a Message,
    pub http: Option<&'a HttpRequest>,
    answer: crate::script::Answer,
}

pub struct Turns<'a> {
    pub all: Vec<Turn<'a>>,
    by_exchange: HashMap<Exchange, usize>,
    script: &'a Script,
    trace: &'a Trace,
}

impl Turn<'_> {
    fn json(&self) -> &Value {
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
            None => parts(self.json())
                .find_map(|part| part.get("id"))
                .map(spelling),
        }
    }

    /// Whether every server has to answer it, whatever it makes of the method.
    fn is_plain_request(&self) -> bool {
        let message = self.json();
        message["jsonrpc"] == "2.0"
            && (message["id"].is_string() || message["id"].is_i64() || message["id"].is_u64())
            && message["method"]
                .as_str()
                .is_some_and(|method| method != LISTEN)
            && message.get("params").is_none_or(Value::is_object)
    }

    /// What shows that the client need wait no longer.
    fn awaited(&self) -> Option<Pattern> {
        let fact = match self.http {
            _ if self.json()["method"] == LISTEN && self.answer.reply.is_none() => {
                return Some(vec![ACKNOWLEDGED.into()]);
            }
            Some(http) if http.method == "GET" && http.url.is_none() => "status",
            None if !self.is_plain_request()
                && !self.got_its_reply()
                && !self.json().is_array() =>
            {
                return None;
            }
            _ => "answered",
        };
        Some(vec![notes::step(self.number), fact.into()])
    }

    fn got_its_reply(&self) -> bool {
        self.answer
            .reply
            .as_ref()
            .is_some_and(|reply| Some(spelling(&reply["id"])) == self.id())
    }
}

impl<'a> Turns<'a> {
    pub fn new(script: &'a Script, trace: &'a Trace) -> Self {
        let (mut all, mut by_exchange) = (Vec::<Turn>::new(), HashMap::new());
        for (at, event) in trace.events.iter().enumerate() {
            let Event::Sent {
                exchange,
                step: Some(index),
                message,
                http,
            } = event
            else {
                continue;
            };
            let step = &script.steps[*index];
            // The test does its own retrying.
            all.pop_if(|last| {
                last.index == *index && (step.until || last.answer.status == Some(429))
            });
            by_exchange.insert(*exchange, all.len());
            let answer = answer_in(&trace.events[at..]);
            all.push(Turn {
                number: all.len() + 1,
                step,
                index: *index,
                message,
                http: http.as_deref(),
                answer,
            });
        }
        Self {
            all,
            by_exchange,
            script,
            trace,
        }
    }

    pub fn of(&self, exchange: Exchange) -> Option<&Turn<'a>> {
        self.all.get(*self.by_exchange.get(&exchange)?)
    }

    pub fn last_of_step(&self, index: usize) -> Option<&Turn<'a>> {
        self.all.iter().rfind(|turn| turn.index == index)
    }

    fn labelled(&self, label: &str) -> Option<&Turn<'a>> {
        self.all
            .iter()
            .rfind(|turn| turn.step.label.as_deref() == Some(label))
    }

    /// Whether any correct server answers it in the test.
    pub fn is_owed_an_answer(&self, turn: &Turn) -> bool {
        turn.is_plain_request() && !self.is_abandoned(turn) && self.captures(turn).is_empty()
    }

    fn is_abandoned(&self, turn: &Turn) -> bool {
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

    /// Sends every step, and ends by waiting for those that were pipelined.
    pub fn calls(&self, credentials: &Credentials) -> Result<Vec<Call>, String> {
        let mut calls = Vec::new();
        let mut turns = self.all.iter().peekable();
        for (index, step) in self
            .script
            .steps
            .iter()
            .enumerate()
            .take(self.trace.steps_run)
        {
            calls.extend(self.answers_during(index));
            while let Some(turn) = turns.next_if(|turn| turn.index == index) {
                match turn.http {
                    Some(http) => calls.push(self.request(turn, http, credentials)),
                    None => calls.extend(self.line(turn)),
                }
                calls.extend(wait_for(turn).filter(|_| step.wait));
                if step.until {
                    calls.push(Call::new("resend_until").list(expectations::pattern(turn)?));
                }
            }
            let is_http = self.all.iter().any(|turn| turn.http.is_some());
            calls.extend(match &step.action {
                Action::Await(label) => self.labelled(label).and_then(wait_for),
                Action::Close(label) if is_http => self
                    .labelled(label)
                    .map(|turn| Call::new("close_stream").number(turn.number)),
                Action::CloseInput if !is_http => Some(Call::new("close_input")),
                _ => None,
            });
        }
        let pipelined = self
            .all
            .iter()
            .filter(|turn| !turn.step.wait && !self.is_abandoned(turn));
        calls.extend(pipelined.filter_map(wait_for));
        Ok(calls)
    }

    /// The results that the runner gave to the server's requests while this step was the latest.
    fn answers_during(&self, index: usize) -> Vec<Call> {
        let (mut latest, mut asked, mut results) = (None, HashMap::new(), BTreeMap::new());
        for event in &self.trace.events {
            match event {
                Event::Sent {
                    step: Some(step), ..
                } => latest = Some(*step),
                Event::Received { message, .. } => {
                    let request = message
                        .json()
                        .and_then(|json| Some((json.get("id")?, json["method"].as_str()?)));
                    asked.extend(request);
                }
                Event::Sent { message, .. } if latest == Some(index) => {
                    results.extend(message.json().and_then(|json| {
                        Some((*asked.get(json.get("id")?)?, json.get("result")?))
                    }));
                }
                _ => {}
            }
        }
        let call = |(method, result): (&str, &Value)| {
            Call::new("answer")
                .text(method)
                .text(encode(result.to_string().as_bytes(), &self.fixture()))
        };
        results.into_iter().map(call).collect()
    }

    fn line(&self, turn: &Turn) -> Vec<Call> {
        let (bytes, frame) = (turn.message.bytes(), &turn.step.frame);
        let substitutes = [self.captures(turn), self.fixture()].concat();
        let (mut calls, mut start) = (Vec::new(), 0);
        for &end in &frame.split {
            if start < end && end <= bytes.len() {
                calls.push(Call::new("send_part").text(encode(&bytes[start..end], &substitutes)));
                start = end;
            }
        }
        let rest = [&bytes[start..], if frame.crlf { b"\r" } else { b"" }].concat();
        let send = Call::new("send")
            .number(turn.number)
            .text(turn.id().unwrap_or_default());
        calls.push(send.text(encode(&rest, &substitutes)));
        calls
    }

    fn request(&self, turn: &Turn, http: &HttpRequest, credentials: &Credentials) -> Call {
        let earlier = &self.all[..turn.number - 1];
        let header = |(name, value): &(String, String)| {
            let is_source = |source: &&Turn| source.answer.headers.get(SESSION_ID) == Some(value);
            match earlier
                .iter()
                .find(is_source)
                .filter(|_| name == SESSION_ID)
            {
                Some(source) => format!(
                    "{name}: {}",
                    mark(&format!("{} header:{name}", source.number))
                ),
                None => encode(format!("{name}: {value}").as_bytes(), &self.fixture()),
            }
        };
        let headers = http
            .headers
            .0
            .iter()
            .map(header)
            .chain(credential_headers(http.credential, credentials));
        let path = http
            .url
            .as_deref()
            .map_or("", |url| url.trim_start_matches("{origin}"));
        let body = encode(
            turn.message.bytes(),
            &[self.captures(turn), self.fixture()].concat(),
        );
        Call::new("send")
            .number(turn.number)
            .text(&http.method)
            .text(path)
            .text(body)
            .list(headers.collect())
    }

    /// The strings in a message that come from earlier replies.
    fn captures(&self, turn: &Turn) -> Vec<Substitute> {
        let holes = turn.step.message().map(Hole::all_in).unwrap_or_default();
        let named = holes.into_iter().filter_map(|hole| match hole {
            Ok(Hole::From { label, pointer, .. }) => Some((self.labelled(label)?, pointer)),
            _ => None,
        });
        let previous = self.all[..turn.number - 1]
            .last()
            .filter(|previous| previous.index == turn.index);
        let followed = previous
            .into_iter()
            .flat_map(|previous| HANDLE_POINTERS.map(|pointer| (previous, pointer)));
        let capture = |(source, pointer): (&Turn, &str)| {
            let value = source
                .answer
                .reply
                .as_ref()?
                .pointer(pointer)
                .filter(|value| value.is_string())?;
            Some((value.to_string(), format!("{} {pointer}", source.number)))
        };
        named.chain(followed).filter_map(capture).collect()
    }

    fn fixture(&self) -> Vec<Substitute> {
        self.trace
            .fixture
            .iter()
            .map(|path| (path.clone(), "$FIXTURE".to_owned()))
            .collect()
    }
}

fn wait_for(turn: &Turn) -> Option<Call> {
    Some(
        Call::new("wait_for")
            .number(turn.number)
            .list(turn.awaited()?),
    )
}

/// A header whose variable is not set is left out.
pub fn credential_headers(credential: Credential, given: &Credentials) -> Vec<String> {
    let bearer = |variable: &str| {
        vec![format!(
            "authorization: Bearer {}",
            mark(&format!("$MCP_{variable}"))
        )]
    };
    let named = given.headers.iter().map(|(name, _)| {
        let variable = name
            .to_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!(
            "{}: {}",
            name.to_lowercase(),
            mark(&format!("$MCP_HEADER_{variable}"))
        )
    });
    match credential {
        Credential::Configured => given
            .token
            .iter()
            .flat_map(|_| bearer("TOKEN"))
            .chain(named)
            .collect(),
        Credential::None => Vec::new(),
        Credential::Wrong => vec!["authorization: Bearer wrong-token".to_owned()],
        Credential::Expired => bearer("EXPIRED_TOKEN"),
        Credential::Foreign => bearer("FOREIGN_TOKEN"),
    }
}
