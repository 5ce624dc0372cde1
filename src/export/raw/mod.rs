//! A script as plain `printf` or `curl` commands, for someone who does not have mcp-lockstep.
//!
//! The commands send what one live run sent. They judge nothing: a note says what to look for.

mod curl;
mod launch;
mod printf;
mod shell;

use super::Exported;
use super::encoder::Encoder;
use super::preface::{Preface, SIGNATURE};
use super::text::{encode, wrap};
use super::traced::TracedScript;
use mcp_lockstep_core::script::Hole;
use shell::word;

const USAGE: &str = "Paste it into a shell or a bug report.";
const NO_SANDBOX: &str =
    "These commands start the server with no sandbox, so its tools act for real.";
const END_OF_NOTE: &str = "END";

pub fn commands(traced: &TracedScript) -> Exported {
    let server = &traced.server;
    let encoder = Encoder::new(&traced.secrets, traced.trace);
    let commands = match &server.url {
        Some(url) => curl::commands(traced, &encoder, url),
        None => printf::commands(traced, &encoder),
    };
    let required = server.required(encoder.into_variables());
    let mut lines = shell::functions_for(&commands);
    lines.extend(required.iter().map(|name| shell::require(name)));
    if let Some(fixture) = &server.fixture {
        lines.push("FIXTURE=$(mktemp -d)/fixture".to_owned());
        lines.push(format!("cp -R -- {} \"$FIXTURE\"", word(&encode(fixture.as_bytes(), &[]))));
    }
    lines.extend(commands);
    let mut preface = Preface::of(traced);
    preface.caveats.extend(server.caveats(&required));
    preface.caveats.extend(traced.settings.sandbox.then(|| NO_SANDBOX.to_owned()));
    // The note is a here-document, because an interactive zsh would run comment lines. The indent
    // keeps any line of it from ending the document.
    lines.push(format!("cat <<'{END_OF_NOTE}'\n"));
    let note = note(traced, &preface);
    lines.extend(note.iter().flat_map(|paragraph| wrap(paragraph)).map(|line| format!("  {line}")));
    lines.push(format!("{END_OF_NOTE}\n"));
    Exported { source: lines.join("\n"), usage: USAGE.to_owned(), caveats: preface.caveats }
}

/// The paragraphs that tell the reader what to look for.
fn note(traced: &TracedScript, preface: &Preface) -> Vec<String> {
    let steps = &traced.masked.steps;
    let mut note = Vec::new();
    if let (Some(fault), Some(seen)) = (traced.fault, &preface.seen) {
        let at = fault.violation.step.map(|index| format!(" (step {})", index + 1));
        note.push(format!("What to look for{}: {seen}", at.unwrap_or_default()));
        note.push(format!("Allowed instead: {}", traced.secrets.redact(&fault.violation.allowed)));
        if fault.is_intermittent() {
            note.push(format!("It showed in {} of {} runs.", fault.times_seen, fault.runs));
        }
    }
    for (index, step) in steps.iter().enumerate() {
        if let Some(expect) = step.expectation_on(traced.trace.transport) {
            let wanted = expect.to_json();
            note.push(format!("What to look for (step {}): an answer with {wanted}", index + 1));
        }
    }
    let is_reference = |hole| matches!(hole, Ok(Hole::From { .. }));
    if steps.iter().any(|step| step.follow || step.holes().any(is_reference)) {
        note.push("Some values, such as cursors, come from earlier answers. If the server gives other ones, put those in their place.".to_owned());
    }
    let about = preface.reasons.iter().chain(&preface.cites).chain(&preface.caveats);
    note.into_iter().chain(about.cloned()).chain([SIGNATURE.to_owned()]).collect()
}
