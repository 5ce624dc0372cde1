use super::sample::{finding, report, write_shard};
use crate::support::Sandbox;
use mcp_lockstep_core::finding::{Status, Verdict};
use serde_json::json;

#[test]
fn joins_findings_rules_and_counts() {
    let sandbox = Sandbox::new();
    let confirmed = finding("server.crash-0001", "must", "it died");
    let mut unconfirmed = confirmed.clone();
    unconfirmed["verdict"] = "unconfirmed".into();
    unconfirmed["fails_gate"] = false.into();
    write_shard(
        &sandbox,
        "one",
        &report(&[unconfirmed, finding("lifecycle.init-once-77c0", "reference", "twice")]),
    );
    let mut second = report(&[confirmed]);
    second["rules"][4] = json!({"id": "prompts.invalid", "status": "held", "times": 5});
    second["transitions"] = json!([1, 2]);
    second["stale_baseline"] = json!([]);
    write_shard(&sandbox, "two", &second);

    sandbox.run(&["merge", "one", "two", "./two"]).exits(1);

    let merged = sandbox.report();
    let ids = Vec::from_iter(merged.findings.iter().map(|found| found.id.as_str()));
    assert_eq!(ids, ["server.crash-0001", "lifecycle.init-once-77c0"]);
    assert_eq!(merged.findings[0].verdict, Verdict::ServerBug);
    assert_eq!(sandbox.read("lockstep-out/repros/server.crash-0001.jsonl"), "two");
    assert!(merged.findings[0].replay.contains(" lockstep-out/repros/server.crash-0001.jsonl "));
    assert_eq!((merged.stats.cases, merged.stats.seconds), (824, 20.1));
    let prompts = &merged.rules[4];
    assert_eq!((prompts.status, prompts.times, &prompts.reason), (Status::Held, 5, &None));
    assert_eq!(merged.transitions, [0, 1, 2]);
    assert!(merged.stale_baseline.is_empty(), "one shard still saw it");
}

#[test]
fn passes_when_every_shard_does() {
    let sandbox = Sandbox::new();
    write_shard(&sandbox, "one", &report(&[]));
    sandbox.run(&["merge", "one"]).exits(0);
    assert!(sandbox.report().passed);
}

#[test]
fn a_missing_shard_is_no_pass() {
    let sandbox = Sandbox::new();
    for number in [1, 2] {
        let mut shard = report(&[]);
        shard["shard"] = json!([number, 2]);
        write_shard(&sandbox, &number.to_string(), &shard);
    }
    sandbox.run(&["merge", "1"]).exits(3).says("shard 2/2 is missing");
    sandbox.run(&["merge", "1", "2"]).exits(0);
}

#[test]
fn names_what_is_wrong_with_a_folder() {
    let sandbox = Sandbox::new();
    write_shard(&sandbox, "good", &report(&[]));
    sandbox.write("dead/repros/left.jsonl", "");
    sandbox.write("cut/report.json", r#"{"format": 1, "targ"#);
    sandbox.write("newer/report.json", r#"{"format": 2}"#);
    let mut stray = finding("server.crash-0001", "must", "it died");
    stray["repro"] = "../stray.jsonl".into();
    write_shard(&sandbox, "stray", &report(&[stray]));
    for (folder, cause) in [
        ("absent", "absent: there is no such folder"),
        ("dead", "report.json"),
        ("cut", "not a report"),
        ("newer", "has format 2"),
        ("stray", "leaves the shard's folder"),
    ] {
        sandbox.run(&["merge", "good", folder]).exits(2).says(cause);
    }
    sandbox.run(&["merge", "good", "--out", "good"]).exits(2).says("would replace");
}

#[test]
fn a_crash_that_one_shard_saw_only_after_illegal_input_is_one_finding() {
    let sandbox = Sandbox::new();
    let weaker = ["server.survives-0001", "server.survives-0002"]
        .map(|id| finding(id, "robustness", "it died"));
    write_shard(&sandbox, "one", &report(&weaker));
    write_shard(&sandbox, "two", &report(&[finding("server.crash-0001", "must", "it died")]));
    sandbox.run(&["merge", "one", "two"]).exits(1);
    let ids = Vec::from_iter(sandbox.report().findings.into_iter().map(|found| found.id));
    assert_eq!(ids, ["server.crash-0001", "server.survives-0002"]);
}
