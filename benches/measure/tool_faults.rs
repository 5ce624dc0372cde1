//! Whether `fuzz` finds and shrinks each bug in the tools of the specimen's notes application, and
//! leaves its legal variants alone. Every tool is allowed, and nothing else is configured.

use crate::{Measured, Options, median, runs, table};
use futures_util::{StreamExt, TryStreamExt, stream};
use mcp_lockstep_core::finding::{Finding, Report};
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign::{self, Job, RunEvent};
use mcp_lockstep_engine::settings::{Command, Settings, Target};
use mcp_lockstep_specimen::{Fault, NOTES_FAULTS, NOTES_STYLES};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

/// The runs of a legal variant are not timed, so several share the machine.
const LEGAL_RUNS_AT_ONCE: usize = 3;

/// What one seed made of one fault.
struct Found {
    seconds: f64,
    steps: usize,
    passes_when_fixed: bool,
}

pub fn faults(options: &Options) -> Measured {
    let columns =
        ["Fault", "In", "Found", "Shortest repro", "Passes when fixed", "Median, s", "Slowest, s"];
    table(&format!("Bugs in tools, under {} seeds", options.seeds), &columns);
    let runtime = Runtime::new()?;
    for fault in NOTES_FAULTS.iter().filter(|fault| fault.name.contains(&options.fault)) {
        // Every run begins with the tour, which takes no seed. So one run tells what that finds.
        let toured = runtime.block_on(search(fault, Job::Check, 0, options))?;
        let (place, found) = match toured {
            Some(found) => ("the tour", vec![Some(found)]),
            None => {
                let trials = each_seed(options, 1, |seed| search(fault, Job::Fuzz, seed, options));
                ("the search", runtime.block_on(trials)?)
            }
        };
        let runs = found.len();
        let found = Vec::from_iter(found.into_iter().flatten());
        let seconds = Vec::from_iter(found.iter().map(|it| it.seconds));
        println!(
            "| {} | {place} | {} of {runs} | {} | {} | {:.1} | {:.1} |",
            fault.name,
            found.len(),
            found.iter().filter(|it| it.steps <= fault.steps).count(),
            found.iter().filter(|it| it.passes_when_fixed).count(),
            median(seconds.clone()),
            seconds.into_iter().fold(0.0, f64::max),
        );
    }
    Ok(())
}

pub fn legal_variants(options: &Options) -> Measured {
    let title = format!("Legal variants, under {} seeds", options.seeds);
    table(&title, &["Variant", "Messages", "Runs that passed", "Findings"]);
    let runtime = Runtime::new()?;
    for style in NOTES_STYLES.iter().filter(|style| style.name.contains(&options.fault)) {
        let reports = runtime.block_on(each_seed(options, LEGAL_RUNS_AT_ONCE, async |seed| {
            let folder = tempfile::tempdir()?;
            let mut flags = vec![format!("--style={}", style.name)];
            if style.name == "notes-shared-store" {
                flags.push(format!("--store={}", folder.path().join("store").display()));
            }
            run(&settings(&flags, seed, options)?, Job::Fuzz, |_| false).await
        }))?;
        let messages: u64 = reports.iter().map(|report| report.stats.messages).sum();
        let passed = reports.iter().filter(|report| report.passed).count();
        let findings = reports.iter().flat_map(|report| &report.findings);
        let findings = Vec::from_iter(findings.map(|it| format!("{}: {}", it.id, it.summary)));
        println!("| {} | {messages} | {passed} | {} |", style.name, findings.join("; "));
    }
    Ok(())
}

async fn each_seed<T, F: Future<Output = Measured<T>>>(
    options: &Options,
    at_once: usize,
    trial: impl Fn(u64) -> F,
) -> Measured<Vec<T>> {
    stream::iter(1..=options.seeds).map(trial).buffer_unordered(at_once).try_collect().await
}

async fn search(fault: &Fault, job: Job, seed: u64, options: &Options) -> Measured<Option<Found>> {
    let out = tempfile::tempdir()?;
    let mut faulty = settings(&[format!("--fault={}", fault.name)], seed, options)?;
    faulty.out = Some(out.path().into());
    let is_it = |finding: &Finding| finding.rule == fault.rule() && finding.reproduced[0] > 0;
    // A fault that is in two tools gives a finding for each, and one may need more calls.
    let report = run(&faulty, job, |it| is_it(it) && it.steps <= fault.steps).await?;
    let Some(finding) = report.findings.iter().filter(|it| is_it(it)).min_by_key(|it| it.steps)
    else {
        return Ok(None);
    };
    let path = out.path().join(&finding.repro);
    let repro = transcript::read(&path)?;
    if finding.steps > fault.steps {
        eprintln!("seed {seed} shrank {} only to\n{}", fault.name, repro.to_jsonl());
    }
    let correct = settings(&["--style=notes".into()], seed, options)?;
    let replayed = run(&correct, Job::Replay(vec![(path, repro)]), |_| false).await?;
    Ok(Some(Found {
        seconds: finding.found_after_seconds,
        steps: finding.steps,
        passes_when_fixed: replayed.exit_code() == 0,
    }))
}

fn settings(flags: &[String], seed: u64, options: &Options) -> Measured<Settings> {
    let words = [&[runs::binary()?, "specimen".into()], flags].concat();
    let mut settings = Settings::new(Target::Stdio(Command { words, ..Command::default() }));
    settings.allow_tools.push("*".into());
    settings.search.seed = Some(seed);
    settings.search.time = Some(options.time);
    Ok(settings)
}

/// Stops at the first finding that `is_sought`, once that has been shrunk.
async fn run(
    settings: &Settings,
    job: Job,
    is_sought: impl Fn(&Finding) -> bool + Send + Sync,
) -> Measured<Report> {
    let stop = CancellationToken::new();
    let mut listen = |news: RunEvent<'_>| {
        if matches!(news, RunEvent::Found { so_far, .. } if so_far.findings.iter().any(&is_sought))
        {
            stop.cancel();
        }
    };
    Ok(campaign::run(settings, job, &mut listen, stop.clone()).await?)
}
