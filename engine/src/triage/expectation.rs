//! Who is wrong when the server and a script's `expect` disagree.

use super::assessment::{Assessment, citation};
use super::case::CaseResult;
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_core::identity;
use mcp_lockstep_core::script::{Answer, Expect, Kind, Script};
use mcp_lockstep_core::trace::{Trace, Unmet};
use mcp_lockstep_model::{Event, Facts, Ruling, Violation, rulings};
use mcp_lockstep_spec::{Level, Revision, rules};
use serde_json::Value;
use std::sync::Arc;

/// The members of a result that the protocol defines, whoever the vendor is.
const PROTOCOL_MEMBERS: [&str; 2] = ["protocolVersion", "resultType"];

/// The violation that accounts for an unmet `expect`, which then needs no finding of its own.
pub fn explained_by<'a>(
    case: &'a CaseResult,
    unmet: &Unmet,
    rulings: &[Ruling],
) -> Option<&'a Violation> {
    let violations = &case.outcome.violations;
    let is_grave = |violation: &&Violation| violation.rule.level <= Level::Robustness;
    let here = || violations.iter().filter(|it| it.step == Some(unmet.step));
    if unmet.answer.reply.is_none() && unmet.answer.status.is_none() {
        return here().next().or_else(|| violations.iter().rfind(is_grave));
    }
    let ruling = rulings.iter().find(|ruling| ruling.step == unmet.step);
    let upheld = case.script.header.rule.as_deref();
    let by_rule = here().find(|it| {
        Some(it.rule.id) == upheld || ruling.is_some_and(|ruling| ruling.rule.id == it.rule.id)
    });
    let is_vendors = is_vendors(&case.script, unmet, ruling);
    by_rule.or_else(|| here().find(is_grave)).filter(|_| !is_vendors)
}

/// `script` and `trace` are the case's own, or what shrinking left of them.
pub fn assess(
    case: &CaseResult,
    script: &Script,
    trace: &Trace,
    step: usize,
    facts: &Arc<Facts>,
) -> Assessment {
    let unmet = trace.unmet.iter().find(|unmet| unmet.step == step);
    let shortfall = unmet.map_or("its expect went unmet", |unmet| &unmet.shortfall);
    let rulings = rulings(trace.transport, facts.clone(), &trace.events);
    let ruling = rulings.iter().find(|ruling| ruling.step == step);
    let is_vendors = unmet.is_some_and(|unmet| is_vendors(script, unmet, ruling));
    let (verdict, evidence) = if is_vendors {
        (
            Verdict::ServerBug,
            "the expectation is about the server's own behaviour, so the script is the authority",
        )
    } else if script.header.kind == Some(Kind::Pin) {
        (
            Verdict::Underspecified,
            "the specification allows the new answer too, but the pin holds the server to the old one",
        )
    } else {
        (
            Verdict::ModelError,
            "the script asks for more than the specification does: the server's answer breaks no rule",
        )
    };
    let mut evidence = vec![evidence.to_owned()];
    let rule = &rules::SCRIPT_EXPECT;
    let (citation, allowed) = match ruling {
        Some(ruling) if !is_vendors && ruling.rule.id != rule.id => {
            evidence.push(format!("the step falls under {}: {}", ruling.rule.id, ruling.rule.text));
            (citation(ruling.rule, ruling.revision), ruling.allowed.clone())
        }
        _ => {
            let revision = ruling.map_or(Revision::LATEST_LEGACY, |ruling| ruling.revision);
            (citation(rule, revision), "what the script expects".to_owned())
        }
    };
    Assessment {
        id: identity::of_expectation(script, step),
        rule,
        verdict,
        summary: format!("step {} of {}: {shortfall}", step + 1, case.name()),
        citation,
        allowed,
        why: reasoning(case, script, step).filter(|_| verdict != Verdict::ModelError),
        evidence,
        event: unmet.and_then(|unmet| answering_event(trace, unmet)),
    }
}

/// What the script's author wrote in defence of a step's expectation.
pub fn reasoning(case: &CaseResult, script: &Script, step: usize) -> Option<String> {
    let (header, step) = (&script.header, script.steps.get(step)?);
    let why = step.why.as_ref().or(header.why.as_ref());
    let cites = if step.cites.is_empty() { &header.cites } else { &step.cites };
    let lead = match header.kind {
        Some(Kind::Pin) => format!(
            "The pin {} broke. The old behaviour was right: restore it rather than change the pin.",
            case.name()
        ),
        _ => why.map(|_| format!("The script {} gives this reason.", case.name()))?,
    };
    let parts: Vec<_> = [&lead].into_iter().chain(why).chain(cites).cloned().collect();
    Some(parts.join(" "))
}

fn is_vendors(script: &Script, unmet: &Unmet, ruling: Option<&Ruling>) -> bool {
    let expect = script.steps.get(unmet.step).and_then(|step| step.expect.as_ref());
    if expect.zip(ruling).is_some_and(|(it, ruling)| wants_other_reply(it, &unmet.answer, ruling)) {
        return false;
    }
    ruling.is_some_and(|ruling| ruling.vendor)
        || expect.is_some_and(|expect| only_content_differs(expect, &unmet.answer))
}

/// The whole reply is prescribed for `ping`, and for a notification, which gets none.
fn wants_other_reply(expect: &Expect, answer: &Answer, ruling: &Ruling) -> bool {
    let prescribing =
        [&rules::PING_ANSWERED, &rules::LIFECYCLE_EARLY_PING, &rules::JSONRPC_NOTIFICATION_SILENCE];
    prescribing.iter().any(|rule| rule.id == ruling.rule.id)
        && expect.without_http().shortfall(answer).is_some()
}

/// The outcome is the expected one, and only what the vendor puts in it (names, its own headers) is not.
fn only_content_differs(expect: &Expect, answer: &Answer) -> bool {
    let mut outcome = expect.clone();
    if let Some(Value::Object(result)) = &mut outcome.result {
        result.retain(|member, _| PROTOCOL_MEMBERS.contains(&member.as_str()));
    }
    outcome.headers.retain(|name, _| name.starts_with("mcp-") || name == "content-type");
    outcome.shortfall(answer).is_none()
}

/// The event that brought the step's answer, or else the step itself.
fn answering_event(trace: &Trace, unmet: &Unmet) -> Option<usize> {
    let mut events = trace.events.iter().enumerate();
    let (sent_at, sent) = events.clone().rev().find_map(|(index, event)| match event {
        Event::Sent { exchange, step, .. } if *step == Some(unmet.step) => Some((index, *exchange)),
        _ => None,
    })?;
    let is_answer = |event: &Event| match (event, &unmet.answer.reply) {
        (Event::Received { message, .. }, Some(reply)) => message.json() == Some(reply),
        (Event::Head { exchange, .. } | Event::Deadline { exchange }, None) => *exchange == sent,
        _ => false,
    };
    let answered = events.find(|(index, event)| *index > sent_at && is_answer(event));
    Some(answered.map_or(sent_at, |(index, _)| index))
}
