//! A run on HTTP, as `curl` commands.

use super::launch::{PORT_HOLE, server_command};
use super::shell::{fits_an_argument, print, word};
use crate::export::encoder::Encoder;
use crate::export::text::{Substitute, encode, mark};
use crate::export::traced::TracedScript;
use crate::export::{credentials, streams};
use mcp_lockstep_core::trace::parts;
use mcp_lockstep_engine::runner::http::ORIGIN_HOLE;
use mcp_lockstep_model::names::SESSION_HEADER;
use mcp_lockstep_model::{Ending, Event, Exchange, HttpRequest, Message};
use std::collections::BTreeSet;

const DEFAULT_PORT: u16 = 8931;
const CURL: &str = "curl -sSigN --http1.1 -m 20";

pub fn commands(traced: &TracedScript, encoder: &Encoder, url: &str) -> Vec<String> {
    let mut writer = Writer {
        traced,
        encoder,
        lines: Vec::new(),
        running: BTreeSet::new(),
        sessions: Vec::new(),
        saved_streams: Vec::new(),
    };
    let server = server_command(&traced.server);
    writer.start(url, server.as_deref());
    writer.requests();
    let mut lines = writer.lines;
    lines.extend(server.map(|_| r#"kill "$server""#.to_owned()));
    lines
}

struct Writer<'a> {
    traced: &'a TracedScript<'a>,
    encoder: &'a Encoder<'a>,
    lines: Vec<String>,
    /// The requests that run in the background.
    running: BTreeSet<Exchange>,
    /// Each session id that the server issued, and the mark of the variable that holds it.
    sessions: Vec<Substitute>,
    /// The background requests whose responses go to a file, to be shown at the end.
    saved_streams: Vec<Exchange>,
}

impl<'a> Writer<'a> {
    fn events(&self) -> &'a [Event] {
        &self.traced.trace.events
    }

    fn start(&mut self, url: &str, server: Option<&str>) {
        if server.is_some() {
            self.lines.push(format!("port=${{MCP_PORT:-{DEFAULT_PORT}}}"));
        }
        let port = [(PORT_HOLE.to_owned(), mark("$port"))];
        self.lines.push(match (self.traced.server.is_url_withheld, server) {
            (false, _) => format!("url={}", word(&encode(url.as_bytes(), &port))),
            (true, None) => "url=$MCP_URL".to_owned(),
            (true, Some(_)) => r#"url=$(printf %s "$MCP_URL" | sed "s|{port}|$port|")"#.to_owned(),
        });
        self.lines
            .push(r#"origin=$(printf %s "$url" | cut -d/ -f1-3) saved=$(mktemp -d)"#.to_owned());
        if let Some(server) = server {
            self.lines.push(format!("{server} &"));
            self.lines.push("server=$!".to_owned());
            let wait = r#"curl -s -o /dev/null -m 2 --retry 20 --retry-delay 1 --retry-connrefused "$origin/""#;
            self.lines.push(wait.to_owned());
        }
    }

    fn requests(&mut self) {
        // Whether the run heard from a background request before it went on.
        let mut has_waited = false;
        for (at, event) in self.events().iter().enumerate() {
            match event {
                Event::Sent { exchange, step, message, http: Some(http) } => {
                    let is_clean_up = step.is_none() && http.method == "DELETE";
                    if is_clean_up || self.is_idle_stream(event) {
                        continue;
                    }
                    self.sleep_if(std::mem::take(&mut has_waited));
                    self.request(at, *exchange, *step, message, http);
                }
                Event::StreamEnd { exchange, ending: Ending::ClosedByClient }
                    if self.running.remove(exchange) =>
                {
                    self.sleep_if(std::mem::take(&mut has_waited));
                    self.close(*exchange);
                }
                Event::Head { exchange, .. }
                | Event::Deadline { exchange }
                | Event::Received { exchange: Some(exchange), .. } => {
                    has_waited |= self.running.contains(exchange);
                }
                _ => {}
            }
        }
        let running = std::mem::take(&mut self.running);
        self.sleep_if(!running.is_empty());
        running.into_iter().for_each(|exchange| self.close(exchange));
        for exchange in &self.saved_streams {
            self.lines.push(format!("echo '--- the stream of request {}'", exchange + 1));
            self.lines.push(format!("cat {}", saved(*exchange)));
        }
    }

    /// Whether the event opens a stream that is no part of the script, and that shows nothing.
    fn is_idle_stream(&self, event: &Event) -> bool {
        let at_fault = self.traced.fault.and_then(|fault| fault.violation.exchange);
        streams::opened_by(event).is_some_and(|(stream, _)| {
            at_fault != Some(stream) && !streams::is_used(self.traced.trace, stream)
        })
    }

    fn sleep_if(&mut self, is_needed: bool) {
        self.lines.extend(is_needed.then(|| "sleep 1".to_owned()));
    }

    fn close(&mut self, exchange: Exchange) {
        self.lines.push(format!("kill \"$request_{}\" 2>/dev/null", exchange + 1));
    }

    fn request(
        &mut self,
        at: usize,
        exchange: Exchange,
        step: Option<usize>,
        message: &Message,
        http: &HttpRequest,
    ) {
        let number = exchange + 1;
        let title =
            step.map_or("what a client also sends".to_owned(), |it| format!("step {}", it + 1));
        self.lines.push(format!(r"printf '\n--- {title}\n'"));
        let (curl, file) = (self.curl(step, message, http), saved(exchange));
        let session = self.issued_session(exchange);
        let is_channel = self.endpoint_of(exchange).is_some();
        let is_saved = session.is_some() || is_channel;
        if self.is_overtaken(at, exchange) {
            let output = if is_saved { format!(" >{file}") } else { String::new() };
            self.lines.extend([format!("{curl}{output} &"), format!("request_{number}=$!")]);
            self.running.insert(exchange);
            if is_saved {
                let field = if is_channel { "data" } else { SESSION_HEADER };
                let has_ended = format!("! kill -0 \"$request_{number}\"");
                let wait = format!(
                    "until grep -qsi '^{field}:' {file} || {has_ended}; do sleep 0.1; done"
                );
                self.lines.push(wait);
                self.saved_streams.push(exchange);
            }
        } else {
            self.lines.push(if is_saved { format!("{curl} | tee {file}") } else { curl });
        }
        let first_value = |field: &str| {
            format!(r"$(grep -i '^{field}:' {file} | head -n 1 | cut -d: -f2- | tr -d ' \r')")
        };
        if let Some(id) = session {
            self.lines.push(format!("session_{number}={}", first_value(SESSION_HEADER)));
            self.sessions.push((id.to_owned(), mark(&format!("$session_{number}"))));
        }
        if is_channel {
            self.lines.push(format!("endpoint_{number}={}", first_value("data")));
        }
    }

    fn curl(&self, step: Option<usize>, message: &Message, http: &HttpRequest) -> String {
        let given = &self.traced.settings.credentials;
        // After a redirect to another host, curl withholds a token but no other header.
        let follow = if given.headers.is_empty() { " -L" } else { "" };
        let method = word(&encode(http.method.as_bytes(), &[]));
        let mut parts = vec![format!("{CURL}{follow} -X {method} --url {}", word(&self.url(http)))];
        let step = step.map(|index| &self.traced.script.steps[index]);
        let own = http.headers.0.iter().map(|(name, value)| self.header(name, value));
        // These stop curl from adding headers of its own.
        let defaults =
            ["accept", "content-type"].into_iter().take(1 + usize::from(http.method == "POST"));
        let absent = defaults.filter(|name| http.headers.get(name).is_none());
        let headers = own.chain(absent.map(|name| format!("{name}:")));
        let headers = headers.chain(credentials::header_lines(http, step, given));
        parts.extend(headers.map(|header| format!("-H {}", word(&header))));
        let body = self.encoder.json(message.bytes(), &[]);
        if !fits_an_argument(&body) {
            parts.insert(0, format!("{} |", print(&[body], "")));
            parts.push("--data-binary @-".to_owned());
        } else if http.method == "POST" {
            parts.push(format!("--data-raw {}", word(&body)));
        }
        parts.join(" \\\n  ")
    }

    fn header(&self, name: &str, value: &str) -> String {
        let name_text = encode(name.as_bytes(), &[]);
        let session = self.sessions.iter().rfind(|(id, _)| name == SESSION_HEADER && id == value);
        let origin = self.traced.trace.url.as_ref().map(|url| url.origin().ascii_serialization());
        let origin = origin.map(|origin| (origin, mark("$origin")));
        match session {
            Some((_, variable)) => format!("{name_text}: {variable}"),
            // This is how curl spells a header without a value.
            None if value.is_empty() => format!("{name_text};"),
            None => format!("{name_text}: {}", self.encoder.text(value, origin.as_slice())),
        }
    }

    fn url(&self, http: &HttpRequest) -> String {
        let Some(url) = &http.url else { return mark("$url") };
        let origin = [(ORIGIN_HOLE.to_owned(), mark("$origin"))];
        let Some(channel) = http.channel else { return self.encoder.text(url, &origin) };
        // The server names the endpoint in full, or relative to the stream's URL.
        let named = self.endpoint_of(channel).unwrap_or_default();
        let base = url.strip_suffix(named.trim()).unwrap_or_default();
        self.encoder.text(base, &origin) + &mark(&format!("$endpoint_{}", channel + 1))
    }

    /// A session id that is new with this exchange's response.
    fn issued_session(&self, of: Exchange) -> Option<&'a str> {
        let id = self.events().iter().find_map(|event| match event {
            Event::Head { exchange, headers, .. } if *exchange == of => headers.get(SESSION_HEADER),
            _ => None,
        });
        id.filter(|id| self.sessions.iter().all(|(known, _)| known != id))
    }

    /// On HTTP+SSE, where this exchange's stream told the client to post.
    fn endpoint_of(&self, of: Exchange) -> Option<String> {
        self.events().iter().find_map(|event| match event {
            Event::Received { exchange: Some(exchange), message, sse: Some(sse) }
                if *exchange == of && sse.event.as_deref() == Some("endpoint") =>
            {
                Some(message.text().into_owned())
            }
            _ => None,
        })
    }

    /// Whether the run went on, or closed the request, before this request was answered.
    fn is_overtaken(&self, at: usize, of: Exchange) -> bool {
        let is_reply = |message: &Message| {
            message.json().is_some_and(|json| parts(json).any(|part| part.get("method").is_none()))
        };
        let verdict = self.events()[at + 1..].iter().find_map(|event| match event {
            Event::Sent { .. } => Some(true),
            Event::StreamEnd { exchange, ending } if *exchange == of => {
                Some(*ending == Ending::ClosedByClient)
            }
            Event::Deadline { exchange } if *exchange == of => Some(false),
            Event::Received { exchange: Some(exchange), message, .. }
                if *exchange == of && is_reply(message) =>
            {
                Some(false)
            }
            _ => None,
        });
        verdict.unwrap_or(true)
    }
}

/// The file that holds an exchange's response.
fn saved(exchange: Exchange) -> String {
    format!("\"$saved/{}\"", exchange + 1)
}
