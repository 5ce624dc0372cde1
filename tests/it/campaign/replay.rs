use super::*;
use crate::support::*;

/// A sandbox in which `check` has found the fault, and the path of its repro.
fn found(fault: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.run(&["check", "--stdio", &small(&[fault])]);
    let repro = format!("lockstep-out/{}", only_finding(sandbox.report()).repro);
    (sandbox, repro)
}

#[test]
fn the_replay_command_fails_whatever_the_level_until_the_fault_is_fixed() {
    let (sandbox, repro) = found(ACCEPTS_SECOND_INITIALIZE);
    let report = sandbox.report();
    assert!(report.passed);
    let (finding, bytes) = (only_finding(report), sandbox.read(&repro));

    let pasted = sandbox.program("sh").args(["-c", &finding.replay]).output();
    Run::from(pasted.unwrap()).exits(1);
    assert_eq!(ids(&sandbox.report()), [&finding.id]);

    sandbox.run(&["replay", &repro, "--stdio", &small(&[])]).exits(0);
    assert_eq!(sandbox.read(&repro), bytes);
}

#[test]
fn an_edited_repro_is_not_overwritten_by_its_own_replay() {
    let (sandbox, repro) = found(ECHOES_VERSION);
    let edited = sandbox.read(&repro) + &lines([request(9, "ping", json!({}))]);
    sandbox.write(&repro, &edited);
    sandbox.run(&["replay", &repro, "--stdio", &small(&[ECHOES_VERSION])]).exits(1);
    assert_eq!(sandbox.read(&repro), edited);
    let written = only_finding(sandbox.report()).repro;
    assert!(sandbox.path("lockstep-out").join(written).exists());
}

#[test]
fn an_earlier_runs_repros_are_set_aside_and_the_users_are_left() {
    let (sandbox, repro) = found(ECHOES_VERSION);
    let mine = sandbox.write("lockstep-out/repros/mine.jsonl", sandbox.read(&repro));
    sandbox.run(&["check", "--stdio", &small(&[])]).exits(0);
    assert!(!sandbox.path(&repro).exists());
    assert!(sandbox.path(&repro.replace("/repros/", "/earlier-repros/")).exists());
    assert!(mine.exists());
}

#[test]
fn a_run_that_skips_every_script_does_not_pass() {
    let sandbox = Sandbox::new();
    let header = json!({"lockstep": 1, "transport": "http"});
    sandbox.write("web.jsonl", opened(header, request(2, "ping", json!({}))));
    let run = sandbox.run(&["replay", "web.jsonl", "--stdio", &small(&[])]);
    run.exits(3).says("skipped web.jsonl: it is a script for Streamable HTTP");
}

#[test]
fn a_replay_that_kills_a_server_which_is_not_ours_does_not_pass() {
    let (sandbox, server) =
        (Sandbox::new(), HttpSpecimen::start(&["--fault", "server.crash:astral"]));
    let astral = request(2, "tools/call", json!({"name": "echo", "arguments": {"text": "🚀"}}));
    sandbox.write("fatal.jsonl", opened(json!({"lockstep": 1}), astral));
    sandbox.run(&["replay", "fatal.jsonl", "--http", &server.url]).exits(1).says("target was lost");
}

#[test]
fn a_pass_on_stdio_says_that_expectations_of_http_went_unchecked() {
    let (sandbox, ping) = (Sandbox::new(), request(2, "ping", json!({})));
    for (step, is_noted) in [
        (json!({"send": ping, "expect": {"result": {}}}), false),
        (json!({"send": ping, "expect": {"result": {}, "status": 418}}), true),
        (json!({"send": ping, "expect": {"headers": {"etag": {}}}}), true),
        (json!({"http": "GET", "expect": {"error": {}}}), true),
        (json!({"http": "GET", "until": true}), true),
    ] {
        sandbox.write("both.jsonl", opened(json!({"lockstep": 1}), step.clone()));
        let run = sandbox.run(&["replay", "both.jsonl", "--stdio", &small(&[])]).exits(0);
        assert_eq!(run.stdout.contains("expects of HTTP was not checked"), is_noted, "{step}");
    }
}

#[test]
fn behind_a_401_only_a_script_about_authorization_is_judged() {
    let (sandbox, server) =
        (Sandbox::new(), HttpSpecimen::start(&["--require-token", "open-sesame"]));
    let opening = initialize(1, VERSION);
    sandbox.write("plain.jsonl", lines([&opening]));
    sandbox.write("locked.jsonl", lines([expecting(opening, json!({"status": 401}))]));
    sandbox.run(&["replay", "plain.jsonl", "--http", &server.url]).exits(3);
    sandbox.run(&["replay", "locked.jsonl", "--http", &server.url]).exits(0);
}

#[test]
fn a_secret_in_the_command_or_in_an_answer_reaches_no_file() {
    let (sandbox, secret) = (Sandbox::new(), "hunter2-hunter2");
    sandbox.write("leak.jsonl", lines([initialize(1, secret)]));
    let server = format!("env KEY={secret} {}", small(&[ECHOES_VERSION]));
    let run = sandbox.run(&["replay", "leak.jsonl", "--stdio", &server, "--token", secret]);
    let repro = format!("lockstep-out/{}", only_finding(sandbox.report()).repro);
    let written =
        [run.exits(1).output(), sandbox.read("lockstep-out/report.json"), sandbox.read(&repro)];
    assert!(!written.concat().contains(secret));
}
