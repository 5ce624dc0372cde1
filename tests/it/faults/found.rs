//! Every rule has a fault, and a seeded run finds each fault.

use super::rig::{Specimen, describe, expect_all, run, run_until};
use super::snapshot;
use crate::support::Sandbox;
use mcp_lockstep_core::finding::{Finding, Report, Verdict};
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign::{Job, minimise};
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_spec::{Transport, rules};
use mcp_lockstep_specimen::{FAULTS, Fault, NOTES_FAULTS};
use std::collections::BTreeSet;
use std::path::Path;
use std::slice;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Far more than any fault needs: a run ends at its finding.
const CASES: u64 = 500;

/// Faults with several equally short repros, and the seed to search with. Any listed resource, log
/// level or first request will do, so which repro a run ends at depends on where it began.
///
/// The id of a crash names the tool or prompt of the last request, and for the sequences that too is
/// chance. Their seeds are ones that end on the same tool or prompt as the snapshot does.
const WITH_MANY_REPROS: [(&str, u64); 5] = [
    ("meta.required:remembered", 1),
    ("server.crash:three-steps", 43),
    ("server.crash:deep-adjacent", 7),
    ("server.crash:deep-refusal", 1),
    ("server.crash:deep-four", 1),
];

#[test]
fn every_rule_has_a_fault_and_every_fault_a_rule() {
    // These are about a script's author and about us, so no server can break them unaided.
    let not_the_servers = ["script.expect", "harness.error"];
    // These take two servers, and tests/it/diff breaks each.
    let needs_two = mcp_lockstep_core::diff::is_its_rule;
    let rules = rules::ALL.iter().map(|rule| rule.id);
    let rules: BTreeSet<_> =
        rules.filter(|id| !not_the_servers.contains(id) && !needs_two(id)).collect();
    let broken: BTreeSet<_> = FAULTS.iter().chain(NOTES_FAULTS).map(Fault::rule).collect();
    let unmatched: Vec<_> = rules.symmetric_difference(&broken).collect();
    assert!(unmatched.is_empty(), "{unmatched:?}");
}

// A paused clock jumps ahead whenever every task waits, so time-outs cost nothing and do not depend
// on the machine's load. It has one thread, so the faults are shared between two tests.
#[tokio::test(start_paused = true)]
async fn each_even_in_process_fault_is_found_and_shrunk() {
    find_each(in_process_faults().step_by(2)).await;
}

#[tokio::test(start_paused = true)]
async fn each_odd_in_process_fault_is_found_and_shrunk() {
    find_each(in_process_faults().skip(1).step_by(2)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn each_fault_of_a_stdio_process_is_found_and_shrunk() {
    find_each(faults_on(Transport::Stdio).filter(|fault| needs_a_process(fault))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn each_http_fault_is_found_and_shrunk() {
    find_each(faults_on(Transport::Http)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn each_sse_fault_is_found_and_shrunk() {
    find_each(faults_on(Transport::Sse)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_faults_give_ten_findings() {
    let faults = [
        "jsonrpc.batch",
        "jsonrpc.reply-id",
        "lifecycle.init-once",
        "lifecycle.version-negotiation",
        "meta.required:remembered",
        "pagination.invalid-cursor",
        "server.crash",
        "server.crash:astral",
        "server.survives",
        "shape.result",
    ];
    let specimen = Specimen {
        faults: &faults,
        styles: &[],
        transport: Transport::Stdio,
        process: true,
        token: false,
    };
    let report = run(&specimen.settings(12), Job::Fuzz).await.unwrap();
    let mut found: Vec<_> = report.findings.iter().map(|f| f.rule.as_str()).collect();
    found.sort_unstable();
    let planted = faults.map(|name| name.split(':').next().unwrap());
    assert_eq!(found, planted, "{}", describe(&report.findings));
}

fn faults_on(transport: Transport) -> impl Iterator<Item = &'static Fault> {
    let faults = FAULTS.iter().filter(move |fault| fault.transports[0] == transport);
    // This one is random, and a test must not be. The shrinking tests have a counted stand-in.
    faults.filter(|fault| fault.name != "server.crash:flaky")
}

/// With no reply owed, only a process's exit status tells a crash from a shutdown.
fn needs_a_process(fault: &Fault) -> bool {
    fault.name == "server.crash" || matches!(fault.rule(), "stdio.exit-on-eof" | "server.survives")
}

fn in_process_faults() -> impl Iterator<Item = &'static Fault> {
    faults_on(Transport::Stdio).filter(|fault| !needs_a_process(fault))
}

async fn find_each(faults: impl Iterator<Item = &'static Fault>) {
    expect_all(faults.map(|fault| (fault.name, find(fault)))).await;
}

/// The fault alone is reported, with its shortest repro, which the correct specimen passes.
async fn find(fault: &Fault) -> Result<(), String> {
    let faulty = Specimen {
        faults: slice::from_ref(&fault.name),
        styles: fault.styles,
        transport: fault.transports[0],
        process: needs_a_process(fault),
        token: fault.rule().starts_with("auth."),
    };
    let sandbox = Sandbox::new();
    let mut settings = faulty.settings(CASES);
    let own_seed = WITH_MANY_REPROS.iter().find(|(name, _)| *name == fault.name);
    settings.search.seed = own_seed.map(|(_, seed)| *seed).or(settings.search.seed);
    settings.out = Some(sandbox.path("out"));
    if fault.name.starts_with("resources.path-") {
        settings.fixture = sandbox.write("fixture/a.txt", "a").parent().map(Into::into);
    }
    if fault.name == "http.origin-remote" {
        (settings.remote, settings.rate) = (Some(true), Some(0));
    }
    if fault.name == "jsonrpc.reply" {
        // Every simpler argument still hangs, at a time-out each, and none saves a step.
        settings.search.shrink_time = Some(Duration::ZERO);
    }
    let report = hunt(fault, &settings).await?;
    let finding = match &report.findings[..] {
        [finding] if finding.rule == fault.rule() && is_confirmed(finding) => finding,
        [] => return Err("not found".into()),
        others => return Err(format!("found as{}", describe(others))),
    };
    let path = sandbox.path("out").join(&finding.repro);
    let repro = transcript::read(&path).map_err(|failure| failure.to_string())?;
    if finding.steps != fault.steps {
        return Err(format!("the minimum is {} steps, not\n{}", fault.steps, repro.to_jsonl()));
    }
    if own_seed.is_some() {
        snapshot::compare_identity(fault, finding)?;
        shrink_the_snapshots_repro(fault, &faulty.settings(1)).await?;
    } else {
        snapshot::compare(fault, finding, &repro)?;
    }
    let correct = Specimen { faults: &[], ..faulty };
    let replaying = Settings { fixture: settings.fixture.clone(), ..correct.settings(1) };
    let replayed = run(&replaying, Job::Replay(vec![(path, repro)])).await?;
    match replayed.exit_code() {
        0 => Ok(()),
        _ => Err(format!("the correct specimen fails the repro{}", describe(&replayed.findings))),
    }
}

/// Shrinking the stored repro has to give that same repro, id and level.
async fn shrink_the_snapshots_repro(fault: &Fault, settings: &Settings) -> Result<(), String> {
    let stored = snapshot::repro(fault).ok_or("snapshot.txt has no repro")?;
    let shrunk = minimise(settings, Path::new(fault.name), stored, CancellationToken::new()).await;
    let shrunk = shrunk.map_err(|failure| failure.to_string())?;
    let (Some(repro), [finding]) = (&shrunk.repro, &shrunk.report.findings[..]) else {
        return Err(format!(
            "the snapshot's repro shrinks to{}",
            describe(&shrunk.report.findings)
        ));
    };
    let repro = transcript::parse(fault.name, repro.as_bytes());
    snapshot::compare(fault, finding, &repro.map_err(|failure| failure.to_string())?)
}

/// Tries the tour of one revision first, which is far cheaper than a search and finds most faults.
async fn hunt(fault: &Fault, settings: &Settings) -> Result<Report, String> {
    let any = |found: &[Finding]| !found.is_empty();
    let cited = rules::find(fault.rule()).unwrap().citations.iter();
    let revision = cited.map(|citation| citation.revision).max_by_key(|r| (!r.is_modern(), *r));
    let mut narrowed = settings.clone();
    if fault.transports[0] != Transport::Sse {
        narrowed.revisions.extend(revision);
    }
    match run_until(&narrowed, Job::Check, any).await? {
        toured if any(&toured.findings) => Ok(toured),
        _ => run_until(settings, Job::Fuzz, any).await,
    }
}

fn is_confirmed(finding: &Finding) -> bool {
    matches!(finding.verdict, Verdict::ServerBug | Verdict::Underspecified)
}
