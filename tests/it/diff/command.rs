//! The command line: its flags, the two transports, repros and the baseline.

use crate::support::{Sandbox, faulty, run_guide, specimen};

const QUICK: [&str; 8] =
    ["--revision", "2025-11-25", "--cases", "0", "--shrink-time", "0s", "--deny-tool", "[!a]*"];

#[test]
fn the_guide_runs() {
    let sandbox = run_guide("docs/diff.md");
    let page = sandbox.read("changed/report.html");
    assert!(page.contains(r#"<tr class="differs"><td>      &#34;sum&#34;: &#34;0&#34;"#), "{page}");
}

#[test]
fn bad_usage_names_its_cause() {
    let (sandbox, server) = (Sandbox::new(), specimen(&[]));
    sandbox.run(&["diff", "--stdio", &server]).exits(2).says("--against-stdio");
    let url = "http://127.0.0.1:1/mcp";
    let same_port = ["diff", "--http", url, "--against-http", url, "--against-spawn", &server];
    sandbox.run(&same_port).exits(2).says("a port of its own");
    let missing = ["diff", "--stdio", &server, "--against-stdio", "./missing"];
    assert!(sandbox.run(&missing).says("the server to compare with").code >= Some(2));
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    sandbox.write("r.jsonl", format!("{{\"lockstep\":1,\"rule\":\"diff.result\"}}\n{ping}\n"));
    sandbox.run(&["replay", "r.jsonl", "--stdio", &server]).exits(2).says("two servers");
}

#[test]
fn another_file_is_a_difference_and_the_other_servers_secret_stays_out() {
    let sandbox = Sandbox::new();
    sandbox.write("fixture/log.txt", "");
    sandbox.write("start.sh", format!("echo \"$2\" > \"$1/log.txt\"; exec {}", specimen(&[])));
    sandbox.write("ping.jsonl", r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#);
    let [new, old] = ["1", "sword-f1sh-9000"].map(|it| format!("sh start.sh {{fixture}} {it}"));
    let servers = ["--stdio", &new, "--against-stdio", &old, "--fixture", "fixture"];
    let run = sandbox.run(&[&["replay", "ping.jsonl"], &servers[..]].concat()).exits(1);
    assert_eq!(sandbox.report().findings[0].rule, "diff.files");
    let written = run.output() + &sandbox.read("lockstep-out/report.json");
    assert!(written.contains("[redacted]") && !written.contains("f1sh"), "{written}");
}

#[test]
fn diff_and_check_leave_each_others_baseline_entries_alone() {
    let (sandbox, old) = (Sandbox::new(), specimen(&["--http", "{port}"]));
    let new = faulty(&["tools.structured-content"]);
    let update = ["--stdio", &new, "--baseline", "b.toml", "--update-baseline"];
    let against = ["--against-http", "http://127.0.0.1:{port}/mcp", "--against-spawn", &old];
    let diff = [&["diff"], &update[..], &against, &QUICK].concat();
    sandbox.run(&diff).exits(0);
    sandbox.run(&[&["check"], &update[..], &QUICK[..2], &QUICK[4..]].concat()).exits(0);
    let both = sandbox.read("b.toml");
    assert!(both.contains("diff.result-") && both.contains("tools.structured-content-"), "{both}");
    sandbox.run(&diff).exits(0);
    assert_eq!(sandbox.read("b.toml"), both);
}
