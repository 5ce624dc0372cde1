//! How much a run prints: by default, and with `--quiet`, `--verbose` and `--json`.

use super::sample;
use crate::support::*;
use serde_json::json;

const OWN: &str = "lifecycle.version-negotiation-3fa2";
const MINOR: &str = "lifecycle.init-once-77c0";

fn merged(flags: &[&str]) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sample::write_shard(&sandbox, "shard", &sample::typical());
    let stdout = sandbox.run(&[&["merge", "shard"], flags].concat()).exits(1).stdout;
    (sandbox, stdout)
}

fn is_in_full(id: &str, text: &str) -> bool {
    text.contains(&format!("replay    mcp-lockstep replay lockstep-out/repros/{id}"))
}

#[test]
fn each_flag_prints_what_it_promises() {
    let (usual, verbose) = (merged(&[]).1, merged(&["--verbose"]).1);
    assert_eq!([OWN, MINOR].map(|id| is_in_full(id, &usual)), [true, false]);
    assert_eq!([OWN, MINOR].map(|id| is_in_full(id, &verbose)), [true, true]);
    assert!(verbose.contains("prompts.invalid: it has no prompts"), "{verbose}");
    assert_eq!(merged(&["--quiet"]).1.trim_end(), usual.lines().last().unwrap());
    let (sandbox, json) = merged(&["--json"]);
    assert_eq!(json, sandbox.read("lockstep-out/report.json"));
}

#[test]
fn a_flag_overrides_the_file_and_a_server_that_cannot_start_still_gives_json() {
    let sandbox = Sandbox::new();
    sandbox.write("lockstep.toml", "quiet = true\nstdio = './no-such-server'");
    assert!(sandbox.run(&["check"]).exits(3).stdout.starts_with("INCOMPLETE"));
    assert!(sandbox.run(&["check", "--verbose"]).exits(3).stdout.starts_with("mcp-lockstep"));
    let json = sandbox.run(&["check", "--json"]).exits(3).stdout;
    assert_eq!(json, sandbox.read("lockstep-out/report.json"));
}

#[test]
fn explain_shows_a_finding_of_the_last_run_and_otherwise_its_rule() {
    let (sandbox, _) = merged(&[]);
    let explained = sandbox.run(&["explain", MINOR]).exits(0).says("A second `initialize`");
    assert!(is_in_full(MINOR, &explained.stdout), "{}", explained.stdout);
    let elsewhere = sandbox.run(&["explain", MINOR, "--out", "none"]).exits(0);
    elsewhere.says("so this is only its rule").says("A second `initialize`");
}

#[test]
fn many_untested_tools_take_two_lines_near_the_end() {
    let (sandbox, mut report) = (Sandbox::new(), sample::report(&[]));
    let row = |n: u64| json!({"name": format!("t{n}"), "calls": n % 2, "succeeded": 0, "commonest_error": "no"});
    report["tools"] = (0..60).map(row).collect();
    sample::write_shard(&sandbox, "shard", &report);
    let stdout = sandbox.run(&["merge", "shard"]).exits(0).stdout;
    let last = Vec::from_iter(stdout.lines().rev().take(5));
    let has = |parts: [&str; 2]| last.iter().any(|line| parts.iter().all(|it| line.contains(it)));
    assert!(has(["31 tools were never called", "--sandbox"]), "{stdout}");
    assert!(has(["30 tools never succeeded", "--value"]), "{stdout}");
    assert_eq!(sandbox.read("lockstep-out/report.html").matches("<td><code>t").count(), 60);
}
