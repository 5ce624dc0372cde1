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

/// Far more than any fault needs: a run ends at its finding.
const CASES: u64 = 150;
/// Every third case explores the tools.
const LEGAL_CASES: u64 = 7;

/// `LOCKSTEP_SEEDS=20` tries more seeds than the first.
fn seeds() -> impl Iterator<Item = u64> {
    1..=std::env::var("LOCKSTEP_SEEDS").map_or(1, |count| count.parse().unwrap())
}

fn settings(faults: &[&str], styles: &[&str], seed: u64, cases: u64) -> Settings {
    let specimen =
        Specimen { faults, styles, transport: Transport::Stdio, process: false, token: false };
    let mut settings = specimen.settings(cases);
    settings.allow_tools.push("*".into());
    settings.revisions.push(Revision::LATEST_LEGACY);
    settings.search.seed = Some(seed);
    settings
}

#[tokio::test(start_paused = true)]
async fn each_fault_is_found_and_shrunk() {
    let trials = seeds().flat_map(|seed| {
        NOTES_FAULTS
            .iter()
            .filter(|it| it.name.contains(&std::env::var("F").unwrap_or_default()))
            .map(move |it| (it.name, find(it, seed)))
    });
    expect_all(trials).await;
}

#[tokio::test(start_paused = true)]
async fn no_legal_variant_is_accused() {
    let trials = seeds()
        .flat_map(|seed| NOTES_STYLES.iter().map(move |it| (it.name, passes(it.name, seed))));
    expect_all(trials).await;
}

async fn find(fault: &Fault, seed: u64) -> Result<(), String> {
    let sandbox = Sandbox::new();
    let faulty =
        Settings { out: Some(sandbox.path("out")), ..settings(&[fault.name], &[], seed, CASES) };
    let is_it = |finding: &Finding| finding.rule == fault.rule();
    let report = run_until(&faulty, Job::Fuzz, |found| found.iter().any(is_it)).await?;
    let finding = report.findings.iter().find(|it| is_it(it) && it.reproduced[0] > 0);
    let finding =
        finding.ok_or_else(|| format!("seed {seed} found only{}", describe(&report.findings)))?;
    let path = sandbox.path("out").join(&finding.repro);
    let repro = transcript::read(&path).map_err(|failure| failure.to_string())?;
    eprintln!(
        "{} {} {}/{} after {} msgs: {}\n{}",
        fault.name,
        finding.id,
        finding.steps,
        fault.steps,
        finding.found_after_messages,
        finding.summary,
        repro
            .to_jsonl()
            .lines()
            .skip(3)
            .map(|it| it.chars().take(260).collect::<String>())
            .collect::<Vec<_>>()
            .join("\n")
    ); //TEMP
    let script = vec![(path, repro)];
    if run(&settings(&[fault.name], &[], seed, 0), Job::Replay(script.clone())).await?.exit_code()
        != 1
    {
        return Err(format!("seed {seed}: the repro does not show the fault"));
    }
    let fixed = run(&settings(&[], &["notes"], seed, 0), Job::Replay(script)).await?;
    match fixed.exit_code() {
        0 => Ok(()),
        _ => Err(format!(
            "the correct specimen fails the repro: {:?}{}",
            fixed.incomplete,
            describe(&fixed.findings)
        )),
    }
}

async fn passes(style: &str, seed: u64) -> Result<(), String> {
    let report = run(&settings(&[], &[style], seed, LEGAL_CASES), Job::Fuzz).await?;
    let unreached: Vec<_> = report.tools.iter().filter(|tool| tool.succeeded == 0).collect();
    let concurrency =
        report.rules.iter().find(|rule| rule.id == "tools.concurrent-writes").unwrap();
    let expected = if style == "notes-shared-store" { Status::NotVerified } else { Status::Held };
    if report.passed
        && report.findings.is_empty()
        && unreached.is_empty()
        && concurrency.status == expected
    {
        return Ok(());
    }
    Err(format!(
        "seed {seed}: {:?} {unreached:?} {concurrency:?}{}",
        report.incomplete,
        describe(&report.findings)
    ))
}
