//! Files that release 1 wrote still open, and mean what they meant.

use crate::support::{Run, Sandbox, faulty, repository};
use mcp_lockstep_core::corpus::Corpus;
use mcp_lockstep_core::finding::{Finding, Verdict};
use serde_json::Value;

const CRASH: &str = "server.crash:astral";
const ECHOED_VERSION: &str = "lifecycle.version-negotiation";
const INIT_ONCE: &str = "lifecycle.init-once";
const CRASH_REPRO: &str = "report/repros/server.crash-8557.jsonl";
const VERSION_REPRO: &str = "report/repros/lifecycle.version-negotiation-c827.jsonl";
const KEPT: &str = "kept/54fd277f64253b95.jsonl";

fn stored(name: &str) -> String {
    std::fs::read_to_string(repository("tests/stored/release-1").join(name)).unwrap()
}

/// A sandbox that holds copies of these files.
fn holding(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in names {
        sandbox.write(name, stored(name));
    }
    sandbox
}

fn run(sandbox: &Sandbox, args: &[&str], faults: &[&str]) -> Run {
    sandbox.run(&[args, &["--stdio", &faulty(faults)]].concat())
}

/// The rules of the last run's findings that pass `test`, in order.
fn rules(sandbox: &Sandbox, test: fn(&Finding) -> bool) -> Vec<String> {
    let mut rules: Vec<_> =
        sandbox.report().findings.into_iter().filter(test).map(|finding| finding.rule).collect();
    rules.sort();
    rules
}

fn failing(sandbox: &Sandbox) -> Vec<String> {
    rules(sandbox, |finding| finding.fails_gate)
}

#[test]
fn a_repro_fails_on_the_faulty_server_and_passes_on_the_sound_one() {
    for (repro, fault, rule) in
        [(CRASH_REPRO, CRASH, "server.crash"), (VERSION_REPRO, ECHOED_VERSION, ECHOED_VERSION)]
    {
        let sandbox = holding(&[repro]);
        run(&sandbox, &["replay", repro], &[fault]).exits(1);
        assert_eq!(failing(&sandbox), [rule]);
        run(&sandbox, &["replay", repro], &[]).exits(0);
    }
}

#[test]
fn a_pin_holds_and_breaks_with_its_reasoning() {
    let sandbox = holding(&["pin.jsonl"]);
    run(&sandbox, &["replay", "pin.jsonl"], &[]).exits(0);
    run(&sandbox, &["replay", "pin.jsonl"], &[INIT_ONCE]).exits(1);
    let report = sandbox.report();
    let broken = report.findings.iter().find(|finding| finding.fails_gate).unwrap();
    assert!(broken.why.as_ref().unwrap().contains("Any error code will do."), "{broken:?}");
}

#[test]
fn a_recording_is_sent_whole_with_a_fresh_cursor() {
    let sandbox = holding(&["recording.jsonl"]);
    run(&sandbox, &["replay", "recording.jsonl"], &[CRASH]).exits(1);
    assert_eq!(failing(&sandbox), ["server.crash"]);
    run(&sandbox, &["replay", "recording.jsonl", "--save-traces"], &[]).exits(0);

    let trace = sandbox.read("lockstep-out/traces/recording.trace");
    let messages = trace.lines().filter_map(|line| {
        let event: Value = serde_json::from_str(line).unwrap();
        serde_json::from_str::<Value>(event["message"].as_str()?).ok()
    });
    let messages: Vec<_> = messages.collect();
    let find = |pointer| messages.iter().find_map(|message| message.pointer(pointer)).unwrap();
    assert_eq!(find("/params/cursor"), find("/result/nextCursor"));
    assert_eq!(find("/params/arguments/text"), "tea 🍵");
}

#[test]
fn a_kept_sequence_is_still_the_fuzzers_own_and_runs_to_its_last_step() {
    let sandbox = holding(&[KEPT]);
    let corpus = Corpus::open(&sandbox.path(".")).unwrap();
    assert!(corpus.scripts.is_empty());
    let texts: Vec<_> = corpus.sequences().map(|sequence| sequence.text()).collect();
    assert_eq!(texts, [stored(KEPT)]);
    run(&sandbox, &["replay", KEPT], &[]).exits(0);
    // Only its last step has an id this large.
    run(&sandbox, &["replay", KEPT], &["server.crash:huge-id"]).exits(1);
}

#[test]
fn a_known_good_trace_still_overrules_the_rule_that_rejects_it() {
    let sandbox = Sandbox::new();
    let check = ["check", "--revision", "2025-11-25", "--deny", INIT_ONCE, "--corpus", "corpus"];
    sandbox.write("corpus/known-good/twice.trace", stored("twice.trace"));
    run(&sandbox, &check, &[INIT_ONCE]).exits(0);
    assert_eq!(rules(&sandbox, |finding| finding.verdict == Verdict::ModelError), [INIT_ONCE]);
}

const CHECK_WITH_BASELINE: [&str; 5] =
    ["check", "--revision", "2025-11-25", "--baseline", "baseline.toml"];

#[test]
fn a_baseline_accepts_its_findings() {
    let sandbox = holding(&["baseline.toml"]);
    run(&sandbox, &CHECK_WITH_BASELINE, &[CRASH, ECHOED_VERSION]).exits(0);
    assert_eq!(rules(&sandbox, |finding| finding.baselined), [ECHOED_VERSION, "server.crash"]);
    assert_eq!(sandbox.report().stale_baseline, [""; 0]);
    assert_eq!(sandbox.read("baseline.toml"), stored("baseline.toml"));
}

#[test]
fn a_baseline_does_not_accept_another_crash_with_the_same_exit_code() {
    let sandbox = holding(&["baseline.toml"]);
    run(&sandbox, &CHECK_WITH_BASELINE, &[CRASH, "server.crash:huge-id"]).exits(1);
    let report = sandbox.report();
    let crashes = report.findings.iter().filter(|finding| finding.rule == "server.crash");
    let mut accepted: Vec<_> =
        crashes.map(|finding| (finding.summary.contains("echo"), finding.baselined)).collect();
    accepted.sort();
    assert_eq!(accepted, [(false, false), (true, true)]);
}

#[test]
fn updating_a_baseline_drops_what_is_fixed_and_keeps_comments_and_reasons() {
    let sandbox = holding(&["baseline.toml"]);
    run(&sandbox, &[&CHECK_WITH_BASELINE[..], &["--update-baseline"]].concat(), &[CRASH]).exits(0);
    let updated = sandbox.read("baseline.toml");
    assert!(updated.contains("# Remove this once echo slices by character.\n"), "{updated}");
    assert!(updated.contains("reason = \"No client of ours sends emoji.\""), "{updated}");
    assert!(!updated.contains(ECHOED_VERSION), "{updated}");
    assert_eq!(updated.matches("[[finding]]").count(), 1, "{updated}");
}

#[cfg(unix)]
#[test]
fn a_configuration_gives_the_same_target_gate_and_output() {
    let sandbox = holding(&["lockstep.toml"]);
    let pin = stored("pin.jsonl");
    let steps = pin.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let messages = steps.map(|step| step.get("send").unwrap_or(&step).clone());
    sandbox.write("twice.jsonl", crate::support::lines(messages));

    // Only the file's `deny` makes this finding fail the gate.
    sandbox.run(&["replay", "twice.jsonl"]).exits(1);
    assert_eq!(sandbox.report_in("configured-out").findings[0].rule, INIT_ONCE);
    let mut other_fault = sandbox.command(&["replay", "twice.jsonl"]);
    Run::from(other_fault.env("CHOSEN_FAULT", CRASH).output().unwrap()).exits(0);
}

#[test]
fn a_report_merges_with_its_findings_and_repros() {
    let sandbox = holding(&["report/report.json", CRASH_REPRO, VERSION_REPRO]);
    sandbox.run(&["merge", "report"]).exits(1);
    let old: Value = serde_json::from_str(&stored("report/report.json")).unwrap();
    let new: Value = serde_json::from_str(&sandbox.read("lockstep-out/report.json")).unwrap();
    for field in ["/passed", "/seed", "/stats/cases", "/stats/messages", "/revisions"] {
        assert_eq!(new.pointer(field).unwrap(), old.pointer(field).unwrap(), "{field}");
    }
    let same_in_both = |list: &str, fields: &[&str]| {
        for before in old[list].as_array().unwrap() {
            let after = new[list].as_array().unwrap().iter().find(|it| it["id"] == before["id"]);
            for field in fields {
                assert_eq!(after.unwrap()[field], before[field], "{field} of {}", before["id"]);
            }
        }
    };
    same_in_both("findings", &["rule", "level", "verdict", "summary", "repro", "fails_gate"]);
    same_in_both("rules", &["status", "times"]);
    for repro in [CRASH_REPRO, VERSION_REPRO] {
        assert_eq!(sandbox.read(&repro.replace("report/", "lockstep-out/")), stored(repro));
    }
}
