//! Secrets in the target, and in what the server echoes.

use super::*;
use crate::transports::stub::{self, Asked, Stub, except};
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_engine::saved_trace::SavedTrace;
use std::io::Write;

const REPLAY: [&str; 4] = ["replay", "call.jsonl", "--save-traces", "--shrink-time=0s"];

#[track_caller]
fn assert_absent(sandbox: &Sandbox, run: &Run, secrets: &[&str]) {
    let all = run.output() + &all_text_below(&sandbox.path("lockstep-out"));
    for secret in secrets {
        assert!(!all.contains(secret), "{secret} is in:\n{}", run.output());
    }
}

#[test]
fn no_argument_or_variable_of_the_server_gets_out() {
    let sandbox = calling("boom");
    let inner = "exec sh server.sh --api-key s3cret-1 \"$@\"";
    let arguments =
        ["--header", "Authorization: Bearer s3cret-2", "-token", "s3cret-3", "s3cret-4"];
    let server = shell_words::join([&["sh", "-c", inner, "sh"][..], &arguments].concat());
    let target = [
        "--stdio",
        &server,
        r#"--env=HEADERS={"Authorization":"Bearer s3cret-5"}"#,
        "--env=CONNECTION_STRING=Server=db;Password=s3cret-6",
    ];
    let mut command = sandbox.command(&[&REPLAY[..], &target].concat());
    let run = Run::from(command.env("LAST_WORDS", "s3cret-5 s3cret-6").output().unwrap());
    assert_absent(&sandbox, &run.exits(1).says("refused --api-key [redacted]"), &["s3cret"]);
}

#[test]
fn a_variable_that_a_clients_file_expands_does_not_get_out() {
    let sandbox = calling("boom");
    let args = ["server.sh", "--header", "Authorization: Bearer ${UPSTREAM}"];
    let servers = json!({"mcpServers": {"notes": {"command": "sh", "args": args}}});
    sandbox.write(".mcp.json", servers.to_string());
    let mut command =
        sandbox.command(&[&REPLAY[..], &["--server=notes", "--env=A=s3cret-2"]].concat());
    let run = Run::from(command.env("UPSTREAM", "s3cret-1").output().unwrap());
    assert_absent(&sandbox, &run.exits(1), &["s3cret"]);
}

#[test]
fn an_encoded_echo_does_not_get_out() {
    let sandbox = calling("boom");
    let encoded =
        ["", "m:", "me:", "mine"].map(|it| BASE64_STANDARD.encode(format!("{it}{SECRET}")));
    let words = format!("Zq7%20sw0rd/fish%2B9 Zq7+sw0rd%2Ffish%2B9 {}", encoded.join(" "));
    let variable = format!("--env=UPSTREAM={SECRET}");
    let mut command =
        sandbox.command(&[&REPLAY[..], &["--stdio=sh server.sh", &variable]].concat());
    let run = Run::from(command.env("LAST_WORDS", words).output().unwrap()).exits(1);
    let middles = encoded.iter().map(|text| &text[8..16]);
    assert_absent(&sandbox, &run.says("refused"), &Vec::from_iter(middles.chain(["sw0rd"])));
}

#[test]
fn no_part_of_a_url_gets_out() {
    let stub = Stub::start(except("ping", |asked: &Asked, out: &mut dyn Write| {
        let echo = json!([asked.path, asked.header("authorization"), "s3cret-user"]);
        stub::reply(
            asked,
            out,
            &format!(r#""error":{}"#, json!({"code": 1, "message": echo.to_string()})),
        )
    }));
    let host = stub.url.split('/').nth(2).unwrap();
    let url =
        format!("http://s3cret-user:x-oauth-basic@{host}/s/s3cret-path/mcp?code=s3cret-query");
    let sandbox = Sandbox::new();
    let ping = json!({"send": request(2, "ping", json!({})), "expect": {"result": {}}});
    sandbox.write("call.jsonl", session(json!({"lockstep": 1}), ping));
    let run = sandbox.run(&[&REPLAY[..], &["--http", &url]].concat()).exits(1);
    assert_absent(&sandbox, &run, &["s3cret", &BASE64_STANDARD.encode("s3cret-us")]);
    let shown = format!("http: http://[redacted]@{host}/s/[redacted]/mcp?code=[redacted]");
    assert_eq!(sandbox.report().target, shown);
}

#[test]
fn a_usage_error_does_not_echo_a_misplaced_command() {
    for line in ["check 'node server.js --code s3cret-1'", "check --stdio serve s3cret-1"] {
        let run = paste(&Sandbox::new(), &format!("mcp-lockstep {line}")).exits(2);
        assert!(!run.output().contains("s3cret"), "{}", run.output());
    }
}

#[test]
fn the_replay_command_works_or_says_what_to_fill_in() {
    let sandbox = calling("boom");
    let replay_command = |target: &[&str]| {
        sandbox.run(&[&REPLAY[..], target].concat()).exits(1);
        sandbox.report().findings[0].replay.clone()
    };
    paste(&sandbox, &replay_command(&["--stdio=sh server.sh --port 80", "--env=DEBUG=1"])).exits(1);

    let line = replay_command(&["--stdio=sh server.sh --code s3cret-1", "--env=REGION=s3cret-2"]);
    paste(&sandbox, &line).exits(2).says("--env REGION=VALUE");
    paste(&sandbox, &format!("REGION=x {line}")).exits(2).says("put the real value in its place");
    paste(&sandbox, &format!("REGION=x {}", line.replace("[redacted]", "s3cret-1"))).exits(1);
}

#[test]
fn a_password_that_is_a_common_word_changes_no_id_repro_or_structure() {
    let sandbox = calling("boom");
    let outcome = |password: &str| {
        let mut command = sandbox.command(&[&REPLAY[..], &["--stdio=sh server.sh"]].concat());
        Run::from(command.env("DB_PASSWORD", password).output().unwrap()).exits(1);
        let finding = sandbox.report().findings.remove(0);
        let trace = SavedTrace::parse("trace", &sandbox.read("lockstep-out/traces/call.trace"));
        let broken = Vec::from_iter(trace.unwrap().judge().violations.iter().map(|it| it.rule.id));
        (sandbox.read(&format!("lockstep-out/{}", finding.repro)), finding.id, broken)
    };
    let plain = outcome("");
    for password in ["server", "result", "message"] {
        assert_eq!(outcome(password), plain, "{password}");
    }
}
