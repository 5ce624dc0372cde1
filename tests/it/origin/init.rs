use super::rmcp_over_http;
use crate::support::*;

const QUICK: [&str; 3] = ["--revision=2025-11-25", "--shrink-time=0s", "--deny-tool=wait"];
const BASELINE: &str = "lockstep-baseline.toml";

#[test]
fn a_bare_sdk_goes_from_a_short_red_check_to_a_green_one() {
    let (sandbox, (_runtime, url)) = (Sandbox::new(), rmcp_over_http());
    let first = sandbox.run(&[&["check", "--http", &url], &QUICK[..]].concat()).exits(1);
    assert!(first.stdout.lines().count() <= 40, "{}", first.stdout);
    let next = shell_words::split(&sandbox.report().next.unwrap().command).unwrap();
    assert_eq!(next[..2], ["mcp-lockstep", "init"]);

    let next = Vec::from_iter(next[1..].iter().map(String::as_str));
    sandbox.run(&next).exits(0).says("run: mcp-lockstep check").says("`mcp-lockstep check` passes");
    assert!(sandbox.read(BASELINE).contains("Inherited from crate rmcp"));
    sandbox.run(&["check"]).exits(0).says("accepted in the baseline");
}

#[test]
fn the_authors_own_bug_is_not_accepted_and_no_credential_is_written() {
    let (sandbox, server) = (Sandbox::new(), faulty(&["lifecycle.version-negotiation"]));
    let secrets = ["--token=swordfish1", "--header=X-Key: swordfish2", "--env=API_KEY=swordfish3"];
    let init = sandbox.run(&[&["init", "--stdio", &server], &QUICK[..], &secrets[..]].concat());
    let init = init.exits(0).says("still fails on 1 other finding").says("secrets.API_KEY");
    let written = sandbox.read("lockstep.toml") + &sandbox.read(BASELINE);
    assert!(!written.contains("[[finding]]"), "{written}");
    assert!(!(written + &init.output()).contains("swordfish"));

    let mut check = sandbox.command(&["check"]);
    let check = check.env("API_KEY", "swordfish3").env("MCP_X_KEY", "swordfish2");
    Run::from(check.output().unwrap()).exits(1).says("lifecycle.version-negotiation");
}

#[test]
fn nothing_is_overwritten_and_nothing_is_left_by_a_failure() {
    for file in ["lockstep.toml", BASELINE] {
        let sandbox = Sandbox::new();
        sandbox.write(file, "# mine\n");
        sandbox.run(&["init", "--stdio", &specimen(&[])]).exits(2).says("overwrites nothing");
        assert_eq!(sandbox.read(file), "# mine\n");
    }
    let sandbox = Sandbox::new();
    sandbox.run(&["init", "--stdio", "./no-such-server"]).exits(3);
    assert!(!sandbox.path("lockstep.toml").exists() && !sandbox.path(BASELINE).exists());
}

#[cfg(unix)]
#[test]
fn the_guide_runs() {
    assert!(run_guide("docs/ci.md").report().passed);
}
