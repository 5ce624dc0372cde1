//! Writes a server's present answers into a script, with the reasons why they are right.

use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Answer, Expect, Header, Kind, Script, Step};
use mcp_lockstep_core::trace::{Trace, is_nameless_error, is_sound_notification};
use mcp_lockstep_engine::confirm::RepeatedRuns;
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_model::{Event, Ruling, Violation, rulings};
use mcp_lockstep_spec::{Level, Rule, Transport, rules};
use serde_json::{Map, Value, json};
use std::collections::{HashMap, HashSet};
use tokio_util::sync::CancellationToken;

/// The pins in `corpus/pins/`, by name.
pub const SHIPPED: [(&str, &str); 2] = [
    ("init-once", include_str!("../corpus/pins/init-once.jsonl")),
    ("pre-handshake-refusal", include_str!("../corpus/pins/pre-handshake-refusal.jsonl")),
];

/// An answer is pinned only if this many runs agree on it.
const RUNS: usize = 2;
const LEFT_TO_SERVER: &str =
    "The specification leaves this answer to the server, which gave it when it was pinned.";
const ALLOWED: &str =
    "The specification allows this answer, which the server gave when it was pinned.";

pub struct Pinned {
    /// None if the answers break the specification.
    pub script: Option<Script>,
    /// The steps that were left unpinned or changed, and why.
    pub notes: Vec<String>,
}

/// The script without its expectations, except those of set-up steps that repeat until they
/// succeed.
pub fn unpinned(script: &Script) -> Script {
    let bare =
        |step: &Step| Step { expect: step.expect.clone().filter(|_| step.until), ..step.clone() };
    let mut bare = Script::of(script.steps.iter().map(bare).collect());
    bare.header.transport = script.header.transport;
    bare.header.notes = script.header.notes.clone();
    bare
}

pub async fn pin(
    settings: &Settings,
    script: &Script,
    stop: CancellationToken,
) -> Result<Pinned, Failure> {
    let RepeatedRuns { traces, facts } =
        RepeatedRuns::of(settings, script, true, |traces| traces.len() == RUNS, stop).await?;
    let violations = || traces.iter().flat_map(|trace| &trace.judgement.violations);
    // Dropping a session is legal, but the answers after it are not worth pinning.
    let prevents_pinning =
        |rule: &Rule| rule.level <= Level::Robustness || rule.id == rules::HTTP_SESSION_DROPPED.id;
    if let Some(found) = violations().find(|found| prevents_pinning(found.rule)) {
        return Ok(Pinned {
            script: None,
            notes: vec![format!("The server breaks {}.", describe(found))],
        });
    }
    let rulings = rulings(traces[0].transport, facts, &traces[0].events);
    let rulings: HashMap<_, _> = rulings.iter().map(|ruling| (ruling.step, ruling)).collect();
    let (mut steps, mut notes) = (script.steps.clone(), Vec::new());
    for (index, step) in steps.iter_mut().enumerate() {
        let mut note = |text: &str| notes.push(format!("Step {} {text}.", index + 1));
        if traces[0].transport == Transport::Stdio && step.expects_http() {
            note("expects something of HTTP, which stdio cannot confirm, so that is dropped");
            match step.expectation_on(Transport::Stdio) {
                None => step.forget_expectation(),
                left => step.expect = left,
            }
        }
        if step.until {
            continue;
        }
        let outcomes: Vec<_> =
            traces.iter().map(|trace| outcome(step, &trace.answer(index))).collect();
        let is_unmet =
            traces.iter().flat_map(|trace| &trace.unmet).any(|unmet| unmet.step == index);
        if is_unmet {
            note("did not get what it expected, so that expectation is dropped");
            step.forget_expectation();
        }
        // Advice is about legal behaviour, which may be pinned.
        if let Some(found) =
            violations().find(|found| found.step == Some(index) && found.rule.level < Level::Advice)
        {
            note(&format!("is not pinned, because its answer breaks {}", describe(found)));
            step.forget_expectation();
        } else if outcomes.iter().any(|outcome| *outcome != outcomes[0]) {
            note("is not pinned, because its outcome differs from run to run");
        } else if step.expect.is_none() && error_may_be_for_earlier_step(script, &traces[0], index)
        {
            note("is not pinned, because its error has no id and may be for a pipelined step");
        } else if let Some(outcome) = &outcomes[0] {
            step.expect.get_or_insert_with(|| outcome.clone());
            explain(step, outcome, rulings.get(&index).copied());
        }
    }
    let is_rewritten = traces.iter().any(|trace| !trace.unmet.is_empty());
    let header = header(&script.header, is_rewritten, &steps, &rulings);
    Ok(Pinned { script: Some(Script { header, steps }), notes })
}

fn error_may_be_for_earlier_step(script: &Script, trace: &Trace, index: usize) -> bool {
    let is_open = |event: &Event| match *event {
        Event::Sent { step: Some(earlier), ref message, .. } if earlier < index => {
            !script.steps[earlier].wait
                && !is_sound_notification(message)
                && trace.answer(earlier).reply.is_none()
        }
        _ => false,
    };
    trace.transport != Transport::Http
        && trace.answer(index).reply.as_ref().is_some_and(is_nameless_error)
        && trace.events.iter().any(is_open)
}

fn describe(found: &Violation) -> String {
    format!("{} ({}): {}", found.rule.id, found.rule.level.as_str(), found.summary)
}

/// The expectation to pin for this answer. It leaves out wording, and any value that a correct
/// change to the server could alter.
fn outcome(step: &Step, answer: &Answer) -> Option<Expect> {
    let request = step.message().unwrap_or(&Value::Null);
    let reply = answer.reply.as_ref().unwrap_or(&Value::Null);
    // Any success will do for ending a session, and the next request shows that it ended.
    let deletes = matches!(&step.action, Action::Http { method, .. } if method == "DELETE");
    if deletes && matches!(answer.status, Some(200..300)) {
        return None;
    }
    let mut expect = Expect::default();
    if let Some(result) = reply.get("result") {
        expect.result = Some(outcome_members(request, result));
    } else {
        let is_refused_request =
            request.get("id").is_some() && matches!(answer.status, Some(400..=499));
        let code = reply.pointer("/error/code").map(|code| json!({"code": code}));
        expect.error = code.or(is_refused_request.then(|| json!({})));
        expect.status = answer.status;
    }
    (expect != Expect::default()).then_some(expect)
}

/// The members of a result that say what kind of outcome it is.
fn outcome_members(request: &Value, result: &Value) -> Value {
    let mut kept = Map::new();
    if result["resultType"] == "input_required" {
        kept.insert("resultType".into(), result["resultType"].clone());
    } else if request["method"] == "tools/call" {
        kept.insert("isError".into(), (result["isError"] == true).into());
    } else if request["method"] == "initialize"
        && request["params"]["protocolVersion"] == result["protocolVersion"]
    {
        kept.insert("protocolVersion".into(), result["protocolVersion"].clone());
    }
    kept.into()
}

fn explain(step: &mut Step, outcome: &Expect, ruling: Option<&Ruling>) {
    let ruling = ruling.filter(|ruling| ruling.rule.id != rules::SCRIPT_EXPECT.id);
    // A rule may decide between a result and an error even where the server is free to choose the
    // contents.
    let is_settled = |ruling: &&Ruling| !ruling.vendor || ruling.rule.id != rules::JSONRPC_REPLY.id;
    let why = match ruling.filter(is_settled) {
        Some(ruling) if !ruling.upholds => ALLOWED.to_owned(),
        Some(ruling) if is_refusal(outcome) => reasoning(ruling.rule),
        Some(ruling) => ruling.rule.text.to_owned(),
        None => LEFT_TO_SERVER.to_owned(),
    };
    step.why.get_or_insert(why);
    if step.cites.is_empty() {
        step.cites.extend(
            ruling
                .and_then(|ruling| ruling.rule.citation(ruling.revision))
                .map(|cited| cited.url.to_owned()),
        );
    }
}

fn reasoning(rule: &Rule) -> String {
    format!("{} {}", rule.text, rule.why)
}

fn is_refusal(outcome: &Expect) -> bool {
    outcome.error.is_some() || outcome.status >= Some(400)
}

/// The pin's header. Unless the author wrote a `why`, it takes that of the main step: the one that
/// a repro was made for, or else the last refusal, or else the last pinned step.
fn header(
    old: &Header,
    is_rewritten: bool,
    steps: &[Step],
    rulings: &HashMap<usize, &Ruling>,
) -> Header {
    let rule_of =
        |index| rulings.get(&index).filter(|ruling| !ruling.vendor).map(|ruling| ruling.rule.id);
    let pinned = steps.iter().enumerate().filter(|(_, step)| step.expect.is_some());
    let main = pinned.max_by_key(|&(index, step)| {
        (
            old.rule.is_some() && rule_of(index) == old.rule.as_deref(),
            step.expect.as_ref().is_some_and(is_refusal),
            index,
        )
    });
    let authored =
        Some(old).filter(|old| matches!(old.kind, None | Some(Kind::Pin)) && !is_rewritten);
    let cites = authored
        .iter()
        .flat_map(|old| &old.cites)
        .chain(main.iter().flat_map(|(_, step)| &step.cites));
    Header {
        kind: Some(Kind::Pin),
        why: authored.and_then(|old| old.why.clone()).or_else(|| main?.1.why.clone()),
        cites: distinct(cites.chain(steps.iter().flat_map(|step| &step.cites))),
        rule: main
            .and_then(|(index, _)| rule_of(index).filter(|_| rulings[&index].upholds))
            .map(str::to_owned),
        finding: None,
        transport: old.transport,
        notes: Vec::new(),
    }
}

/// The texts without repeats, in the order of their first appearance.
pub fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    texts.filter(|text| seen.insert(*text)).cloned().collect()
}
