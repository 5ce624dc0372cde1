//! A trace as a person reads it: short, without secrets, and the same from run to run.

use crate::secrets::Secrets;
use mcp_lockstep_core::finding::{Line, Party};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::names::SESSION_HEADER;
use mcp_lockstep_model::{Credential, Ending, Event, Headers, HttpRequest, Message};

const LINE_CHARS: usize = 700;
const STDERR_CHARS: usize = 2000;
/// A long exchange shows how it opened, and what led to the divergence.
const OPENING_EVENTS: usize = 6;
const CLOSING_EVENTS: usize = 24;
/// How far past the divergence the server's answer is followed.
const FOLLOWING_EVENTS: usize = 3;

const REQUEST_HEADERS: [&str; 3] = ["mcp-", "origin", "last-event-id"];
const RESPONSE_HEADERS: [&str; 3] = ["mcp-", "content-type", "www-authenticate"];

pub struct Display<'a> {
    secrets: &'a Secrets,
    events: &'a [Event],
    /// Text that differs in every run, and what stands for it.
    stand_ins: Vec<(&'a str, String)>,
}

impl<'a> Display<'a> {
    pub fn new(secrets: &'a Secrets, trace: Option<&'a Trace>) -> Self {
        let events = trace.map_or(&[][..], |trace| &trace.events);
        let mut stand_ins: Vec<(&str, String)> = Vec::new();
        for id in events.iter().filter_map(issued_session) {
            if stand_ins.iter().all(|(known, _)| *known != id) {
                stand_ins.push((id, format!("{{session {}}}", stand_ins.len() + 1)));
            }
        }
        let fixture = trace.and_then(|trace| trace.fixture.as_deref());
        stand_ins.extend(fixture.map(|path| (path, "{fixture}".to_owned())));
        Self { secrets, events, stand_ins }
    }

    /// Redacts before it cuts, so that no part of a secret is left.
    pub fn tidy(&self, text: &str, most_chars: usize) -> String {
        let mut text = self.clean(text);
        if let Some((end, _)) = text.char_indices().nth(most_chars) {
            text = format!("{}… ({} bytes)", &text[..end], text.len());
        }
        text
    }

    fn clean(&self, text: &str) -> String {
        let stand_ins = self.stand_ins.iter();
        stand_ins.fold(self.secrets.redact(text), |text, (real, name)| text.replace(real, name))
    }

    /// The events up to the divergent one, and the rest of the answer that it is part of.
    pub fn lines(&self, divergent: Option<usize>) -> Vec<Line> {
        let past = divergent.map_or(usize::MAX, |event| event + 1).min(self.events.len());
        let following = self.events[past..].iter().take(FOLLOWING_EVENTS);
        let is_answer = |event: &&Event| !matches!(event, Event::Sent { .. } | Event::InputClosed);
        let end = past + following.take_while(is_answer).count();
        let opening = OPENING_EVENTS.min(end);
        let resumed = end.saturating_sub(CLOSING_EVENTS).max(opening);
        let line = |index: usize| self.line(&self.events[index], Some(index) == divergent);
        let gap = (resumed > opening).then(|| Line {
            from: Party::Observer,
            text: format!("{} events are left out", resumed - opening),
            divergent: false,
        });
        let opening = (0..opening).filter_map(line);
        opening.chain(gap).chain((resumed..end).filter_map(line)).collect()
    }

    fn line(&self, event: &Event, divergent: bool) -> Option<Line> {
        let observed = |text: &str| (Party::Observer, self.tidy(text, LINE_CHARS));
        let (from, text) = match event {
            Event::Sent { message, http, .. } => {
                let request =
                    http.as_deref().map(|request| self.tidy(&request_line(request), LINE_CHARS));
                let body =
                    (http.is_none() || !message.bytes().is_empty()).then(|| self.body(message));
                (Party::Client, Vec::from_iter(request.into_iter().chain(body)).join(" "))
            }
            Event::Head { status, headers, .. } => {
                let head = format!("HTTP {status}{}", listed(headers, &RESPONSE_HEADERS));
                (Party::Server, self.tidy(&head, LINE_CHARS))
            }
            Event::Received { message, sse: Some(sse), .. } if message.bytes().is_empty() => {
                let id = sse.id.iter().map(|id| format!(", id: {id}"));
                let retry = sse.retry.map(|retry| format!(", retry: {retry}"));
                let fields: String = id.chain(retry).collect();
                (Party::Server, self.tidy(&format!("(an event with no data{fields})"), LINE_CHARS))
            }
            Event::Received { message, .. } => (Party::Server, self.body(message)),
            Event::StreamEnd { ending, .. } => match ending {
                Ending::Finished | Ending::ClosedByClient if !divergent => return None,
                Ending::Finished => observed("the response ended"),
                Ending::ClosedByClient => observed("the client closed the stream"),
                Ending::Broken(cause) => observed(&format!("the connection broke: {cause}")),
                Ending::Unreachable(cause) => observed(&format!("no connection: {cause}")),
            },
            Event::Deadline { .. } => observed("the time-out passed"),
            Event::InputClosed => observed("the client closed stdin"),
            Event::Split { .. } => observed("the client wrote that line in several parts"),
            Event::Lingered => observed("the server was still running"),
            Event::Overflow { limit, .. } => observed(&format!("the limit on {limit} was passed")),
            Event::LimitReached { limit } => observed(limit.excuse().reason),
            Event::Exit { status, stderr } => (Party::Observer, self.exit(status, stderr)),
        };
        Some(Line { from, text, divergent })
    }

    fn body(&self, message: &Message) -> String {
        if message.bytes().trim_ascii().is_empty() {
            return "(a blank line)".to_owned();
        }
        let mut text = String::new();
        for chunk in message.bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().escape_ascii().map(char::from));
        }
        self.tidy(&text, LINE_CHARS)
    }

    fn exit(&self, status: &str, stderr: &str) -> String {
        let stderr = self.clean(stderr.trim());
        let start = stderr.char_indices().nth_back(STDERR_CHARS);
        match &stderr[start.map_or(0, |(start, _)| start)..] {
            "" => format!("the server ended ({status})"),
            tail => format!("the server ended ({status}); its stderr ends:\n{tail}"),
        }
    }
}

/// Short ids are left alone, as they also occur by chance, and so are those that break a rule.
fn issued_session(event: &Event) -> Option<&str> {
    let Event::Head { headers, .. } = event else {
        return None;
    };
    let id = headers.get(SESSION_HEADER)?;
    (id.len() >= 12 && id.bytes().all(|byte| byte.is_ascii_graphic())).then_some(id)
}

fn request_line(request: &HttpRequest) -> String {
    let url = request.url.as_ref().map(|url| format!(" {url}"));
    let credential = match request.credential {
        Credential::Configured => "",
        Credential::None => " (no token)",
        Credential::Wrong => " (a wrong token)",
        Credential::Expired => " (an expired token)",
        Credential::Foreign => " (a token for another audience)",
    };
    let headers = listed(&request.headers, &REQUEST_HEADERS);
    format!("{}{}{credential}{headers}", request.method, url.unwrap_or_default())
}

/// The headers whose names start with one of `prefixes`.
fn listed(headers: &Headers, prefixes: &[&str]) -> String {
    let telling =
        headers.0.iter().filter(|(name, _)| prefixes.iter().any(|it| name.starts_with(it)));
    telling.map(|(name, value)| format!(" [{name}: {value}]")).collect()
}
