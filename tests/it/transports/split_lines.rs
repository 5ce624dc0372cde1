//! A server that takes each read from its stdin for a whole message.

use super::harness::*;
use crate::support::{Sandbox, specimen};
use serde_json::json;

#[test]
fn a_line_written_in_parts_that_gets_no_reply_is_one_finding_that_cites_the_transport() {
    let each_read = "while dd bs=65536 count=1 2>/dev/null | grep .; do :; done";
    let server = shell_words::join(["sh", "-c", &format!("{each_read} | {}", specimen(&[]))]);
    let discover = modern(request(1, "server/discover", json!({})));
    let sandbox = Sandbox::new();
    let steps = [json!({"send": discover, "frame": {"split": [20]}})];
    sandbox.write("split.jsonl", script(steps).to_jsonl());
    sandbox.run(&["replay", "split.jsonl", "--stdio", &server]).exits(1);
    let [finding] = &sandbox.report().findings[..] else { panic!("not one finding") };
    assert!(finding.summary.contains("written in parts"), "{}", finding.summary);
    assert!(finding.citation.url.ends_with("/basic/transports/stdio"), "{}", finding.citation.url);
}
