//! Confirms a suspicion, and writes it up as a finding.

use super::assessment::{Assessment, citation};
use super::diagnosis::Diagnosis;
use super::repro::make_repro;
use super::suspicion::{Moment, Suspicion};
use super::{exchange, expectation, verdict};
use crate::baseline::Erratum;
use crate::confirm::{Acquittal, Budget, Confirmation, Goal, Reproduced, Task, confirm};
use crate::property::{Evaluator, Reference};
use crate::saved_trace::{KnownGood, SavedTrace};
use crate::secrets::Secrets;
use crate::witness::Witnesses;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Attribution, Finding, Verdict};
use mcp_lockstep_core::identity;
use mcp_lockstep_core::report::side_by_side;
use mcp_lockstep_core::script::{Kind, Script};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::{Revision, rules};
use std::collections::BTreeSet;
use std::time::Duration;

const SUMMARY_CHARS: usize = 400;
const EVIDENCE_CHARS: usize = 800;

pub struct Triage {
    /// Checks conformance, with the time-outs that the probe calibrated.
    pub evaluator: Evaluator,
    /// The server to compare with, if there is one.
    pub against: Option<Reference>,
    pub witnesses: Witnesses,
    pub known_good: KnownGood,
    pub errata: Vec<Erratum>,
    pub secrets: Secrets,
}

impl Triage {
    /// The server to compare a script's run with. A repro of another rule is judged by that rule.
    pub fn reference_for(&self, script: &Script) -> Option<&Reference> {
        let is_compared =
            script.header.broken_rule().is_none_or(mcp_lockstep_core::diff::is_its_rule);
        self.against.as_ref().filter(|_| is_compared)
    }

    /// Gives an acquittal instead, if the server cannot be shown to have done wrong.
    pub async fn investigate(
        &self,
        suspicion: &Suspicion,
        budget: Budget,
    ) -> Result<Diagnosis, Acquittal> {
        let Suspicion { case, goal, .. } = suspicion;
        let task = Task {
            evaluator: &self.evaluator_for(suspicion),
            script: &case.script,
            outcome: &case.outcome,
            goal,
            budget: &budget,
            may_shrink: case.may_shrink,
            was_waited_out: case.origin.is_replayed(),
        };
        let confirmation = match confirm(&task).await {
            // A stop can come before the longer wait is over, which clears nobody.
            Ok(Confirmation { acquittal: Some(acquittal), .. }) if !budget.stop.is_cancelled() => {
                return Err(acquittal);
            }
            Ok(confirmation) => confirmation,
            Err(failure) => {
                let cause = failure.to_string();
                let untried = self.keep_untried(suspicion, &cause);
                let target_lost = matches!(failure, Failure::Untestable(_)).then_some(cause);
                return Ok(Diagnosis { target_lost, ..untried });
            }
        };
        let mut evidence = vec![match confirmation.reproduced {
            Reproduced { runs: 0, .. } => "not tried again: the run was stopped".to_owned(),
            Reproduced { failed, runs } => {
                format!("reproduced {failed} of {runs} times from scratch")
            }
        }];
        let violation = confirmation.goal.violation();
        if !confirmation.is_gone() && violation.is_some_and(Violation::is_hung_call) {
            let waited = humantime::format_duration(self.evaluator.options.hang_timeout);
            evidence.push(format!("no reply came in {waited}; --hang-timeout waits longer"));
        }
        if let Some(violation) = violation {
            budget.stop.run_until_cancelled(self.witnesses.recognise_sdk(violation)).await;
        }
        let compared =
            self.witnesses.evidence(&confirmation.script, confirmation.outcome.trace(), violation);
        let compared = budget.stop.run_until_cancelled(compared).await;
        evidence.extend(compared.unwrap_or_default());
        Ok(self.diagnose(suspicion, confirmation, evidence))
    }

    /// Keeps those of the case's waits that the failure may depend on, since each costs time in
    /// every run of a candidate.
    fn evaluator_for(&self, suspicion: &Suspicion) -> Evaluator {
        let case = &suspicion.case;
        let mut evaluator = self.evaluator.clone();
        if suspicion.is_about_a_tool() {
            evaluator.property = case.property.clone();
        }
        let has_slow_call = case.trace().slowest_call > evaluator.options.call_timeout / 2;
        let client = &mut evaluator.options.client;
        *client = case.client;
        client.is_patient &= has_slow_call || suspicion.is_hung_call();
        client.stops_at_hang = false;
        if !suspicion.violation().is_some_and(Violation::is_death) {
            client.pause_before_closing = Duration::ZERO;
        }
        evaluator
    }

    /// Keeps a suspicion that cannot be tried again.
    pub fn keep_untried(&self, suspicion: &Suspicion, because: &str) -> Diagnosis {
        self.diagnose(suspicion, suspicion.untried(), vec![format!("not tried again: {because}")])
    }

    /// Records that we failed while running `script`.
    pub fn report_harness_error(
        &self,
        failure: &Failure,
        script: &Script,
        seen: Moment,
    ) -> Diagnosis {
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
        confirmation: Confirmation,
        evidence: Vec<String>,
    ) -> Diagnosis {
        let is_confirmed = !confirmation.is_gone();
        let Confirmation { mut script, outcome, goal, reproduced, minimal, .. } = confirmation;
        let trace = outcome.trace();
        let case = &suspicion.case;
        let mut assessment = match &goal {
            Goal::Violation(violation) => {
                verdict::assess(violation, &self.errata, &self.known_good)
            }
            Goal::Unmet(step) => {
                expectation::assess(case, &script, trace, *step, &self.evaluator.options.facts)
            }
        };
        let attributed = goal.violation().map(|it| self.witnesses.attribute(it, trace));
        let (attribution, compared) = attributed.unwrap_or_default();
        assessment.evidence.extend(evidence.into_iter().chain(compared));
        if is_confirmed && !minimal && case.may_shrink {
            let caveat =
                "shrinking ran out of budget, so a shorter repro may exist: try `shrink` on it";
            assessment.evidence.push(caveat.to_owned());
        }
        let violation = goal.violation();
        if !is_confirmed && violation.is_some_and(Violation::is_death) {
            assessment.evidence.push("a server's death counts even if it is seen only once".into());
        } else if !is_confirmed && assessment.verdict != Verdict::ModelError {
            assessment.verdict = Verdict::Unconfirmed;
        }
        if let Some(violation) = violation {
            trace.drop_unsent_requests(&mut script);
            make_repro(&mut script, violation, trace.transport);
        }
        let mut diagnosis = self.write_up(assessment, script, Some(trace), suspicion.seen);
        if let Some(answers) = violation.and_then(|it| case.property.answers(&outcome.traces, it)) {
            diagnosis.finding.answers = side_by_side::rows(&answers, |it| self.secrets.redact(it));
        }
        diagnosis.finding.reproduced = [reproduced.failed, reproduced.runs];
        diagnosis.finding.attribution = attribution;
        Diagnosis {
            violation: violation.cloned(),
            trace: (!is_confirmed).then(|| self.saved(trace)),
            minimal,
            is_regression: violation.is_none() && case.script.header.kind == Some(Kind::Pin),
            ..diagnosis
        }
    }

    /// A trace in its stored form.
    pub fn saved(&self, trace: &Trace) -> String {
        let saved = SavedTrace::of(trace, &self.evaluator.options.facts);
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
            attribution: Attribution::default(),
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
            accepted_by: None,
            allowed: tidy(&assessment.allowed),
            why: assessment.why.map(|why| self.secrets.redact(&why)),
            evidence: assessment.evidence.iter().map(tidy).collect(),
            exchange: display.lines(assessment.event),
            answers: Vec::new(),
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
