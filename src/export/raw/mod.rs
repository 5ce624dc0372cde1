//! A script as plain `printf` or `curl` commands, for someone who does not have mcp-lockstep.
//!
//! The commands send what one live run sent. They judge nothing: a note says what to look for.

mod curl;
mod printf;
mod shell;

use super::encoder::Encoder;
use super::preface::Preface;
use super::server::{Setting, shell_line};
use super::text::{encode, mark, wrap};
use super::{Exported, SIGNATURE, Subject};
use mcp_lockstep_core::script::Hole;
use mcp_lockstep_engine::target::FIXTURE_HOLE;
use shell::word;

const USAGE: &str = "Paste it into a shell or a bug report.";
const END_OF_NOTE: &str = "END";

pub fn commands(subject: &Subject) -> Exported {
    let server = &subject.server;
    let encoder = Encoder::new(&subject.secrets, subject.trace);
    let commands = match &server.url {
        Some(url) => curl::commands(subject, &encoder, url),
        None => printf::commands(subject, &encoder),
    };
    let required = server.required(encoder.into_variables());
    let mut lines = shell::functions_for(&commands);
    lines.extend(required.iter().map(|name| shell::require(name)));
    if let Some(fixture) = &server.fixture {
        lines.push("FIXTURE=$(mktemp -d)/fixture".to_owned());
        lines.push(format!("cp -R -- {} \"$FIXTURE\"", word(&encode(fixture.as_bytes(), &[]))));
    }
    lines.extend(commands);
    let mut preface = Preface::of(subject);
    preface.caveats.extend(server.caveats(&required));
    // Not comments, because an interactive zsh would run those. The indent keeps any line from
    // being the one that ends the note.
    lines.push(format!("cat <<'{END_OF_NOTE}'\n"));
    let note = note(subject, &preface);
    lines.extend(note.iter().flat_map(|paragraph| wrap(paragraph)).map(|line| format!("  {line}")));
    lines.push(format!("{END_OF_NOTE}\n"));
    Exported { source: lines.join("\n"), usage: USAGE.to_owned(), caveats: preface.caveats }
}

/// The paragraphs that tell the reader what to look for.
fn note(subject: &Subject, preface: &Preface) -> Vec<String> {
    let steps = &subject.masked.steps;
    let mut note = Vec::new();
    if let (Some(fault), Some(seen)) = (subject.fault, &preface.seen) {
        let at = fault.violation.step.map(|index| format!(" (step {})", index + 1));
        note.push(format!("What to look for{}: {seen}", at.unwrap_or_default()));
        note.push(format!("Allowed instead: {}", subject.secrets.redact(&fault.violation.allowed)));
        if fault.is_intermittent() {
            note.push(format!("It showed in {} of {} runs.", fault.times_seen, fault.runs));
        }
    }
    for (index, step) in steps.iter().enumerate() {
        if let Some(expect) = step.expectation_on(subject.trace.transport) {
            let wanted = expect.to_json();
            note.push(format!("What to look for (step {}): an answer with {wanted}", index + 1));
        }
    }
    let is_borrowed = |hole| matches!(hole, Ok(Hole::From { .. }));
    if steps.iter().any(|step| step.follow || step.holes().any(is_borrowed)) {
        note.push("Some values, such as cursors, come from earlier answers. If the server gives other ones, put those in their place.".to_owned());
    }
    let about = preface.reasons.iter().chain(&preface.cites).chain(&preface.caveats);
    note.into_iter().chain(about.cloned()).chain([SIGNATURE.to_owned()]).collect()
}

/// The command that starts the server, unless it is already running.
fn server_command(subject: &Subject) -> Option<String> {
    let substitutes =
        [(FIXTURE_HOLE.to_owned(), mark("$FIXTURE")), (curl::PORT_HOLE.to_owned(), mark("$port"))];
    Some(match subject.server.command.as_ref()? {
        Setting::Written(command) => {
            let line = shell_line(command, |text| word(&encode(text.as_bytes(), &substitutes)));
            if command.cwd.is_some() { format!("({line})") } else { line }
        }
        Setting::Withheld(_) => {
            let fills = [
                subject.server.fixture.as_ref().map(|_| r#" -e "s|{fixture}|$FIXTURE|g""#),
                subject.server.url.as_ref().map(|_| r#" -e "s|{port}|$port|g""#),
            ];
            match fills.into_iter().flatten().collect::<String>().as_str() {
                "" => r#"sh -c "$MCP_COMMAND""#.to_owned(),
                fills => format!(r#"sh -c "$(printf %s "$MCP_COMMAND" | sed{fills})""#),
            }
        }
    })
}
