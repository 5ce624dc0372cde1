//! Turns the steps that show a violation into a repro.

use super::assessment::citation;
use mcp_lockstep_core::script::{Action, Frame, Header, Kind, Script, Step};
use mcp_lockstep_model::{Credential, Violation};
use mcp_lockstep_spec::Transport;

/// Heads the script with the rule that it breaks. No text of the server's goes in, so that the
/// bytes depend on the cause alone.
pub fn make_repro(script: &mut Script, violation: &Violation, transport: Transport) {
    let rule = violation.rule;
    // A pin's other expectations would make the repro fail on a server that has been fixed.
    for step in script.steps.iter_mut().filter(|step| !step.until) {
        step.forget_expectation();
    }
    let everywhere =
        [Transport::Stdio, Transport::Http].iter().all(|it| rule.transports.contains(it));
    let is_portable = everywhere && script.steps.iter().all(is_portable);
    script.header = Header {
        kind: Some(Kind::Repro),
        why: Some(rule.text.to_owned()),
        cites: vec![citation(violation.cited_rule(), violation.revision).url],
        rule: Some(rule.id.to_owned()),
        finding: None,
        transport: (!is_portable).then_some(transport),
        notes: Vec::new(),
    };
}

fn is_portable(step: &Step) -> bool {
    matches!(step.action, Action::Send(_) | Action::Raw(_) | Action::Await(_))
        && step.session.is_none()
        && step.headers.is_empty()
        && step.token == Credential::Configured
        && step.frame == Frame::default()
}
