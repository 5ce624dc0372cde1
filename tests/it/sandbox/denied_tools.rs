//! `--deny-tool` wins over whatever allows a tool.

use crate::support::{Sandbox, request, specimen};
use mcp_lockstep_core::corpus::{Corpus, Sequence};
use mcp_lockstep_core::script::{Script, Step};
use serde_json::json;

/// The command of a specimen that appends all that it is sent to the file `sent`.
fn logging_server(folder: &Sandbox) -> &'static str {
    let server = specimen(&["--fault", "lifecycle.init-once"]);
    folder.write("server.sh", format!("tee -a sent | {server}"));
    "sh server.sh"
}

fn was_sent(folder: &Sandbox, member: &str, value: &str) -> bool {
    let sent = std::fs::read(folder.path("sent")).unwrap();
    String::from_utf8_lossy(&sent).contains(&format!(r#""{member}":"{value}""#))
}

#[test]
fn a_denied_tool_is_in_no_generated_or_kept_case() {
    let folder = Sandbox::new();
    let call = |id, name| request(id, "tools/call", json!({"name": name, "arguments": {}}));
    let steps = [request("kept", "ping", json!({})), call(1, "erase"), json!([call(2, "echo")])];
    let kept = Sequence::of(&Script::of(steps.map(Step::send).into())).unwrap();
    Corpus::create(&folder.path("corpus")).unwrap().keep([&kept].into_iter()).unwrap();
    // The file's denial holds although the command line has its own.
    folder.write("lockstep.toml", "deny-tool = ['era*']\nallow-tool = ['erase', 'search']");
    let flags = "fuzz --seed 1 --cases 6 --corpus corpus --revision 2025-03-26 --deny-tool echo --deny-tool typo";
    folder.run(&Vec::from_iter(flags.split(' ').chain(["--stdio", logging_server(&folder)])));
    let sent = ["search", "erase", "echo"].map(|tool| was_sent(&folder, "name", tool));
    assert_eq!(sent, [true, false, false]);
    assert!(was_sent(&folder, "id", "kept"));
    let report = folder.report();
    assert!(report.findings.iter().any(|found| found.rule == "lifecycle.init-once"));
    assert!(report.tools_not_called.is_empty(), "no flag would allow a denied tool");
    let notes = report.notes.join("\n");
    assert!(notes.contains("from being called: echo, erase"), "{notes}");
    assert!(notes.contains("--deny-tool typo matches no tool"), "{notes}");
}

#[test]
fn a_malformed_glob_is_refused() {
    let run = Sandbox::new().run(&["check", "--stdio", "server", "--deny-tool", "["]);
    run.exits(2).says("--deny-tool: ");
}
