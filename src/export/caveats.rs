//! What a test does otherwise than its user would think.

use super::Test;
use crate::script::Script;
use crate::secrets::Secrets;
use crate::triage::identity;
use mcp_lockstep_model::Violation;

pub fn of(
    test: &Test,
    script: &Script,
    tested: Option<&Violation>,
    secrets: &Secrets,
) -> Vec<String> {
    let other_finding = tested.and_then(|found| other_finding(script, found));
    [other_finding, bound_to_origin(test), lost_secret(test, secrets)]
        .into_iter()
        .flatten()
        .collect()
}

fn lost_secret(test: &Test, secrets: &Secrets) -> Option<String> {
    (secrets.redact(&test.command) != test.command).then(|| {
        "Set MCP_COMMAND to run the test: a secret was removed from the server's command.".into()
    })
}

fn bound_to_origin(test: &Test) -> Option<String> {
    let origin = url::Url::parse(test.url.as_ref()?).ok()?.origin().ascii_serialization();
    let checks =
        test.calls.iter().filter(|call| matches!(call.name, "expect" | "forbid" | "provided"));
    let names_it =
        checks.flat_map(|call| call.list.iter().flatten()).any(|it| it.contains(&origin));
    names_it.then(|| {
        format!("Run the test against {origin} only: its checks name that origin, and prove nothing on any other.")
    })
}

pub fn other_finding(script: &Script, tested: &Violation) -> Option<String> {
    let id = identity::of_violation(tested);
    let departure = identity::departure(&script.header, tested.rule.id, &id)?;
    Some(format!("The test is of {id}: {departure}."))
}
