//! The `shrink` command: one script, its worst failure, and the least that still shows it.

use super::effort::Effort;
use super::inputs::Inputs;
use super::job::{INTERRUPTED, Job, Mode};
use super::report_builder::ReportBuilder;
use super::startup::{learn, with_runner};
use crate::confirm;
use crate::probe::Obstacle;
use crate::property::{Outcome, for_script};
use crate::runner::Client;
use crate::settings::Settings;
use crate::triage::{self, CaseResult, Origin, Suspicion, Triage};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Report, Verdict};
use mcp_lockstep_core::identity;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::unfinished::Unfinished;
use mcp_lockstep_spec::Level;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Enough to see a failure that shows one time in three, in all but one run in 600.
const MOST_TRIES: usize = 16;
/// A failure that shows one time in three passes for a steady one in one run of 243.
const CONFIRMATIONS: u32 = 6;
/// Shrinking is all that this command is for, and a hundred starts of a slow server take minutes.
const SHRINK_TIME: Duration = Duration::from_secs(600);

pub struct Minimised {
    pub report: Report,
    /// In the stored form; none if nothing failed.
    pub repro: Option<String>,
}

/// What a user who asks to shrink a script most likely means, likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    NamedFinding,
    NamedRule,
    CrashOrHang,
    Expected,
    /// A divergence that the script may show only in passing.
    Incidental(Level),
}

impl Likelihood {
    /// The least that ends the search of this script.
    fn enough_for(script: &Script) -> Self {
        if script.header.broken_rule().is_some() {
            if script.header.finding.is_some() { Self::NamedFinding } else { Self::NamedRule }
        } else if script.has_expectations() {
            Self::Expected
        } else {
            Self::CrashOrHang
        }
    }
}

pub async fn minimise(
    settings: &Settings,
    file: &Path,
    script: Script,
    stop: CancellationToken,
) -> Result<Minimised, Failure> {
    with_runner(settings, async |runner| {
        let job = Job::Replay(vec![(file.to_owned(), script)]);
        let mut inputs = Inputs::load(settings, job)?;
        let mut report = ReportBuilder::new(settings, &inputs, runner);
        inputs.notes().for_each(|note| report.note(&note));
        let interrupted = || Failure::Untestable(INTERRUPTED.to_owned());
        let probed = stop.run_until_cancelled(learn(runner, settings, &inputs)).await;
        let probed = probed.ok_or_else(interrupted)??;
        report.learn_from_probe(&probed);
        let triage = inputs.triage(settings, &probed);
        let tries = if probed.obstacle.is_some() { 1 } else { MOST_TRIES };
        // A long script takes tens of megabytes, so it is moved and never copied.
        let script = inputs.scripts.pop().map(|(_, script)| script).unwrap_or_default();
        let header = script.header.clone();
        let search = worst_failure(&triage, file, Arc::new(script), tries, &mut report);
        let worst = stop.run_until_cancelled(search).await.ok_or_else(interrupted)??;
        if let Some(Obstacle::Silent(cause) | Obstacle::Unauthorized(cause)) = &probed.obstacle
            && (worst.is_none() || !report.coverage.heard_a_reply)
        {
            return Err(Failure::Untestable(cause.clone()));
        }
        let mut budget = Effort::of(settings, Mode::Replay, &probed).budget(false, 1, 0, &stop);
        budget.time = settings.search.shrink_time.unwrap_or(SHRINK_TIME);
        budget.confirmations = CONFIRMATIONS;
        let diagnosis = match worst {
            Some(suspicion) => {
                let outcome = triage.investigate(&suspicion, budget).await;
                outcome.map_err(|acquittal| report.acquit(suspicion.violation(), acquittal)).ok()
            }
            None => None,
        };
        triage.witnesses.shutdown().await;
        let repro = diagnosis.as_ref().map(|it| it.repro.clone());
        if let Some(mut diagnosis) = diagnosis {
            let caveat =
                diagnosis.violation.as_ref().and_then(|it| identity::departure(&header, it));
            diagnosis.finding.evidence.extend(caveat.map(str::to_owned));
            if !diagnosis.minimal && diagnosis.finding.verdict != Verdict::Unconfirmed {
                report.note(
                    "shrinking stopped early; a longer --shrink-time may give a smaller repro",
                );
            }
            report.record(diagnosis, &mut |_| ());
        }
        Ok(Minimised { report: report.build(), repro })
    })
    .await
}

/// Runs the script until it fails in a way that is unlikely to be incidental, since a flaky
/// failure may hide behind another.
async fn worst_failure(
    triage: &Triage,
    file: &Path,
    script: Arc<Script>,
    tries: usize,
    report: &mut ReportBuilder<'_>,
) -> Result<Option<Suspicion>, Failure> {
    let enough = Likelihood::enough_for(&script);
    let mut worst: Option<(Likelihood, Suspicion)> = None;
    // A script's expectations may be of a slow tool. A hang gets its long wait once it is shrunk.
    let is_patient = script.has_expectations();
    let client = Client {
        is_patient,
        stops_at_hang: true,
        may_abridge: true,
        ..triage.evaluator.options.client
    };
    let mut evaluator = triage.evaluator.with(|options| options.client = client);
    evaluator.property = match triage.reference_for(&script) {
        Some(reference) => Arc::new(reference.agreement(2)),
        None => for_script(&script.header),
    };
    let mut tried = 0;
    let inspect = |outcome: Outcome| {
        let case = Arc::new(CaseResult {
            origin: Origin::FileToShrink(file.to_owned()),
            script: script.clone(),
            property: evaluator.property.clone(),
            unfinished: Unfinished::of(&script, outcome.trace()),
            outcome,
            client,
            may_shrink: true,
            links: Default::default(),
        });
        report.count(&case, triage);
        if let Some(cause @ (Unfinished::Limit { .. } | Unfinished::Unavailable { .. })) =
            &case.unfinished
        {
            return ControlFlow::Break(Err(Failure::Untestable(cause.to_string())));
        }
        let seen = report.coverage.moment();
        let (suspicions, claims) = triage::suspicions(&case, &evaluator.options.facts, seen);
        let ranked = suspicions.into_iter().map(|it| (likelihood(&it, &claims), it));
        worst = worst.take().into_iter().chain(ranked).min_by_key(|(likelihood, _)| *likelihood);
        report.gate.claims.extend(claims);
        tried += 1;
        let is_done = tried >= tries || worst.as_ref().is_some_and(|(it, _)| *it <= enough);
        if is_done { ControlFlow::Break(Ok(())) } else { ControlFlow::Continue(()) }
    };
    confirm::until(&evaluator, &script, inspect).await?;
    Ok(worst.map(|(_, suspicion)| suspicion))
}

fn likelihood(suspicion: &Suspicion, claims: &[triage::ScriptClaim]) -> Likelihood {
    let Some(violation) = suspicion.violation() else {
        return Likelihood::Expected;
    };
    match claims.iter().find(|it| it.violation == *violation) {
        _ if suspicion.is_the_named_finding() => Likelihood::NamedFinding,
        Some(claim) if claim.by_repro => Likelihood::NamedRule,
        _ if suspicion.case.is_fatal(violation) => Likelihood::CrashOrHang,
        Some(_) => Likelihood::Expected,
        None => Likelihood::Incidental(violation.rule.level),
    }
}
