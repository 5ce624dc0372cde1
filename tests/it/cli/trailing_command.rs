//! The server's command after `--`.
#![cfg(unix)]

use crate::support::{Run, Sandbox, request};
use serde_json::json;

const FAULT: &str = "lifecycle.version-negotiation";
const SECRET: &str = "hunter2-swordfish";

/// Holds a faulty server that writes its variable and its arguments to `seen`, and a script that
/// shows the fault.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let note = r#"printf '<%s>' "$SETTING" "$@" > "seen.$$"; mv "seen.$$" seen"#;
    sandbox.write("server.sh", format!("{note}; exec mcp-lockstep specimen --fault {FAULT}"));
    for (file, version) in [("bad.jsonl", "1999-01-01"), ("good.jsonl", "2025-11-25")] {
        let client = json!({"name": "c", "version": "1"});
        let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
        sandbox.write(file, request(1, "initialize", params).to_string());
    }
    sandbox
}

fn shell(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.program("sh").args(["-c", line]).output().unwrap().into()
}

#[test]
fn the_words_reach_the_server_as_they_are() {
    let sandbox = sandbox();
    let words = ["a b", "", r"C:\it's", "$HOME", "#", "--help", "--", "--out", "--strict"];
    let line = ["replay", "good.jsonl", "bad.jsonl", "--", "sh", "server.sh"];
    sandbox.run(&[&line[..], &words].concat()).exits(1);
    assert_eq!(sandbox.read("seen"), format!("<><{}>", words.join("><")));
    assert!(!sandbox.report().strict);
}

#[test]
fn every_command_with_a_target_takes_them() {
    let sandbox = sandbox();
    for (command, code) in [
        ("check --revision 2025-11-25", 1),
        ("shrink bad.jsonl -o small.jsonl", 0),
        ("pin good.jsonl -o pin.jsonl", 0),
        ("export bad.jsonl --as sh -o test.sh", 0),
        ("record -o recorded.jsonl < good.jsonl", 0),
    ] {
        shell(&sandbox, &format!("mcp-lockstep {command} -- sh server.sh")).exits(code);
        std::fs::remove_file(sandbox.path("seen")).unwrap();
    }
}

#[test]
fn the_replay_command_keeps_the_form_and_withholds_secrets() {
    let sandbox = sandbox();
    let replay_after = |words: &str| {
        let flags = "--timeout 9s --env SETTING=on";
        let line = format!("mcp-lockstep replay bad.jsonl {flags} -- sh server.sh {words}");
        let run = shell(&sandbox, &line).exits(1);
        assert!(!(run.output() + &sandbox.read("lockstep-out/report.json")).contains(SECRET));
        sandbox.report().findings[0].replay.clone()
    };
    let line = replay_after("--port 80");
    assert!(line.ends_with("--timeout 9s -- sh server.sh --port 80"), "{line}");
    std::fs::remove_file(sandbox.path("seen")).unwrap();
    shell(&sandbox, &line).exits(1).says(FAULT);
    assert_eq!(sandbox.read("seen"), "<on><--port><80>");

    let line = replay_after(&format!("--api-key {SECRET}"));
    assert_eq!(sandbox.report().target, "stdio: sh server.sh --api-key [redacted]");
    shell(&sandbox, &line).exits(2).says("put the real value");
}

#[test]
fn they_replace_the_files_target_and_get_its_details_only_if_it_is_the_same() {
    let sandbox = sandbox();
    sandbox.write("servers.json", json!({"command": "false"}).to_string());
    for (file, seen) in [
        ("stdio = 'sh  \"server.sh\"'\nenv.SETTING = 'on'", "<on>"),
        ("stdio = ['sh', 'server.sh']\nenv.SETTING = 'on'", "<on>"),
        ("stdio = 'sh other.sh'\nenv.SETTING = 'on'", "<>"),
        ("http = 'http://127.0.0.1:{port}'\nspawn = 'false {port}'\nenv.SETTING = 'on'", "<>"),
        ("mcp-config = 'servers.json'\nserver = 'server'", "<>"),
        ("env.SETTING = 'on'", "<on>"),
    ] {
        sandbox.write("lockstep.toml", format!("strict = true\n{file}"));
        sandbox.run(&["replay", "good.jsonl", "--", "sh", "server.sh"]).exits(0);
        assert_eq!(sandbox.read("seen"), seen, "{file}");
        assert!(sandbox.report().strict);
    }
}

#[test]
fn a_mistake_names_its_cause() {
    let sandbox = sandbox();
    sandbox.write("lockstep.toml", "stdio = 'sh server.sh'");
    for (words, cause) in [
        ("check --", "nothing follows `--`"),
        ("check -- 'sh server.sh SECRET'", "leave out the quotes"),
        ("check -- ''", "is empty"),
        ("check --stdio a -- b SECRET", "cannot be used with"),
        ("check --http http://127.0.0.1:0 -- b SECRET", "cannot be used with"),
        ("check node server.js", "put `--` before the server's command"),
        ("replay -- good.jsonl", "<PATH>"),
    ] {
        let line = format!("mcp-lockstep {}", words.replace("SECRET", SECRET));
        assert!(!shell(&sandbox, &line).exits(2).says(cause).output().contains(SECRET));
    }
}
