use super::{rmcp_over_http, twice};
use crate::support::*;
use mcp_lockstep_core::finding::Origin;

const RULE: &str = "lifecycle.init-once";

fn replay(sandbox: &Sandbox, flags: &[&str]) -> Run {
    sandbox.write("twice.jsonl", twice());
    sandbox.run(&[&["replay", "twice.jsonl", "--strict"], flags].concat())
}

#[test]
fn an_inherited_finding_fails_the_gate_until_it_is_accepted() {
    let (sandbox, (_runtime, url)) = (Sandbox::new(), rmcp_over_http());
    replay(&sandbox, &["--http", &url]).exits(1).says("It is inherited from crate rmcp");

    sandbox.write("lockstep.toml", "accept-inherited = true");
    replay(&sandbox, &["--http", &url]).exits(0).says("accepted by --accept-inherited");
    let finding = sandbox.report().findings.into_iter().find(|it| it.rule == RULE).unwrap();
    assert_eq!(finding.attribution.sdk.as_deref(), Some("crate rmcp"));
    assert!(sandbox.read("lockstep-out/report.json").contains(r#""origin": "sdk""#));
}

#[test]
fn naming_an_sdk_does_not_make_a_bug_inherited() {
    let sandbox = Sandbox::new();
    sandbox.write("rmcp.py", format!("# from fastmcp import FastMCP\nexec {}", faulty(&[RULE])));
    replay(&sandbox, &["--accept-inherited", "--stdio", "sh rmcp.py"]).exits(1);
    assert_eq!(sandbox.report().findings[0].attribution.origin, Origin::Unknown);
}

#[test]
fn an_ignored_rule_is_reported_and_fails_only_through_a_pin() {
    let (sandbox, server) = (Sandbox::new(), faulty(&[RULE]));
    replay(&sandbox, &["--ignore", "ping.answered", "--stdio", &server]).exits(1);
    replay(&sandbox, &["--ignore", "no.such-rule", "--stdio", &server]).exits(2);
    replay(&sandbox, &["--ignore", RULE, "--stdio", &server]).exits(0).says("accepted by --ignore");
    assert_eq!(sandbox.report().findings[0].rule, RULE);

    let pin = repository("corpus/pins/init-once.jsonl");
    sandbox.run(&["replay", pin.to_str().unwrap(), "--ignore", RULE, "--stdio", &server]).exits(1);
}
