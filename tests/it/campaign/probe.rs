use super::*;
use crate::support::*;
use mcp_lockstep_core::finding::Status;
use mcp_lockstep_spec::Revision;

fn check(sandbox: &Sandbox, server: &str, more: &[&str]) -> Run {
    sandbox.run(&[&["check", "--stdio", server], more].concat())
}

fn shell(script: &str) -> String {
    shell_words::join(["sh", "-c", script])
}

#[test]
fn the_revisions_served_are_learned() {
    let sandbox = Sandbox::new();
    for (style, served) in [
        ("legacy-only", &Revision::ALL[..4]),
        ("modern-only", &[Revision::MODERN]),
        ("only-2025-03-26", &[Revision::V2025_03_26]),
    ] {
        check(&sandbox, &specimen(&["--style", style, "--style", "no-capabilities"]), &[]).exits(0);
        assert_eq!(sandbox.report().revisions, served, "{style}");
    }
}

#[test]
fn the_old_transport_is_detected() {
    let (sandbox, server) =
        (Sandbox::new(), HttpSpecimen::listen("--sse", &["--style", "no-capabilities"]));
    sandbox.run(&["check", "--http", &server.url]).exits(0);
    let rules = sandbox.report().rules;
    let endpoint = rules.iter().find(|rule| rule.id == "http.sse-endpoint");
    assert_eq!(endpoint.unwrap().status, Status::Held);
}

#[test]
fn a_server_that_cannot_be_tested_gets_one_message_and_exit_3() {
    let sandbox = Sandbox::new();
    let dies = shell("read line; echo no database >&2; exit 7");
    check(&sandbox, &dies, &[]).exits(3).says("7").says("no database");
    let silent = shell("while read line; do :; done");
    check(&sandbox, &silent, &["--timeout", "100ms"]).exits(3).says("never answered");
    let modern = specimen(&["--style", "modern-only"]);
    let run = check(&sandbox, &modern, &["--revision", "2025-06-18"]);
    run.exits(3).says("does not serve --revision 2025-06-18; it serves 2026-07-28");

    let server = HttpSpecimen::start(&[]);
    let elsewhere = server.url.replace("/mcp", "/other");
    sandbox.run(&["check", "--http", &elsewhere]).exits(3).says("HTTP 404");
}

#[test]
fn a_401_says_what_is_wrong_with_the_token() {
    let (sandbox, server) =
        (Sandbox::new(), HttpSpecimen::start(&["--require-token", "open-sesame"]));
    let check = |more: &[&str]| sandbox.run(&[&["check", "--http", &server.url], more].concat());
    check(&[]).exits(3).says("no token was given");
    check(&["--token", "not-the-one"]).exits(3).says("to the credentials given");
}

#[test]
fn a_server_that_garbles_its_handshake_is_still_judged() {
    let reply = r#"{"jsonrpc":"2.0","id":"mine","result":{}}"#;
    let server = shell(&format!("while read line; do echo '{reply}'; done"));
    let sandbox = Sandbox::new();
    check(&sandbox, &server, &["--shrink-time", "0s"]).exits(1);
    assert!(rules(&sandbox.report()).contains(&"jsonrpc.reply-id"));
}

#[test]
fn the_report_names_the_tools_left_alone_and_the_rules_not_reached() {
    let (sandbox, server) = (Sandbox::new(), specimen(&["--style", "modern-only"]));
    check(&sandbox, &server, &["--allow-tool", "sea*", "--allow-tool", "typo"]).exits(0);
    let report = sandbox.report();
    let flags: Vec<_> = report.tools_not_called.iter().map(|tool| &tool.flag).collect();
    assert_eq!(flags, ["--allow-tool erase"]);
    assert!(report.notes.iter().any(|note| note.contains("--allow-tool typo")));

    check(&sandbox, &small(&[]), &[]).exits(0);
    let rules = sandbox.report().rules;
    let rule = |id: &str| rules.iter().find(|rule| rule.id == id).unwrap();
    assert_eq!(rule(ECHOES_VERSION).status, Status::Held);
    assert_eq!(rule("http.origin").status, Status::NotApplicable);
    assert_eq!(rule("prompts.invalid").status, Status::NotVerified);
    let reason = rule("prompts.invalid").reason.as_deref();
    assert_eq!(reason, Some("the server declares no prompts capability"));
}
