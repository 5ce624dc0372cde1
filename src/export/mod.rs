//! Writes a repro or a pin as a test that needs nothing of ours.
//!
//! A test repeats the messages of a live run. For a pin it checks each `expect`. A repro has none,
//! so its test checks that what the model found wrong in that run does not happen again.

mod borrowing;
mod caveats;
mod checks;
mod expectations;
mod joint;
mod notes;
mod plan;
mod preface;
mod render;
mod scenario;
mod showing;
mod symptom;
mod text;
mod turns;

use crate::failure::Failure;
use crate::rehearsal::Rehearsal;
use crate::script::{Script, Step};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::trace::Trace;
use mcp_lockstep_model::names::{META_CAPABILITIES, META_VERSION};
use mcp_lockstep_spec::Revision;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use turns::Turns;

/// A fault that shows in this many runs out of as many is taken to show every time.
const STEADY_RUNS: usize = 4;
const MOST_RUNS: usize = 16;
/// Enough to show a fault that comes one time in three, but for once in 3,000 tests.
const FLAKY_ROUNDS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    /// A POSIX shell script, with curl for HTTP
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
}

pub struct Exported {
    pub source: String,
    /// Warnings for the user, which the test's comment repeats.
    pub caveats: Vec<String>,
}

/// All that a template is filled with.
struct Test {
    /// An identifier in every form's language.
    name: String,
    /// Paragraphs.
    comment: Vec<String>,
    /// Shown when a check fails.
    why: String,
    /// A shell command; empty for a server that is already running.
    command: String,
    url: Option<String>,
    fixture: String,
    rounds: usize,
    calls: Vec<Call>,
}

/// A call of one of the functions that every template defines.
#[derive(PartialEq)]
struct Call {
    name: &'static str,
    arguments: Vec<Argument>,
    /// The last argument.
    list: Option<Vec<String>>,
}

#[derive(PartialEq)]
enum Argument {
    Number(usize),
    Text(String),
}

impl Call {
    fn new(name: &'static str) -> Self {
        Self { name, arguments: Vec::new(), list: None }
    }

    fn number(mut self, number: usize) -> Self {
        self.arguments.push(Argument::Number(number));
        self
    }

    fn text(mut self, text: impl Into<String>) -> Self {
        self.arguments.push(Argument::Text(text.into()));
        self
    }

    fn list(self, list: Vec<String>) -> Self {
        Self { list: Some(list), ..self }
    }
}

/// The test, or none if the script has no expectations and nothing in it fails.
/// `name` is the script's, without its extension.
pub async fn export(
    settings: &Settings,
    name: &str,
    script: &Script,
    form: Form,
    stop: CancellationToken,
) -> Result<Option<Exported>, Failure> {
    let script = &with_promise(script);
    let rehearsal =
        Rehearsal::hold(settings, script, false, |traces| is_enough(script, traces), stop).await?;
    let traces = &rehearsal.traces;
    let (showings, turns) = (plan::showings(script, traces), Turns::new(script, &traces[0]));
    let calls = match (showings.first(), showings.last()) {
        (Some(&first), Some(&again)) => {
            plan::for_violation(script, [first, again], &rehearsal.facts, &settings.credentials)
        }
        _ if script.has_expectations() => plan::for_expectations(&turns, &settings.credentials),
        _ => return Ok(None),
    };
    let violation = showings.first().map(|&(_, violation)| violation);
    let mut test = preface::test(settings, name, script, violation, form);
    let calls = within_reach(&turns, &test, form).and(calls);
    test.calls =
        calls.map_err(|cause| Failure::Usage(format!("{name} cannot be exported: {cause}")))?;
    if (1..traces.len()).contains(&showings.len()) {
        test.rounds = FLAKY_ROUNDS;
    }
    let secrets = Secrets::of(settings);
    let caveats = caveats::of(&test, &turns, violation, &secrets);
    test.comment.splice(..0, caveats.clone());
    let source = secrets.redact(&form.render(&test));
    Ok(Some(Exported { source, caveats }))
}

fn is_enough(script: &Script, traces: &[Trace]) -> bool {
    match plan::showings(script, traces)[..] {
        [] if script.has_expectations() => true,
        // A silence has no values that vary, and is slow to show.
        [(_, first), ..] if first.timed_out => true,
        [(_, first), ..] if caveats::other_finding(script, first).is_some() => {
            traces.len() >= MOST_RUNS
        }
        [_, _, ..] => traces.len() >= STEADY_RUNS,
        _ => traces.len() >= MOST_RUNS,
    }
}

/// A repro can rest on what the server declared to the probe. Its test has to ask again.
fn with_promise(script: &Script) -> Script {
    let asks = |method: &str| {
        script.steps.iter().filter_map(Step::message).any(|message| message["method"] == method)
    };
    let promise = script.header.rule.as_deref().and_then(symptom::promise);
    let promise = promise.filter(|at| at.starts_with("/result/"));
    let is_shown = |at| asks("server/discover") || (at != symptom::VERSIONS && asks("initialize"));
    let mut script = script.clone();
    if promise.is_some_and(|at| !is_shown(at)) {
        let meta = json!({META_VERSION: Revision::MODERN, META_CAPABILITIES: {}});
        let discover = json!({"jsonrpc": "2.0", "id": "discover", "method": "server/discover", "params": {"_meta": meta}});
        script.steps.push(Step::send(discover));
    }
    script
}

fn within_reach(turns: &Turns, test: &Test, form: Form) -> Result<(), String> {
    turns.check_loans()?;
    let mut urls = test.url.as_deref().into_iter().chain(caveats::foreign_urls(turns.trace));
    if form == Form::Cargo && urls.any(|url| url.starts_with("https:")) {
        return Err(
            "Rust's standard library has no TLS; choose another form, or an http:// URL".into()
        );
    }
    Ok(())
}
