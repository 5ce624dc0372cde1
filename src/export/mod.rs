//! Writes a repro or a pin as a test, or as plain commands for a bug report.
//!
//! Only the model can tell whether a repro's fault is gone, so a repro's test embeds the script and
//! runs `mcp-lockstep replay`. A pin says exactly what it expects, so its test is a small client
//! that needs nothing of ours.

mod credentials;
mod encoder;
mod fault;
mod preface;
mod raw;
mod render;
mod replay;
mod server;
mod standalone;
mod streams;
mod text;
mod traced;

pub use preface::SIGNATURE;

use encoder::Encoder;
use fault::Fault;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{EVENT_IDS, Expect, Hole, Script};
use mcp_lockstep_core::trace::{Trace, resumed_from};
use mcp_lockstep_engine::confirm::RepeatedRuns;
use mcp_lockstep_engine::secrets::{Secrets, sends_redacted};
use mcp_lockstep_engine::settings::Settings;
use preface::Preface;
use render::{Body, Language, Test};
use server::Server;
use tokio_util::sync::CancellationToken;
use traced::TracedScript;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    /// A test in POSIX shell
    #[value(alias = "shell", alias = "curl")]
    Sh,
    /// A test for cargo test
    #[value(alias = "rust")]
    Cargo,
    /// A test for pytest
    #[value(alias = "python")]
    Pytest,
    /// A test for Node's test runner
    Node,
    /// Plain printf or curl commands and what to look for, for a bug report
    Raw,
}

impl Form {
    /// None for the form that is not a test.
    fn language(self) -> Option<Language> {
        match self {
            Self::Sh => Some(Language::Sh),
            Self::Cargo => Some(Language::Rust),
            Self::Pytest => Some(Language::Python),
            Self::Node => Some(Language::JavaScript),
            Self::Raw => None,
        }
    }
}

pub struct Exported {
    pub source: String,
    /// How to run it.
    pub usage: String,
    /// Warnings for the user, which the file repeats.
    pub caveats: Vec<String>,
}

/// The export, or none if the script has no expectations and nothing in it fails.
/// `name` is the script's, without its extension.
pub async fn export(
    settings: &Settings,
    name: &str,
    script: &Script,
    form: Form,
    stop: CancellationToken,
) -> Result<Option<Exported>, Failure> {
    let secrets = Secrets::of(settings);
    refuse_redacted(name, script)?;
    let mut filled = script.clone();
    secrets.fill(name, &mut filled)?;
    let script = &filled;
    let is_enough = |traces: &[Trace]| fault::has_enough_runs(script, traces);
    let RepeatedRuns { traces, facts, .. } =
        RepeatedRuns::of(settings, script, false, is_enough, stop).await?;
    let fault = Fault::in_runs(script, &traces);
    if fault.is_none() && !script.has_expectations() {
        return Ok(None);
    }
    let secrets = secrets.except_listed(&facts);
    let traced = TracedScript {
        settings,
        script,
        masked: secrets.mask(script),
        trace: fault.map_or(&traces[0], |fault| fault.trace),
        fault,
        server: Server::of(settings),
        secrets,
    };
    refuse_redacted(name, &traced.masked)?;
    let exported = match form.language() {
        Some(language) => test(&traced, name, language),
        None => Ok(raw::commands(&traced)),
    };
    let mut exported =
        exported.map_err(|cause| Failure::Usage(format!("{name} cannot be exported: {cause}")))?;
    // A secret may still be in a place where no variable can stand for it, such as a key or an id.
    exported.source = traced.secrets.redact_except_words(&exported.source);
    Ok(Some(exported))
}

fn refuse_redacted(name: &str, script: &Script) -> Result<(), Failure> {
    sends_redacted(name, script).map_or(Ok(()), |cause| Err(Failure::Usage(cause)))
}

fn test(traced: &TracedScript, name: &str, language: Language) -> Result<Exported, String> {
    let mut preface = Preface::of(traced);
    let obstacle = why_not_standalone(traced).filter(|_| traced.fault.is_none());
    preface.caveats.extend(obstacle.map(|it| format!("This test runs mcp-lockstep, since {it}.")));
    let (body, secret_variables) = if traced.fault.is_some() || obstacle.is_some() {
        let (replay, variables) = replay::plan(traced);
        (Body::Replay(replay), variables)
    } else {
        let encoder = Encoder::new(&traced.secrets, traced.trace);
        let calls = standalone::calls(traced, &encoder, language, &mut preface.caveats)?;
        (Body::Standalone(calls), encoder.into_variables())
    };
    let required = traced.server.required(secret_variables);
    preface.caveats.extend(traced.server.caveats(&required));
    let usage = format!("{} {}", language.how_to_run(), body.needs(language));
    let test = Test {
        name: identifier(name),
        comment: preface.comment(&usage, &traced.server),
        why: preface.why(),
        server: &traced.server,
        required,
        body,
    };
    Ok(Exported { source: language.render(&test), usage, caveats: preface.caveats })
}

/// Why a pin's test has to run `replay`, as a repro's does.
fn why_not_standalone(traced: &TracedScript) -> Option<&'static str> {
    let mut expectations = traced.script.steps.iter().flat_map(|step| &step.expect);
    let is_event_id =
        |hole| matches!(hole, Ok(Hole::From { pointer, .. }) if pointer.starts_with(EVENT_IDS));
    let steps = || traced.script.steps.iter();
    if traced.settings.sandbox {
        Some("a standalone test has no sandbox")
    } else if steps().any(|step| step.holes().any(is_event_id))
        || traced.trace.events.iter().any(|event| resumed_from(event).is_some())
    {
        Some("a standalone test cannot resume a stream")
    } else if steps().any(|step| step.poll) {
        Some("a standalone test cannot poll a task")
    } else {
        expectations
            .any(Expect::has_operators)
            .then_some("a standalone test cannot check $exactly or $not")
    }
}

fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = ["mcp"].into_iter().chain(words).collect();
    words.join("_").to_lowercase()
}
