//! Decides who is wrong: from a suspicion to a confirmed, shrunk and cited finding.

mod diagnosis;
mod exchange;
mod expectation;
mod queue;
mod repro;
mod suspicion;
mod verdict;

pub use diagnosis::Diagnosis;
pub use queue::{Dismissal, TriageQueue};
pub use suspicion::{CaseResult, Moment, ScriptClaim, Suspicion, suspicions};
pub use verdict::verdict_for;

use crate::baseline::Erratum;
use crate::confirm::{Budget, Goal, Reduced, Task};
use crate::runner::{Client, RunOptions, Runner};
use crate::saved_trace::{KnownGood, SavedTrace};
use crate::secrets::Secrets;
use crate::witness::Witnesses;
use futures_util::future::try_join_all;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Citation, Finding, Verdict};
use mcp_lockstep_core::identity;
use mcp_lockstep_core::script::{Kind, Script};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Excuse, Violation};
use mcp_lockstep_spec::{Revision, Rule, rules};
use repro::make_repro;
use std::collections::BTreeSet;
use std::time::Duration;

const SUMMARY_CHARS: usize = 400;
const EVIDENCE_CHARS: usize = 800;

pub struct Triage {
    pub runner: Runner,
    pub options: RunOptions,
    pub witnesses: Witnesses,
    pub known_good: KnownGood,
    pub errata: Vec<Erratum>,
    pub secrets: Secrets,
}

/// What the evidence comes to.
struct Assessment {
    id: String,
    rule: &'static Rule,
    verdict: Verdict,
    summary: String,
    citation: Citation,
    allowed: String,
    why: Option<String>,
    evidence: Vec<String>,
    /// The event at which the server and the expectation part.
    event: Option<usize>,
}

impl Triage {
    /// Gives the excuse instead, if the server turns out to have done no wrong.
    pub async fn investigate(
        &self,
        suspicion: &Suspicion,
        budget: Budget,
    ) -> Result<Diagnosis, Excuse> {
        let Suspicion { case, goal, .. } = suspicion;
        let time = if case.may_shrink { budget.time } else { Duration::ZERO };
        let budget = Budget { time, may_vary_calls: case.may_shrink, ..budget };
        let options = self.options_for(suspicion);
        let outcome = match goal {
            Goal::Unmet(step) if !case.may_shrink => self.repeat(suspicion, *step, &budget).await,
            _ => {
                let task = Task {
                    runner: &self.runner,
                    options: &options,
                    script: &case.script,
                    trace: &case.trace,
                    goal,
                    budget: &budget,
                    was_waited_out: case.client.is_patient && case.is_written,
                };
                task.reduce().await
            }
        };
        let reduced = match outcome {
            // A stop can come before the longer wait is over, which clears nobody.
            Ok(Reduced { excuse: Some(excuse), .. }) if !budget.stop.is_cancelled() => {
                return Err(excuse);
            }
            Ok(reduced) => reduced,
            Err(failure) => {
                let cause = failure.to_string();
                let shelved = self.shelve(suspicion, &cause);
                let target_lost = matches!(failure, Failure::Untestable(_)).then_some(cause);
                return Ok(Diagnosis { target_lost, ..shelved });
            }
        };
        let mut evidence = vec![match reduced.reproduced {
            (_, 0) => "not tried again: the run was stopped".to_owned(),
            (failed, runs) => format!("reproduced {failed} of {runs} times from scratch"),
        }];
        let violation = violation_of(&reduced.goal);
        if reduced.reproduced.0 > 0 && violation.is_some_and(Violation::is_hung_call) {
            let waited = humantime::format_duration(options.hang_timeout);
            evidence.push(format!("no reply came in {waited}; --hang-timeout waits longer"));
        }
        let evidence_of_witnesses =
            self.witnesses.evidence(&reduced.script, &reduced.trace, violation);
        let evidence_of_witnesses = budget.stop.run_until_cancelled(evidence_of_witnesses).await;
        evidence.extend(evidence_of_witnesses.unwrap_or_default());
        Ok(self.diagnose(suspicion, reduced, evidence))
    }

    /// Keeps those of the case's waits that the failure may depend on, since each costs time in
    /// every run of a candidate.
    fn options_for(&self, suspicion: &Suspicion) -> RunOptions {
        let CaseResult { client, trace, .. } = &*suspicion.case;
        let has_slow_call = trace.slowest_call > self.options.call_timeout / 2;
        let is_death = suspicion.violation().is_some_and(Violation::is_death);
        let client = Client {
            is_patient: client.is_patient && (has_slow_call || suspicion.is_hung_call()),
            stops_at_hang: false,
            pause_before_closing: if is_death {
                client.pause_before_closing
            } else {
                Duration::ZERO
            },
            ..*client
        };
        RunOptions { client, ..self.options.clone() }
    }

    /// Confirms an unmet `expect` on the script as written, for its author's steps are its meaning.
    async fn repeat(
        &self,
        suspicion: &Suspicion,
        step: usize,
        budget: &Budget,
    ) -> Result<Reduced, Failure> {
        let options = RunOptions { fresh: true, ..self.options_for(suspicion) };
        let runs =
            (0..budget.confirmations).map(|_| self.runner.run(&suspicion.case.script, &options));
        let traces = budget.stop.run_until_cancelled(try_join_all(runs)).await;
        let traces = traces.transpose()?.unwrap_or_default();
        let failed = traces.iter().filter(|trace| trace.unmet.iter().any(|it| it.step == step));
        Ok(Reduced {
            reproduced: (failed.count() as u32, traces.len() as u32),
            ..suspicion.untried()
        })
    }

    /// Keeps a suspicion that cannot be tried again.
    pub fn shelve(&self, suspicion: &Suspicion, because: &str) -> Diagnosis {
        self.diagnose(suspicion, suspicion.untried(), vec![format!("not tried again: {because}")])
    }

    /// Records that we failed while running `script`.
    pub fn confess(&self, failure: &Failure, script: &Script, seen: Moment) -> Diagnosis {
        let rule = &rules::HARNESS_ERROR;
        let assessment = Assessment {
            id: identity::of_failure(failure),
            rule,
            verdict: Verdict::HarnessError,
            summary: failure.to_string(),
            citation: citation(rule, Revision::LATEST_LEGACY),
            allowed: String::new(),
            why: None,
            evidence: Vec::new(),
            event: None,
        };
        self.write_up(assessment, script.clone(), None, seen)
    }

    fn diagnose(
        &self,
        suspicion: &Suspicion,
        reduced: Reduced,
        evidence: Vec<String>,
    ) -> Diagnosis {
        let Reduced { mut script, trace, goal, reproduced, minimal, .. } = reduced;
        let case = &suspicion.case;
        let mut assessment = match &goal {
            Goal::Violation(violation) => {
                verdict::assess(violation, &self.errata, &self.known_good)
            }
            Goal::Unmet(step) => {
                expectation::assess(case, &script, &trace, *step, &self.options.facts)
            }
        };
        assessment.evidence.extend(evidence);
        let is_confirmed = reproduced.0 > 0;
        if is_confirmed && !minimal && case.may_shrink {
            let caveat =
                "shrinking ran out of budget, so a shorter repro may exist: try `shrink` on it";
            assessment.evidence.push(caveat.to_owned());
        }
        let violation = violation_of(&goal);
        if !is_confirmed && violation.is_some_and(Violation::is_death) {
            assessment.evidence.push("a server's death counts even if it is seen only once".into());
        } else if !is_confirmed && assessment.verdict != Verdict::ModelError {
            assessment.verdict = Verdict::Unconfirmed;
        }
        if let Some(violation) = violation {
            make_repro(&mut script, violation, trace.transport);
        }
        let mut diagnosis = self.write_up(assessment, script, Some(&trace), suspicion.seen);
        diagnosis.finding.reproduced = reproduced.into();
        Diagnosis {
            violation: violation.cloned(),
            trace: (!is_confirmed).then(|| self.saved(&trace)),
            minimal,
            is_regression: violation.is_none() && case.script.header.kind == Some(Kind::Pin),
            ..diagnosis
        }
    }

    /// A trace in its stored form.
    pub fn saved(&self, trace: &Trace) -> String {
        let saved = SavedTrace::of(trace, &self.options.facts);
        saved.redacted(&self.secrets).to_jsonl()
    }

    fn write_up(
        &self,
        assessment: Assessment,
        mut script: Script,
        trace: Option<&Trace>,
        seen: Moment,
    ) -> Diagnosis {
        let display = exchange::Display::new(&self.secrets, trace);
        let tidy = |text: &String| display.tidy(text, EVIDENCE_CHARS);
        script.header.finding = Some(assessment.id.clone());
        let finding = Finding {
            id: assessment.id,
            rule: assessment.rule.id.to_owned(),
            level: assessment.rule.level,
            verdict: assessment.verdict,
            summary: display.tidy(&assessment.summary, SUMMARY_CHARS),
            concerns: Vec::new(),
            citation: assessment.citation,
            repro: String::new(),
            steps: script.steps.len(),
            reproduced: [0, 0],
            found_after_seconds: seen.seconds,
            found_after_messages: seen.messages,
            fails_gate: false,
            baselined: false,
            allowed: tidy(&assessment.allowed),
            why: assessment.why.map(|why| self.secrets.redact(&why)),
            evidence: assessment.evidence.iter().map(tidy).collect(),
            exchange: display.lines(assessment.event),
            replay: String::new(),
        };
        Diagnosis {
            finding,
            violation: None,
            also_in: BTreeSet::new(),
            repro: self.secrets.mask(&script).to_jsonl(),
            trace: None,
            minimal: false,
            is_regression: false,
            target_lost: None,
        }
    }
}

fn violation_of(goal: &Goal) -> Option<&Violation> {
    match goal {
        Goal::Violation(violation) => Some(violation),
        Goal::Unmet(_) => None,
    }
}

/// The rule's citation for this revision, or else its newest.
fn citation(rule: &Rule, revision: Revision) -> Citation {
    let cited = rule.citation(revision).or(rule.citations.last());
    Citation {
        revision: cited.map_or(revision, |cited| cited.revision),
        url: cited.map(|cited| cited.url.to_owned()).unwrap_or_default(),
    }
}
