//! What a test does otherwise than its user would think.

use super::Test;
use super::turns::Turns;
use crate::runner::http::ORIGIN_HOLE;
use crate::script::Script;
use crate::secrets::Secrets;
use crate::trace::Trace;
use crate::triage::identity;
use mcp_lockstep_model::{Event, Violation};

pub fn of(
    test: &Test,
    turns: &Turns,
    tested: Option<&Violation>,
    secrets: &Secrets,
) -> Vec<String> {
    let other_finding = tested.and_then(|found| other_finding(turns.script, found));
    [other_finding, leaves_origin(turns.trace), fixed_layout(turns), lost_secret(test, secrets)]
        .into_iter()
        .flatten()
        .collect()
}

fn lost_secret(test: &Test, secrets: &Secrets) -> Option<String> {
    (secrets.redact(&test.command) != test.command).then(|| {
        "Set MCP_COMMAND to run the test: a secret was removed from the server's command.".into()
    })
}

fn fixed_layout(turns: &Turns) -> Option<String> {
    turns.borrows_a_layout().then(|| {
        "The test takes each $from's value afresh, but keeps from this run which members and items it has, and whether its \"else\" applies.".into()
    })
}

pub fn foreign_urls(trace: &Trace) -> impl Iterator<Item = &str> {
    trace.events.iter().filter_map(|event| match event {
        Event::Sent { http: Some(http), .. } => {
            http.url.as_deref().filter(|url| !url.starts_with(ORIGIN_HOLE))
        }
        _ => None,
    })
}

fn leaves_origin(trace: &Trace) -> Option<String> {
    let urls: Vec<_> = foreign_urls(trace).map(str::to_owned).collect();
    let urls = crate::pin::distinct(urls.iter()).join(", ");
    (!urls.is_empty()).then(|| format!("The test also contacts {urls}, without credentials."))
}

pub fn other_finding(script: &Script, tested: &Violation) -> Option<String> {
    let id = identity::of_violation(tested);
    let departure = identity::departure(&script.header, tested.rule.id, &id)?;
    Some(format!("The test is of {id}: {departure}."))
}
