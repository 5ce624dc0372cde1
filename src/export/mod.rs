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

use encoder::Encoder;
use fault::Fault;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_engine::confirm::RepeatedRuns;
use mcp_lockstep_engine::secrets::{Secrets, sends_redacted};
use mcp_lockstep_engine::settings::Settings;
use preface::Preface;
use render::{Body, Language, Test};
use server::Server;
use tokio_util::sync::CancellationToken;

/// Every export holds this, by which a later one knows that it may replace the file.
pub const SIGNATURE: &str = "Exported by mcp-lockstep.";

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

/// One run of the script, and all that an export may say about it.
struct Subject<'a> {
    settings: &'a Settings,
    /// As it ran, with its secrets.
    script: &'a Script,
    /// As it may be shown, with a hole for each secret.
    masked: Script,
    /// For a repro, a run that showed the fault.
    trace: &'a Trace,
    /// None for a pin.
    fault: Option<Fault<'a>>,
    server: Server,
    secrets: Secrets,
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
    let subject = Subject {
        settings,
        script,
        masked: secrets.mask(script),
        trace: fault.map_or(&traces[0], |fault| fault.trace),
        fault,
        server: Server::of(settings),
        secrets,
    };
    refuse_redacted(name, &subject.masked)?;
    let exported = match form.language() {
        Some(language) => test(&subject, name, language),
        None => Ok(raw::commands(&subject)),
    };
    let mut exported =
        exported.map_err(|cause| Failure::Usage(format!("{name} cannot be exported: {cause}")))?;
    // The second line of defence, for a secret where no variable can stand, as in a key or an id.
    exported.source = subject.secrets.redact_except_words(&exported.source);
    Ok(Some(exported))
}

fn refuse_redacted(name: &str, script: &Script) -> Result<(), Failure> {
    sends_redacted(name, script).map_or(Ok(()), |cause| Err(Failure::Usage(cause)))
}

fn test(subject: &Subject, name: &str, language: Language) -> Result<Exported, String> {
    let mut preface = Preface::of(subject);
    let (body, secret_variables) = match subject.fault {
        Some(fault) => {
            let (replay, variables) = replay::plan(subject, fault);
            (Body::Replay(replay), variables)
        }
        None => {
            let encoder = Encoder::new(&subject.secrets, subject.trace);
            let calls = standalone::calls(subject, &encoder, language, &mut preface.caveats)?;
            (Body::Standalone(calls), encoder.into_variables())
        }
    };
    let required = subject.server.required(secret_variables);
    preface.caveats.extend(subject.server.caveats(&required));
    let usage = format!("{} {}", language.how_to_run(), body.needs(language));
    let test = Test {
        name: identifier(name),
        comment: preface.comment(&usage, &subject.server),
        why: preface.why(),
        server: &subject.server,
        required,
        body,
    };
    Ok(Exported { source: language.render(&test), usage, caveats: preface.caveats })
}

fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = ["mcp"].into_iter().chain(words).collect();
    words.join("_").to_lowercase()
}
