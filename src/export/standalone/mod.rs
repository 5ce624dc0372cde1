//! A pin's test: repeats the messages of a live run, and checks each `expect`.

mod expectations;
mod pattern;
mod references;
mod scenario;
mod turns;
mod waits;

use super::encoder::Encoder;
use super::render::{Call, Language};
use super::traced::TracedScript;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_engine::runner::http::ORIGIN_HOLE;
use mcp_lockstep_model::Event;
use turns::Turns;

/// How long a test listens for what should not come, after the last answer.
const QUIET_MILLISECONDS: usize = 300;

/// What the test's client is to do, or why no test would be right. Adds to `caveats` what the test
/// does differently from a run.
pub fn calls(
    traced: &TracedScript,
    encoder: &Encoder,
    language: Language,
    caveats: &mut Vec<String>,
) -> Result<Vec<Call>, String> {
    let turns = Turns::new(traced.script, traced.trace, encoder);
    turns.check_references()?;
    let foreign = foreign_urls(traced.trace);
    let mut urls = traced.settings.target.url().into_iter().chain(foreign.iter().map(|it| &**it));
    if language == Language::Rust && urls.any(|url| url.starts_with("https:")) {
        return Err(
            "Rust's standard library has no TLS; choose another form, or an http:// URL".into()
        );
    }
    if !foreign.is_empty() {
        let urls = traced.secrets.redact(&foreign.join(", "));
        caveats.push(format!("The test also contacts {urls}, without credentials."));
    }
    if asks_on_own_stream(traced.trace) {
        caveats.push("The server sent a request on the GET stream that a run opens by itself. The test opens none, so if it hangs, add the step {\"http\": \"GET\"} after the handshake and export again.".into());
    }
    if turns.depends_on_layout() {
        caveats.push("The test takes each $from's value afresh, but keeps from this run which members and items it has, and whether its \"else\" applies.".into());
    }
    let mut calls = turns.calls(&traced.settings.credentials);
    calls.extend(checks(&turns, &traced.masked)?);
    Ok(calls)
}

fn checks(turns: &Turns, masked: &Script) -> Result<Vec<Call>, String> {
    let (mut checks, mut has_expectation, mut listens) = (Vec::new(), false, false);
    for (index, step) in masked.steps.iter().enumerate() {
        let expect = step.expectation_on(turns.trace.transport);
        let turn = turns.last_of_step(index);
        let (turn, wanted) = match (turn, expect) {
            (Some(turn), Some(expect)) => {
                has_expectation = true;
                (turn, expect.to_json().to_string())
            }
            (Some(turn), None) if step.until => (turn, "a result".to_owned()),
            (None, Some(_)) => {
                return Err(format!(
                    "step {} was never sent to this server; export against one that gets that far",
                    index + 1
                ));
            }
            (_, None) => continue,
        };
        let failure_message = format!("step {} did not get {wanted}", turn.number);
        let check = |name, pattern| Call::new(name).text(&failure_message).list(pattern);
        // A late error for an earlier step could be taken for this step's. So the test also checks
        // that this step got no result.
        if turn.expects_anonymous_refusal() && !step.until {
            listens = true;
            checks.push(check("forbid", vec![pattern::step(turn.number), "/result".into()]));
        }
        checks
            .extend(expectations::patterns(turns, turn).into_iter().map(|it| check("expect", it)));
    }
    if !has_expectation {
        return Err("none of its expectations applies on this transport".to_owned());
    }
    let pause = listens.then(|| Call::new("pause").number(QUIET_MILLISECONDS));
    Ok(pause.into_iter().chain(checks).collect())
}

/// Whether the server sent a request in an exchange that no step opened.
fn asks_on_own_stream(trace: &Trace) -> bool {
    let mut own = Vec::new();
    trace.events.iter().any(|event| match event {
        Event::Sent { exchange, step: None, .. } => {
            own.push(*exchange);
            false
        }
        Event::Received { exchange: Some(exchange), message, .. } if own.contains(exchange) => {
            mcp_lockstep_engine::runner::answers::requests_in(message).next().is_some()
        }
        _ => false,
    })
}

/// The URLs on other origins than the server's that the run fetched.
fn foreign_urls(trace: &Trace) -> Vec<String> {
    let urls = trace.events.iter().filter_map(|event| match event {
        Event::Sent { http: Some(http), .. } => http.url.as_ref(),
        _ => None,
    });
    crate::pin::distinct(urls.filter(|url| !url.starts_with(ORIGIN_HOLE)))
}
