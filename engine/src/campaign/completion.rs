//! Sees to it that the tour and the user's scripts are sent to their end, or that the run says
//! why they were not.

use super::report_builder::ReportBuilder;
use super::schedule::{Assignment, Origin, Schedule};
use crate::triage::CaseResult;
use mcp_lockstep_core::generate::{self, Remainder};
use mcp_lockstep_core::script::Kind;
use mcp_lockstep_core::unfinished::Unfinished;
use mcp_lockstep_model::{DECLINED, Excuse};
use std::sync::Arc;

const SAME_KIND_OF_STEP: Excuse = Excuse {
    key: "skipped-after-failure",
    reason: "A step of the tour was left out, since one of the same kind had just ended the case. \
             No tool call, prompt or resource is left out for this.",
};

/// After this many cases ended with the server unavailable, no more are begun.
const MOST_GIVE_UPS: usize = 3;

#[derive(Default)]
pub struct Completion {
    give_ups: usize,
}

pub enum Next {
    /// These carry on where the case left off.
    Run(Vec<Assignment>),
    StopRun,
}

impl Completion {
    pub fn after(
        &mut self,
        origin: &Origin,
        case: &CaseResult,
        schedule: &mut Schedule,
        report: &mut ReportBuilder<'_>,
    ) -> Next {
        let unfinished = Unfinished::of(&case.script, &case.trace);
        let what = match origin {
            Origin::File(_) => case.name(),
            Origin::Baseline(id) => format!("the repro of {id} in the baseline"),
            Origin::Probe | Origin::Kept | Origin::Generated => "a case".to_owned(),
            Origin::Tour | Origin::TourAgain | Origin::SlowCalls => "a case of the tour".to_owned(),
        };
        let reason = |cause: &Unfinished| format!("{what} was not judged in full: {cause}");
        // The generator does not know how far a server will let a script get.
        let is_drawn = matches!(case.script.header.kind, Some(Kind::Kept | Kind::Generated));
        let is_required =
            !is_drawn && !matches!(origin, Origin::Probe | Origin::Kept | Origin::Generated);
        match &unfinished {
            // The probe goes on without credentials, to judge what it can of authorization.
            Some(Unfinished::Unauthorized { .. }) if *origin == Origin::Probe => {}
            Some(cause @ (Unfinished::Unavailable { .. } | Unfinished::Unauthorized { .. })) => {
                self.give_ups += 1;
                let is_lasting = self.give_ups >= MOST_GIVE_UPS;
                if is_required || is_lasting || case.is_written {
                    report.mark_incomplete(&reason(cause));
                }
                return if is_lasting { Next::StopRun } else { Next::Run(Vec::new()) };
            }
            Some(cause @ Unfinished::Throttled { .. }) if is_required => {
                let will_repeat = schedule.repeat_more_slowly(case.client.pace);
                if !will_repeat {
                    report.mark_incomplete(&reason(cause));
                }
            }
            Some(cause @ Unfinished::Limit { .. }) if is_required || case.is_written => {
                report.mark_incomplete(&reason(cause))
            }
            Some(cause) if is_drawn && case.is_written => report.note(&reason(cause)),
            // A repro has done its job once its failure shows.
            Some(cause @ Unfinished::Stopped { .. })
                if case.is_written && case.divergences().next().is_none() =>
            {
                report.mark_incomplete(&reason(cause))
            }
            // A repro may rely on something that only the faulty server did.
            Some(cause @ (Unfinished::Unsendable { .. } | Unfinished::SessionEnded { .. }))
                if case.file.is_some() =>
            {
                match case.script.header.kind {
                    Some(Kind::Repro) => report.note(&reason(cause)),
                    _ => report.mark_incomplete(&reason(cause)),
                }
            }
            None if case.is_generated => self.give_ups = 0,
            _ => {}
        }
        if is_required && was_declined_at_times(case, report) {
            slow_down(case, schedule, report);
        }
        match origin {
            Origin::Tour | Origin::TourAgain => {
                let judged = match unfinished {
                    Some(Unfinished::SessionEnded { step }) => step,
                    _ => case.trace.steps_run,
                };
                let rest = rest_of_tour(origin, case, judged, report);
                if rest.is_none() {
                    let cause = unfinished.as_ref().map(reason);
                    report.mark_incomplete(
                        &cause.unwrap_or_else(|| format!("{what} got no further than its opening")),
                    );
                }
                Next::Run(rest.unwrap_or_default())
            }
            _ => Next::Run(Vec::new()),
        }
    }
}

/// Whether the server declined a kind of request that it serves at other times, or one that a
/// script sends only to have it judged.
fn was_declined_at_times(case: &CaseResult, report: &ReportBuilder<'_>) -> bool {
    let judgement = &case.trace.judgement;
    let is_served = |method| report.coverage.service.get(method).is_some_and(|it| it.was_served);
    let is_asked_for = case.file.is_some() && !case.script.has_expectations();
    let mut refused = judgement.service.iter().filter(|(_, it)| it.refusal.is_some());
    judgement.excuses.contains_key(&DECLINED)
        && refused.any(|(method, _)| method != "tools/call" && (is_asked_for || is_served(method)))
}

/// For a case in which the server limited its load, so that some steps were never judged.
pub fn slow_down(case: &CaseResult, schedule: &mut Schedule, report: &mut ReportBuilder<'_>) {
    if !schedule.repeat_more_slowly(case.client.pace) {
        report.mark_incomplete(
            "the server kept declining requests, even at 4 a second, so \
             they were not judged; --rate slows the client down further",
        );
    }
}

/// What comes after the first `judged` steps. None if the case has twice failed to get past its
/// opening.
fn rest_of_tour(
    origin: &Origin,
    case: &CaseResult,
    judged: usize,
    report: &mut ReportBuilder<'_>,
) -> Option<Vec<Assignment>> {
    let pace = case.client.pace;
    let Some(Remainder { rest, slow_calls, skipped }) =
        generate::remainder(&case.script, judged, &case.trace.judgement.violations)
    else {
        let again = Assignment::of(Origin::TourAgain, case.script.clone()).paced(pace);
        return (*origin == Origin::Tour).then(|| vec![again]);
    };
    report.coverage.excuse(SAME_KIND_OF_STEP, skipped as u64);
    let rest = rest.map(|script| Assignment::of(Origin::Tour, Arc::new(script)).paced(pace));
    let slow_calls = slow_calls.map(|script| Assignment::of(Origin::SlowCalls, Arc::new(script)));
    Some(rest.into_iter().chain(slow_calls).collect())
}
