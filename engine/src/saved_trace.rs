//! Traces on disk, and the known-good ones among them, which put the rules themselves to the test.

use crate::secrets::Secrets;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{read_text, refuse_foreign, write_atomically};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Ending, Event, Facts, Headers, Judgement, Message, Violation, judge};
use mcp_lockstep_spec::Transport;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: u64 = 1;
pub const EXTENSION: &str = "trace";
const KNOWN_GOOD_FOLDER: &str = "known-good";

macro_rules! shipped {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../known-good/", $name, ".trace")))),*]
    };
}

/// Built in, so that an installed binary has them too.
pub const SHIPPED: &[(&str, &str)] =
    shipped!["python-modern", "refusals-with-code-zero", "typescript-http", "typescript-stdio"];

/// JSON Lines: this header, then an event a line.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedTrace {
    lockstep_trace: u64,
    pub transport: Transport,
    facts: Arc<Facts>,
    #[serde(skip)]
    pub events: Vec<Event>,
}

/// What the rules say against traces of correct behaviour. Each such violation is a wrong rule.
#[derive(Clone)]
pub struct KnownGood(Vec<(String, Violation)>);

impl SavedTrace {
    pub fn of(trace: &Trace, facts: &Arc<Facts>) -> Self {
        Self {
            lockstep_trace: FORMAT,
            transport: trace.transport,
            facts: facts.clone(),
            events: trace.events.clone(),
        }
    }

    /// `name` is what errors call the input.
    pub fn parse(name: &str, text: &str) -> Result<Self, Failure> {
        let flaw = |line: usize, cause: &dyn std::fmt::Display| {
            Failure::Usage(format!("{name}:{}: {cause}", line + 1))
        };
        let mut lines = text.lines().enumerate().filter(|(_, it)| !it.trim().is_empty());
        let (first, header) = lines.next().unwrap_or_default();
        let header: Value = serde_json::from_str(header).map_err(|cause| flaw(first, &cause))?;
        if let Some(format) = header["lockstep_trace"].as_u64().filter(|it| *it > FORMAT) {
            let cause = format!(
                "format {format} is newer than this mcp-lockstep reads ({FORMAT}); upgrade it"
            );
            return Err(flaw(first, &cause));
        }
        let mut saved = Self::deserialize(header).map_err(|cause| flaw(first, &cause))?;
        for (line, event) in lines {
            saved.events.push(serde_json::from_str(event).map_err(|cause| flaw(line, &cause))?);
        }
        Ok(saved)
    }

    /// Redacts what the client and the server said, and leaves the trace's own structure alone.
    pub fn redacted(mut self, secrets: &Secrets) -> Self {
        let facts = secrets.redact_json(&serde_json::to_string(&self.facts).unwrap_or_default());
        self.facts = serde_json::from_str(&facts).unwrap_or_default();
        self.events.iter_mut().for_each(|event| redact_event(event, secrets));
        self
    }

    pub fn to_jsonl(&self) -> String {
        let events = self.events.iter().map(serde_json::to_string);
        let lines = [serde_json::to_string(self)].into_iter().chain(events);
        lines.flatten().map(|line| line + "\n").collect()
    }

    pub fn judge(&self) -> Judgement {
        judge(self.transport, self.facts.clone(), &self.events)
    }
}

impl KnownGood {
    /// Judges the shipped traces, and those in the user's corpora.
    pub fn load<'a>(corpora: impl IntoIterator<Item = &'a Path>) -> Result<Self, Failure> {
        let mut known_good = Self(Vec::new());
        for (name, text) in SHIPPED {
            known_good.add(name, text)?;
        }
        for path in corpora.into_iter().flat_map(traces_in) {
            known_good.add(&path.display().to_string(), &read_text(&path)?)?;
        }
        Ok(known_good)
    }

    /// The name of a known-good trace that shows this violation too.
    pub fn rejected_like(&self, violation: &Violation) -> Option<&str> {
        let is_alike = |good: &Violation| good.explains(violation) || violation.explains(good);
        let found = self.0.iter().find(|(_, good)| is_alike(good));
        found.map(|(name, _)| name.as_str())
    }

    fn add(&mut self, name: &str, text: &str) -> Result<(), Failure> {
        let violations = SavedTrace::parse(name, text)?.judge().violations;
        self.0.extend(violations.into_iter().map(|it| (name.to_owned(), it)));
        Ok(())
    }
}

fn redact_event(event: &mut Event, secrets: &Secrets) {
    let in_text = |text: &mut String| *text = secrets.redact(text);
    let in_headers = |headers: &mut Headers| headers.0.iter_mut().for_each(|it| in_text(&mut it.1));
    let in_message = |message: &mut Arc<Message>| {
        let mut clean = Vec::new();
        for chunk in message.bytes().utf8_chunks() {
            clean.extend(secrets.redact_json(chunk.valid()).as_bytes());
            clean.extend(chunk.invalid());
        }
        if clean != message.bytes() {
            *message = Arc::new(Message::parse(clean));
        }
    };
    match event {
        Event::Sent { message, http, .. } => {
            in_message(message);
            if let Some(request) = http {
                in_headers(&mut request.headers);
                request.url.iter_mut().chain(&mut request.endpoint).for_each(in_text);
            }
        }
        Event::Head { headers, .. } => in_headers(headers),
        Event::Received { message, sse, .. } => {
            in_message(message);
            sse.iter_mut().flat_map(|it| it.id.iter_mut().chain(&mut it.event)).for_each(in_text);
        }
        Event::StreamEnd { ending: Ending::Broken(text) | Ending::Unreachable(text), .. }
        | Event::Exit { stderr: text, .. } => in_text(text),
        _ => {}
    }
}

/// Whether `text` is a trace in its stored form.
pub fn is_trace(text: &str) -> bool {
    text.starts_with(r#"{"lockstep_trace":"#)
}

/// Replaces an earlier trace, but no other file.
pub fn write(path: &Path, trace: &str) -> Result<(), Failure> {
    refuse_foreign(path, "--out", is_trace)?;
    write_atomically(path, trace.as_bytes())
}

fn traces_in(corpus: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(corpus.join(KNOWN_GOOD_FOLDER)).into_iter().flatten();
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == EXTENSION));
    paths.sort();
    paths
}
