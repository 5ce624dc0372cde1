use super::*;
use crate::support::*;
use std::collections::BTreeSet;

const FAULTS: [&str; 3] = [ECHOES_VERSION, "jsonrpc.reply-id", "server.survives"];

fn fuzz(sandbox: &Sandbox, out: &str, more: &[&str]) -> Report {
    let args = ["fuzz", "--stdio", &small(&FAULTS), "--seed", "7", "--out", out];
    // Repros are only the same if shrinking ends in time.
    sandbox.run(&[&args[..], &["--shrink-time", "10m"], more].concat());
    sandbox.report_in(out)
}

#[test]
fn the_number_of_jobs_changes_nothing() {
    let sandbox = Sandbox::new();
    let [alone, together] = ["1", "5"].map(|jobs| {
        let corpus = format!("corpus-{jobs}");
        let report = fuzz(&sandbox, jobs, &["--cases", "24", "--jobs", jobs, "--corpus", &corpus]);
        assert_eq!(report.findings.len(), FAULTS.len(), "{:?}", ids(&report));
        let repro = |finding: &Finding| sandbox.read(&format!("{jobs}/{}", finding.repro));
        let repros: Vec<_> = report.findings.iter().map(repro).collect();
        let kept = std::fs::read_dir(sandbox.path(&corpus).join("kept")).unwrap();
        let kept: BTreeSet<_> = kept.map(|entry| entry.unwrap().file_name()).collect();
        (report.stats.cases, repros, kept)
    });
    assert_eq!(alone, together);
}

#[test]
fn shards_share_the_cases_and_together_find_the_same() {
    let sandbox = Sandbox::new();
    let whole = fuzz(&sandbox, "whole", &["--cases", "10"]);
    for (out, shard) in [("one", "1/2"), ("two", "2/2")] {
        fuzz(&sandbox, out, &["--cases", "10", "--shard", shard]);
    }
    sandbox.run(&["merge", "one", "two", "--out", "merged"]).exits(1);
    let merged = sandbox.report_in("merged");
    assert_eq!(ids(&merged), ids(&whole));
    assert_eq!(merged.stats.cases, whole.stats.cases);
}
