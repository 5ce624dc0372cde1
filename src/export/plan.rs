//! Decides, from live runs of a script, what its test sends and checks.

use super::checks::Check;
use super::scenario::credential_headers;
use super::showing::Showing;
use super::symptom::{Joint, Symptom};
use super::turns::Turns;
use super::{Call, joint, notes};
use crate::runner::http::headers::basic;
use crate::script::{Action, Script};
use crate::settings::Credentials;
use crate::trace::Trace;
use crate::triage::identity::is_named;
use mcp_lockstep_model::{Credential, Facts, Violation};
use mcp_lockstep_spec::Transport;
use std::sync::Arc;

/// How long a test listens for what should not come, after the last answer.
const QUIET_MILLISECONDS: usize = 300;
/// How long it gives a server to die.
const DYING_MILLISECONDS: usize = 1000;
const PING_ID: &str = "\"still-there\"";

/// The runs that show what the script is about, each with its violation. The finding that the file
/// names comes before other breaches of its rule.
pub fn showings<'t>(script: &Script, traces: &'t [Trace]) -> Vec<(&'t Trace, &'t Violation)> {
    let shown = traces.iter().filter_map(|trace| Some((trace, violation(script, trace)?)));
    let (named, others): (Vec<_>, Vec<_>) =
        shown.partition(|(_, found)| is_named(&script.header, found));
    if named.is_empty() { others } else { named }
}

/// The violation that the script is about, in one run. A script with expectations is about those.
fn violation<'t>(script: &Script, trace: &'t Trace) -> Option<&'t Violation> {
    let (header, violations) = (&script.header, trace.judgement.violations.iter());
    match header.broken_rule() {
        Some(_) => violations.filter(|it| header.names(it)).min_by_key(|it| !is_named(header, it)),
        _ if script.has_expectations() => None,
        _ => violations.min_by_key(|found| found.rule.level),
    }
}

pub fn for_expectations(turns: &Turns, credentials: &Credentials) -> Result<Vec<Call>, String> {
    let mut calls = turns.calls(credentials);
    let mut checks = Vec::new();
    for (index, step) in turns.script.steps.iter().enumerate() {
        let Some(expect) = step.expectation_on(turns.trace.transport) else { continue };
        let unsent = || {
            format!(
                "step {} was never sent to this server; export against one that gets that far",
                index + 1
            )
        };
        let turn = turns.last_of_step(index).ok_or_else(unsent)?;
        let claim = format!("step {} gets {}", turn.number, expect.to_json());
        // A late error for an earlier step could pass for this one's, but a result settles it.
        if turn.expects_anonymous_refusal() && !step.until {
            let pattern = vec![notes::step(turn.number), "/result".into()];
            checks.push(Check::Forbid { claim: claim.clone(), tolerated: 0, pattern });
        }
        let expect =
            |pattern: &Vec<_>| Check::Expect { claim: claim.clone(), pattern: pattern.clone() };
        checks.extend(turn.expected.iter().map(expect));
    }
    if checks.is_empty() {
        return Err("none of its expectations applies on this transport".to_owned());
    }
    if checks.iter().any(|check| matches!(check, Check::Forbid { .. })) {
        calls.push(Call::new("pause").number(QUIET_MILLISECONDS));
    }
    calls.extend(checks.into_iter().map(Check::call));
    Ok(calls)
}

/// `first` and `again` are runs that show the violation; they may be the same one.
pub fn for_violation(
    script: &Script,
    [first, again]: [(&Trace, &Violation); 2],
    facts: &Arc<Facts>,
    credentials: &Credentials,
) -> Result<Vec<Call>, String> {
    let [first, again] = [first, again]
        .map(|(trace, violation)| Showing::new(Turns::new(script, trace), trace, violation));
    let mut calls = first.turns.calls(credentials);
    let mut checks = first.checks(&again, facts)?;
    // A server that says nothing at all must not pass for lack of evidence.
    let last_owed = first.turns.all.iter().rfind(|turn| first.turns.is_owed_an_answer(turn));
    let answered = last_owed.map(|turn| Check::answered(turn.number));
    let answered = answered.filter(|answered| !checks.iter().any(|check| check.is_like(answered)));
    checks.extend(answered);
    let symptom = first.symptom();
    let is_in_one_note = !matches!(symptom, Symptom::Death | Symptom::Joint(_));
    if is_in_one_note && !checks.iter().any(|check| check.fails_on(&first.notes)) {
        return Err("the fault does not show in anything that a test can compare".to_owned());
    }
    let ends_answered = last_owed.is_some_and(|turn| turn.number == first.turns.all.len());
    let closes_input = script.steps.iter().any(|step| step.action == Action::CloseInput);
    if let (Symptom::Joint(Joint::UnannouncedEnd), Some(turn)) = (symptom, first.turn_at_fault()) {
        // Our own closing of the stream would look like the server's.
        calls.retain(|call| *call != Call::new("close_stream").number(turn.number));
    }
    if let (Symptom::Joint(Joint::Outage), Some(turn)) = (symptom, first.turn_at_fault()) {
        calls.push(Call::new("resend_until").list(joint::recovered(turn)));
    } else if symptom == Symptom::Lacks("exited") {
        calls.push(Call::new("wait_for").number(0).list(vec!["exited".into()]));
    } else if let (Symptom::Lacks("ended"), Some(turn)) = (symptom, first.turn_at_fault()) {
        let ended = vec![notes::step(turn.number), "ended".into()];
        calls.push(Call::new("wait_for").number(turn.number).list(ended));
    } else if (symptom == Symptom::Death || !ends_answered) && !closes_input {
        let number = first.turns.all.len() + 1;
        calls.extend(ping(number, first.trace.transport, credentials));
        checks.push(Check::Expect {
            claim: "the server still answers".into(),
            pattern: still_answers(number, first.trace.transport),
        });
    }
    calls.push(Call::new("pause").number(QUIET_MILLISECONDS));
    if symptom == Symptom::Death && first.trace.transport == Transport::Stdio {
        checks.push(Check::Forbid {
            claim: "the server keeps running".into(),
            tolerated: 0,
            pattern: vec!["exited".into()],
        });
    }
    calls.extend(checks.into_iter().map(Check::call));
    Ok(calls)
}

/// Any answer to it will do, even a refusal, so it suits every revision and state.
fn ping(number: usize, transport: Transport, credentials: &Credentials) -> [Call; 3] {
    let message = format!(r#"{{"jsonrpc":"2.0","id":{PING_ID},"method":"ping"}}"#);
    let send = Call::new("send").number(number);
    let send = if transport == Transport::Stdio {
        send.text(PING_ID).text(message)
    } else {
        // On HTTP+SSE a message needs a stream, and the request for one will do.
        let (method, body) =
            if transport == Transport::Sse { ("GET", "") } else { ("POST", &*message) };
        let headers = basic(method).into_iter().map(|(name, value)| format!("{name}: {value}"));
        let headers = headers.chain(credential_headers(Credential::Configured, credentials));
        send.text(method).text("").text(body).list(headers.collect())
    };
    let wait = Call::new("wait_for").number(number).list(still_answers(number, transport));
    [Call::new("pause").number(DYING_MILLISECONDS), send, wait]
}

fn still_answers(number: usize, transport: Transport) -> Vec<String> {
    let fact = if transport == Transport::Stdio { "answered" } else { "status" };
    vec![notes::step(number), fact.to_owned()]
}
