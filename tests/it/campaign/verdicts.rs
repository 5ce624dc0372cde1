use super::*;
use crate::support::*;
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_engine::saved_trace::{SHIPPED, SavedTrace};

fn replay(script: &str, server: &str) -> Finding {
    let sandbox = Sandbox::new();
    sandbox.write("script.jsonl", script);
    sandbox.run(&["replay", "script.jsonl", "--stdio", server]).exits(1);
    only_finding(sandbox.report())
}

fn second_initialize(header: Value, expect: Value) -> String {
    opened(header, expecting(initialize(2, VERSION), expect))
}

#[test]
fn a_real_fault_is_the_servers_bug() {
    let finding = replay(&lines([initialize(1, "1999-01-01")]), &small(&[ECHOES_VERSION]));
    assert_eq!((finding.verdict, finding.reproduced), (Verdict::ServerBug, [3, 3]));
    assert!(finding.evidence.iter().any(|line| line.contains("binds the server")));
    let divergent = finding.exchange.iter().find(|line| line.divergent).unwrap();
    assert!(divergent.text.contains("1999-01-01"));
}

#[test]
fn expecting_a_rightful_refusal_to_be_served_is_a_model_error() {
    let served = json!({"result": {}});
    let early = lines([expecting(request(1, "tools/list", json!({})), served.clone())]);
    for script in [second_initialize(json!({"lockstep": 1}), served), early] {
        let finding = replay(&script, &small(&[]));
        assert_eq!(finding.verdict, Verdict::ModelError);
        assert!(finding.citation.url.contains("/basic/lifecycle#"), "{finding:#?}");

        let sandbox = Sandbox::new();
        sandbox.write("corpus/wrong.jsonl", script);
        sandbox.run(&["check", "--stdio", &small(&[]), "--corpus", "corpus", "--strict"]).exits(0);
        assert_eq!(only_finding(sandbox.report()).verdict, Verdict::ModelError);
    }
}

#[test]
fn a_script_is_the_authority_on_the_vendors_own_behaviour() {
    let call = json!({"name": "echo", "arguments": {"text": "a"}});
    for (message, result) in [
        (request(2, "tools/call", call), json!({"content": [{"text": "b"}]})),
        (request(2, "tools/list", json!({})), json!({"tools": [{"name": "absent"}]})),
        (request(2, "vendor/absent", json!({})), json!({})),
    ] {
        let script = opened(json!({"lockstep": 1}), expecting(message, json!({"result": result})));
        let finding = replay(&script, &specimen(&[]));
        assert_eq!((&*finding.rule, finding.verdict), ("script.expect", Verdict::ServerBug));
    }
}

#[test]
fn a_script_is_no_authority_against_the_specification() {
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/vendor"});
    for (message, expect) in [
        (notification, json!({"error": {}})),
        (request(2, "ping", json!({})), json!({"result": {"pong": true}})),
        (request(2, "ping", json!({})), json!({"error": {}})),
    ] {
        let script = opened(json!({"lockstep": 1}), expecting(message, expect));
        assert_eq!(replay(&script, &small(&[])).verdict, Verdict::ModelError, "{script}");
    }
}

#[test]
fn a_warm_up_that_never_succeeds_is_no_pass() {
    let (sandbox, server) = (Sandbox::new(), small(&[]));
    let warm_up = json!({"send": request(2, "vendor/never", json!({})), "until": true});
    sandbox.write("setup.jsonl", lines([warm_up.clone()]));
    sandbox.write("script.jsonl", opened(json!({"lockstep": 1}), warm_up));
    let target = ["--startup-timeout", "2s", "--stdio", &server];
    let run = |command: &[&str]| sandbox.run(&[command, &target].concat());
    run(&["replay", "script.jsonl"]).exits(1).says("it never succeeded");
    run(&["check", "--setup", "setup.jsonl"]).exits(3).says("failed in every case");
}

#[cfg(unix)]
#[test]
fn check_sees_a_refused_batch_in_a_server_of_that_one_revision() {
    let sandbox = Sandbox::new();
    let refusal = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}"#;
    let server = specimen(&["--style", "only-2025-03-26", "--style", "no-capabilities"]);
    // It answers each batch itself, and passes the rest on.
    let program = format!(
        "exec 3>&1; while IFS= read -r line; do case $line in \\[*) echo '{refusal}' >&3;; \
         *) printf '%s\\n' \"$line\";; esac; done | {server}"
    );
    let gateway = shell_words::join(["sh", "-c", &program]);
    sandbox.run(&["check", "--shrink-time", "0s", "--stdio", &gateway]).exits(1);
    assert!(rules(&sandbox.report()).contains(&"jsonrpc.batch"));
}

#[test]
fn a_broken_pin_fails_check_and_shows_its_reasoning() {
    let sandbox = Sandbox::new();
    let header = json!({"lockstep": 1, "kind": "pin", "why": "A session initializes once."});
    let check = |server: &str| sandbox.run(&["check", "--stdio", server, "--corpus", "pins"]);
    sandbox.write("pins/once.jsonl", second_initialize(header.clone(), json!({"error": {}})));
    check(&small(&[])).exits(0);
    let run = check(&small(&[ACCEPTS_SECOND_INITIALIZE])).exits(1);
    run.says("A session initializes once.").says("The old behaviour was right");
    assert_eq!(rules(&sandbox.report()), [ACCEPTS_SECOND_INITIALIZE]);

    // No rule minds which code a refusal has, but this pin does.
    sandbox.write("pins/once.jsonl", second_initialize(header, json!({"error": {"code": 1}})));
    check(&small(&[])).exits(1).says("The old behaviour was right");
}

#[test]
fn the_gate_widens_with_strict_and_deny() {
    let (sandbox, server) =
        (Sandbox::new(), small(&[ACCEPTS_SECOND_INITIALIZE, "jsonrpc.batch-removed"]));
    let failing = |more: &[&str]| {
        sandbox.run(&[&["check", "--stdio", &server], more].concat());
        let findings = sandbox.report().findings;
        assert!(findings.iter().all(|it| it.verdict == Verdict::Underspecified));
        findings.iter().map(|it| it.fails_gate).collect::<Vec<_>>()
    };
    assert_eq!(failing(&["--strict"]), [true, false]);
    assert_eq!(failing(&["--deny", "jsonrpc.batch-removed"]), [false, true]);
}

/// Once a trace in which the version is echoed is declared good, the rule against that is wrong.
#[test]
fn a_rule_that_rejects_a_known_good_trace_is_a_model_error() {
    let (sandbox, server) = (Sandbox::new(), small(&[ECHOES_VERSION, "jsonrpc.reply-id"]));
    sandbox.write("echo.jsonl", lines([initialize(1, "1999-01-01")]));
    sandbox.run(&["replay", "echo.jsonl", "--stdio", &server, "--save-traces"]).exits(1);
    sandbox.write("corpus/known-good/echo.trace", sandbox.read("lockstep-out/traces/echo.trace"));

    sandbox.run(&["check", "--stdio", &server, "--corpus", "corpus"]).exits(1);
    let findings = sandbox.report().findings;
    let verdicts: Vec<_> =
        findings.iter().map(|it| (&*it.rule, it.verdict, it.fails_gate)).collect();
    let expected = [
        ("jsonrpc.reply-id", Verdict::ServerBug, true),
        (ECHOES_VERSION, Verdict::ModelError, false),
    ];
    assert_eq!(verdicts, expected);
    assert!(findings[1].evidence[0].contains("echo.trace"));
}

#[test]
fn every_known_good_trace_is_shipped_and_breaks_no_rule() {
    let in_repository = std::fs::read_dir(repository("engine/known-good")).unwrap();
    assert_eq!(in_repository.count(), SHIPPED.len());
    for (name, text) in SHIPPED {
        let judgement = SavedTrace::parse(name, text).unwrap().judge();
        assert!(judgement.messages > 0, "{name}");
        assert_eq!(judgement.violations, [], "{name}");
    }
}

#[test]
fn a_users_erratum_makes_a_model_error_with_their_citation() {
    let (sandbox, url) = (Sandbox::new(), "https://example.invalid/errata#1");
    let erratum = format!(
        "[[erratum]]\nrule = '{ECHOES_VERSION}'\ncitation = '{url}'\nreason = 'A gateway.'"
    );
    sandbox.write("accepted.toml", erratum);
    let args = ["check", "--stdio", &small(&[ECHOES_VERSION]), "--baseline", "accepted.toml"];
    sandbox.run(&args).exits(0).says("(model-error)");
    let finding = only_finding(sandbox.report());
    sandbox.run(&["explain", &finding.id]).exits(0).says("A gateway.");
    assert_eq!((finding.verdict, &*finding.citation.url), (Verdict::ModelError, url));
}

#[test]
fn the_guide_to_triage_works_as_written() {
    run_guide("docs/verdicts.md");
}
