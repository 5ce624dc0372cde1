//! Bugs in a server's own tools: each fault of the notes application is found, and no legal variant
//! of it is accused.

use super::rig::{Specimen, describe, expect_all, run, run_until};
use crate::support::Sandbox;
use mcp_lockstep_core::finding::{Finding, Status};
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_spec::{Revision, Transport};
use mcp_lockstep_specimen::{Fault, NOTES_FAULTS, NOTES_STYLES};
use std::time::Duration;

/// The last is far more than any fault needs: a run ends at its finding.
const CASES: [u64; 2] = [12, 150];

const CONTRACTS: [&str; 4] =
    ["tools.read-only", "tools.idempotent", "tools.non-destructive", "tools.concurrent-writes"];

/// An unoptimised build takes minutes to find every fault among all the tools, so each search here
/// gets one part of the application. The benchmark `tool-faults` searches the whole.
fn tools_for(fault: &Fault) -> Vec<&'static str> {
    let notes = |more: &[&'static str]| [&["create_note*", "get_note"], more].concat();
    match fault.name.trim_start_matches("tools.") {
        "read-only" | "concurrent-writes" => vec!["*_stock", "get_stats"],
        "concurrent-writes:handed-out-twice" | "exception-leaked" => vec!["*_job"],
        "idempotent" | "optional-required:arguments" => vec!["*_notebook*"],
        "text-changed:dollar" => notes(&["edit_note"]),
        "text-changed:quotes" | "text-changed:line-ends" | "text-changed:multi-byte" => notes(&[]),
        "text-changed:proto" => notes(&["tag_note"]),
        "arguments-kept" => vec!["search_notes", "create_notebook"],
        "structured-content:deep" => notes(&["*_comment"]),
        _ => notes(&["list_notes", "delete_note"]),
    }
}

fn settings(faults: &[&str], styles: &[&str], tools: &[&str], cases: u64) -> Settings {
    let specimen =
        Specimen { faults, styles, transport: Transport::Stdio, process: false, token: false };
    let mut settings = specimen.settings(cases);
    settings.allow_tools = tools.iter().map(ToString::to_string).collect();
    settings.revisions.push(Revision::LATEST_LEGACY);
    settings
}

#[tokio::test(start_paused = true)]
async fn each_fault_is_found_and_shrunk() {
    expect_all(NOTES_FAULTS.iter().map(|fault| (fault.name, find(fault)))).await;
}

#[tokio::test(start_paused = true)]
async fn no_legal_variant_is_accused() {
    expect_all(NOTES_STYLES.iter().map(|style| (style.name, passes(style.name)))).await;
}

#[tokio::test(start_paused = true)]
async fn two_ways_to_spoil_text_are_two_findings() {
    let faults = ["tools.text-changed:dollar", "tools.text-changed:multi-byte"];
    let mut faulty = settings(&faults, &[], &["create_note*", "get_note", "edit_note"], CASES[0]);
    faulty.search.shrink_time = Some(Duration::ZERO);
    let report = run_until(&faulty, Job::Fuzz, |found| found.len() > 1).await.unwrap();
    for sent in ["$&", "世"] {
        let is_about_it = |it: &Finding| it.summary.contains(sent);
        assert!(report.findings.iter().any(is_about_it), "{}", describe(&report.findings));
    }
}

#[tokio::test(start_paused = true)]
async fn the_summary_says_that_an_item_was_handed_out_twice() {
    let faulty = settings(&["tools.concurrent-writes:handed-out-twice"], &[], &["*_job"], 0);
    let findings = run(&faulty, Job::Check).await.unwrap().findings;
    let says_so =
        |it: &Finding| it.summary.starts_with("two calls of `claim_job` at once both got");
    assert!(findings.iter().any(says_so), "{}", describe(&findings));
}

async fn find(fault: &Fault) -> Result<(), String> {
    let sandbox = Sandbox::new();
    let mut faulty = settings(&[fault.name], &[], &tools_for(fault), 0);
    faulty.out = Some(sandbox.path("out"));
    let is_it = |finding: &Finding| finding.rule == fault.rule() && finding.reproduced[0] > 0;
    // The search goes on while a finding is confirmed, so the shortest runs are tried first.
    let mut report = run_until(&faulty, Job::Check, |found| found.iter().any(is_it)).await?;
    for cases in CASES {
        if !report.findings.iter().any(is_it) {
            faulty.search.cases = Some(cases);
            report = run_until(&faulty, Job::Fuzz, |found| found.iter().any(is_it)).await?;
        }
    }
    let finding = report.findings.iter().find(|it| is_it(it));
    let finding = finding.ok_or_else(|| format!("found only{}", describe(&report.findings)))?;
    let path = sandbox.path("out").join(&finding.repro);
    let repro = transcript::read(&path).map_err(|failure| failure.to_string())?;
    if finding.steps != fault.steps {
        return Err(format!("the minimum is {} steps, not\n{}", fault.steps, repro.to_jsonl()));
    }
    let replay = || Job::Replay(vec![(path.clone(), repro.clone())]);
    if run(&settings(&[fault.name], &[], &[], 0), replay()).await?.exit_code() != 1 {
        return Err("the repro does not show the fault".into());
    }
    let fixed = run(&settings(&[], &["notes"], &[], 0), replay()).await?;
    match fixed.exit_code() {
        0 => Ok(()),
        _ => Err(format!(
            "the correct specimen fails the repro: {:?}{}",
            fixed.incomplete,
            describe(&fixed.findings)
        )),
    }
}

async fn passes(style: &str) -> Result<(), String> {
    let tools: &[&str] = match style {
        // Each refusal of this variant raises a suspicion, which takes many runs to clear.
        "notes-throttled" => &["create_notebook"],
        "notes-last-comment" => &["create_*", "add_comment"],
        _ => &["*"],
    };
    // The first generated case is slow, so only the variants that the tour does not put to the test
    // get it: those that change how tools are listed, or how they show text.
    let is_searched = ["notes", "notes-prose", "notes-no-annotations", "notes-last-comment"];
    let mut legal = settings(&[], &[style], tools, u64::from(is_searched.contains(&style)));
    legal.search.shrink_time = Some(Duration::ZERO);
    if style == "notes-throttled" {
        legal.deny_tools = vec!["*_note".into(), "*_notes".into(), "get_stock".into()];
    }
    let report = run(&legal, Job::Fuzz).await?;
    let unreached: Vec<_> = report.tools.iter().filter(|tool| tool.never_succeeded()).collect();
    // Shuffled results lead the tour another way each time, and it has only a few tries for a tool.
    let is_reached = unreached.is_empty() || style == "notes-any-order";
    let statuses = CONTRACTS.map(|id| report.rules.iter().find(|it| it.id == id).unwrap().status);
    let expected = CONTRACTS.map(|rule| match is_undecidable(style, rule) {
        true => Status::NotVerified,
        false => Status::Held,
    });
    if report.passed && report.findings.is_empty() && is_reached && statuses == expected {
        return Ok(());
    }
    Err(format!("{:?} {unreached:?} {statuses:?}{}", report.incomplete, describe(&report.findings)))
}

/// Whether the variant keeps us from telling that the rule holds.
fn is_undecidable(style: &str, rule: &str) -> bool {
    match style {
        "notes-shared-store" => true,
        "notes-busy" => rule == "tools.concurrent-writes",
        "notes-no-annotations" => rule != "tools.concurrent-writes",
        "notes-counters" | "notes-averages" => {
            matches!(rule, "tools.read-only" | "tools.idempotent")
        }
        "notes-last-comment" => rule == "tools.non-destructive",
        _ => false,
    }
}
