//! Stored scripts hold holes in place of secrets, and still replay.

use super::*;
use std::io::Write;
use std::process::Stdio;

#[test]
fn a_repro_takes_its_secret_from_the_same_variable() {
    let sandbox = calling(SECRET);
    let with = |variable: &str, command: &str| {
        let target = r#"--stdio 'sh server.sh' --shrink-time 0s"#;
        paste(
            &sandbox,
            &format!("{variable}='{SECRET}' FATAL=sw0rd mcp-lockstep {command} {target}"),
        )
    };
    with("DB_PASSWORD", "replay call.jsonl").exits(1);
    let repro = format!("lockstep-out/{}", sandbox.report().findings[0].repro);
    assert!(sandbox.read(&repro).contains("{secret:DB_PASSWORD}"));
    assert!(!all_text_below(&sandbox.path("lockstep-out")).contains("sw0rd"));

    with("DB_PASSWORD", &format!("replay {repro}")).exits(1);
    with("OTHER", &format!("replay {repro}")).exits(2).says("set the variable DB_PASSWORD");
}

#[test]
fn a_name_that_only_contains_the_password_is_stored_as_it_is() {
    let sandbox = calling("postgres_query");
    let run = |variables: &str, script: &str| {
        let replay =
            format!("mcp-lockstep replay {script} --stdio 'sh server.sh' --shrink-time 0s");
        paste(&sandbox, &format!("FATAL=postgres_query {variables} {replay}"))
    };
    run("POSTGRES_PASSWORD=postgres", "call.jsonl").exits(1);
    run("", &format!("lockstep-out/{}", sandbox.report().findings[0].repro)).exits(1);
}

#[test]
fn a_pin_sends_and_expects_the_secret_of_the_present_run() {
    let sandbox = calling("");
    let expect = json!({"result": {"content": [{"text": "k3y-of-today"}]}});
    let step = json!({"send": echo("k3y-of-today"), "expect": expect});
    sandbox.write("call.jsonl", session(json!({"lockstep": 1}), step));
    let server = |key: &str| format!("--stdio=sh server.sh --api-key {key}");
    sandbox.run(&["pin", "call.jsonl", "-o", "pin.jsonl", &server("k3y-of-today")]).exits(0);
    assert_eq!(sandbox.read("pin.jsonl").matches("{secret:argument.api-key}").count(), 2);

    sandbox.run(&["replay", "pin.jsonl", &server("k3y-of-tomorrow")]).exits(0);
    sandbox.run(&["replay", "pin.jsonl", &server("boom"), "--shrink-time=0s"]).exits(1);
    sandbox.run(&["replay", "pin.jsonl", "--stdio=sh server.sh"]).exits(2).says("`api-key`");
}

#[test]
fn a_recording_never_turns_a_clients_text_into_a_hole() {
    let sandbox = calling("");
    let mut record = sandbox.command(&["record", "-o", "out.jsonl", "--stdio=sh server.sh"]);
    let mut recorder = record.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let message = request(1, "ping", json!({"note": "{secret:DB_PASSWORD} [redacted]"}));
    writeln!(recorder.stdin.take().unwrap(), "{message}").unwrap();
    Run::from(recorder.wait_with_output().unwrap()).exits(0);
    paste(&sandbox, "DB_PASSWORD=boom mcp-lockstep replay out.jsonl --stdio 'sh server.sh'")
        .exits(0);
}

#[test]
fn a_script_that_sends_redacted_can_fail_but_not_pass() {
    let replay = ["replay", "call.jsonl", "--stdio=sh server.sh", "--shrink-time=0s"];
    calling("[redacted]_query").run(&replay).exits(3).says("step 3 sends [redacted]");
    calling("[redacted] boom").run(&replay).exits(1);
}
