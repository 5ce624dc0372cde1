use super::*;
use crate::support::Sandbox;
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_spec::Level;
use std::sync::atomic::{AtomicBool, Ordering};

#[tokio::test(start_paused = true)]
async fn a_death_that_is_seen_once_fails_the_gate() {
    let has_died = AtomicBool::new(false);
    let once = move |_: &Value| match has_died.swap(true, Ordering::SeqCst) {
        true => text("ok"),
        false => Act::Panic("lost a race"),
    };
    let report = check(&Toolbox::default().tool("a", json!({}), once).settings()).await;
    let death = only_failure(&report);
    assert_eq!((death.verdict, death.reproduced[0]), (Verdict::ServerBug, 0));
}

/// The specimen, which answers a call of `add` if `answers` says so, and then ends like this.
#[cfg(unix)]
fn dying(sandbox: &Sandbox, answers: bool, last_words: &str, status: u8) -> &'static str {
    sandbox.write("last-words", last_words);
    let forward = r#"printf '%s\n' "$line""#;
    let before_dying = if answers { forward } else { ":" };
    let program = format!(
        r#"echo "listening, as process $$" >&2
        while IFS= read -r line; do
          case $line in *tools/call*'"add"'*) {before_dying}; : > dead.$$; exit;; esac
          {forward}
        done | mcp-lockstep specimen --style only-2025-06-18
        if [ -e dead.$$ ]; then rm dead.$$; cat last-words >&2; exit {status}; fi"#
    );
    sandbox.write("server.sh", program);
    let add = request(1, "tools/call", json!({"name": "add", "arguments": {"a": 1, "b": 2}}));
    sandbox.write("add.jsonl", session([add]));
    "sh server.sh"
}

#[cfg(unix)]
#[test]
fn a_death_just_after_the_last_reply_is_found() {
    let sandbox = Sandbox::new();
    let server = dying(&sandbox, true, "Error: no database\n    at add (/app/i.js:3:9)\n", 1);
    sandbox.run(&["replay", "add.jsonl", "--stdio", server]).exits(1);
    let summary = only_failure(&sandbox.report()).summary.clone();
    assert_eq!(summary, "the server ended (exit code 1) after tools/call add: Error: no database");
}

#[cfg(unix)]
#[test]
fn one_panic_is_one_finding_that_blames_its_step_and_quotes_its_line() {
    let sandbox = Sandbox::new();
    let frames = "main.add(0x1)\n\t/app/main.go:12 +0x1d\n".repeat(300);
    let dump = format!("panic: nil map\n\ngoroutine 7 [running]:\n{frames}");
    let server = dying(&sandbox, true, &dump, 2);
    sandbox
        .run(&["fuzz", "--seed", "1", "--cases", "2", "--jobs", "2", "--stdio", server])
        .exits(1);
    let Finding { summary, concerns, .. } = only_failure(&sandbox.report()).clone();
    assert_eq!(concerns, ["tool add"]);
    assert!(summary.contains("(exit code 2) after tools/call add: panic: nil map"), "{summary}");
}

#[cfg(unix)]
#[test]
fn a_clean_exit_with_a_request_in_flight_breaks_no_must_and_quotes_no_banner() {
    let sandbox = Sandbox::new();
    let server = dying(&sandbox, false, "", 0);
    sandbox.run(&["replay", "add.jsonl", "--stdio", server]).exits(1);
    let report = sandbox.report();
    let finding = only_failure(&report);
    assert_eq!(finding.level, Level::Robustness);
    assert_eq!(finding.summary, "the server ended (exit code 0) after tools/call add");
}

#[cfg(unix)]
#[test]
fn deaths_without_a_report_are_told_apart_by_their_last_line() {
    let sandbox = Sandbox::new();
    let id = |last_words| {
        let server = dying(&sandbox, false, last_words, 1);
        sandbox.run(&["replay", "add.jsonl", "--stdio", server]).exits(1);
        only_failure(&sandbox.report()).id.clone()
    };
    let first = id("10:01:07 no config in \"a\"\n");
    assert_eq!(first, id("23:59:00 no config in \"b\"\n"));
    assert_ne!(first, id("10:01:07 the table is corrupt\n"));
}

#[cfg(unix)]
#[test]
fn ending_on_any_undecodable_line_is_one_finding() {
    let sandbox = Sandbox::new();
    let filter = r#"while IFS= read -r line; do
      case $line in *bad*) exit;; esac; printf '%s\n' "$line"
    done | mcp-lockstep specimen"#;
    sandbox.write("server.sh", filter);
    for (name, line) in [("a", "bad"), ("b", "[\"bad\""), ("c", "\"bad\"")] {
        let steps = [json!({"raw": line}), request(1, "ping", json!({}))];
        sandbox.write(&format!("scripts/{name}.jsonl"), session(steps));
    }
    sandbox.run(&["replay", "scripts", "--stdio", "sh server.sh"]).exits(1);
    assert_eq!(only_failure(&sandbox.report()).rule, "server.survives");
}
