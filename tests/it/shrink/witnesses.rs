use super::opening;
use crate::support::*;
use mcp_lockstep_spec::Transport;
use mcp_lockstep_spec::sdk::Recording;

const RULE: &str = "lifecycle.init-once";

/// The evidence for a second `initialize` that the target accepts.
fn evidence(sandbox: &Sandbox, flags: &[&str]) -> String {
    let mut steps = opening();
    steps.push(steps[0].clone());
    steps[2]["id"] = 1.into();
    sandbox.write("twice.jsonl", lines(&steps));
    let args = [&["replay", "twice.jsonl", "--strict"], flags].concat();
    sandbox.run(&args).exits(1);
    sandbox.report().findings[0].evidence.join("\n")
}

#[test]
fn live_witnesses_inform_and_do_not_vote() {
    let (sandbox, wrong, right) = (Sandbox::new(), faulty(&[RULE]), specimen(&[]));
    let witnesses = ["--witness", &wrong, "--witness", &right, "--witness", "./absent"];
    let evidence = evidence(&sandbox, &[&["--stdio", &wrong], &witnesses[..]].concat());
    for told in ["` does the same (a result)", "` does not do the same (error", "` was not asked"] {
        assert!(evidence.contains(told), "{evidence}");
    }
    assert!(!evidence.contains("inherited"), "{evidence}");
}

#[test]
fn a_recorded_pass_is_not_claimed_for_input_that_was_never_recorded() {
    let (sandbox, server) = (Sandbox::new(), faulty(&["server.keeps-serving"]));
    let mut steps = opening();
    steps.extend([serde_json::json!({"raw": "{"}), request(9, "ping", serde_json::json!({}))]);
    sandbox.write("deaf.jsonl", lines(&steps));
    sandbox.run(&["replay", "deaf.jsonl", "--timeout=300ms", "--stdio", &server]).exits(1);
    let evidence = sandbox.report().findings[0].evidence.join("\n");
    let mut claims = evidence.lines().filter(|line| line.contains("kept the rule"));
    assert!(evidence.contains("SDKs that"), "{evidence}");
    assert!(claims.all(|line| line.contains("which may lack this one")), "{evidence}");
}

#[test]
fn explain_tells_what_each_sdk_does() {
    let run = Sandbox::new().run(&["explain", "jsonrpc.batch"]).exits(0);
    run.says("PyPI mcp 2.4.1").says("crate rmcp").says("breaks the rule");
}

#[test]
fn a_recording_holds_breaches_and_right_answers() {
    let (sandbox, server) = (Sandbox::new(), faulty(&[RULE]));
    let args =
        ["witness", "-o", "sdk.toml", "--sdk", "specimen 1", "--cases", "0", "--stdio", &server];
    sandbox.run(&args).exits(0);
    let recording = Recording::parse(&sandbox.read("sdk.toml")).unwrap();
    let conduct = |rule| recording.conduct(Transport::Stdio, rule).unwrap();
    assert_eq!(conduct(RULE).breaches.len(), 1);
    assert_eq!(conduct("jsonrpc.method-not-found").outcomes, ["error -32601"]);
}
