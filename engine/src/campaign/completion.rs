//! Makes sure that the tour and the user's scripts are sent to their end, or that the report says
//! why they were not.

use super::report_builder::ReportBuilder;
use super::schedule::{Assignment, Schedule};
use crate::triage::{CaseResult, Origin};
use mcp_lockstep_core::generate;
use mcp_lockstep_core::script::Kind;
use mcp_lockstep_core::unfinished::Unfinished;
use mcp_lockstep_model::names::META_VERSION;
use mcp_lockstep_model::{DECLINED, Excuse};
use serde_json::Value;

const SAME_KIND_OF_STEP: Excuse = Excuse {
    key: "skipped-after-failure",
    reason: "A step of the tour was left out, since one of the same kind had ended a case and the \
             gate had failed already. No tool call, prompt or resource is left out for this.",
};

/// The methods that run the author's own code. A script that sends one of them without a handshake is
/// taken to be about that code. With any other method, it may be about the refusal.
const HANDLERS: [&str; 4] = ["tools/call", "resources/read", "prompts/get", "completion/complete"];

/// After this many cases ended with the server unavailable, no more are begun.
const MOST_UNAVAILABLE_CASES: usize = 3;

pub struct Completion {
    unavailable_cases: usize,
    /// Steps of the tour that are like one which ended a case, and how many. Each is likely to
    /// cost another server start, so they are sent only if the run could otherwise pass.
    postponed: Vec<(Assignment, usize)>,
    may_postpone: bool,
    /// A property test of the user's draws scripts without knowing how far a correct server will
    /// let them get, so it does not ask for all of their steps.
    allows_short_generated_scripts: bool,
}

pub enum Next {
    /// These carry on where the case left off.
    Run(Vec<Assignment>),
    StopRun,
}

impl Completion {
    pub fn new(allows_short_generated_scripts: bool) -> Self {
        Self {
            unavailable_cases: 0,
            postponed: Vec::new(),
            may_postpone: true,
            allows_short_generated_scripts,
        }
    }

    pub fn after(
        &mut self,
        case: &CaseResult,
        schedule: &mut Schedule,
        report: &mut ReportBuilder<'_>,
    ) -> Next {
        let is_drawn = matches!(case.script.header.kind, Some(Kind::Kept | Kind::Generated));
        let is_optional = case.origin.is_generated()
            || matches!(case.origin, Origin::Probe | Origin::Exploration);
        match &case.unfinished {
            // The probe goes on without credentials, to judge what it can of authorization.
            Some(Unfinished::Unauthorized { .. }) if case.origin == Origin::Probe => {}
            Some(cause @ (Unfinished::Unavailable { .. } | Unfinished::Unauthorized { .. })) => {
                self.unavailable_cases += 1;
                let is_lasting = self.unavailable_cases >= MOST_UNAVAILABLE_CASES;
                if is_lasting || !is_optional {
                    report.mark_incomplete(&not_judged(case, cause));
                }
                return if is_lasting { Next::StopRun } else { Next::Run(Vec::new()) };
            }
            None if case.origin.is_generated() => self.unavailable_cases = 0,
            _ if is_optional => {}
            Some(cause @ Unfinished::Limit { .. }) => {
                report.mark_incomplete(&not_judged(case, cause))
            }
            Some(cause @ Unfinished::Throttled { .. }) => {
                if !schedule.repeat_more_slowly(case.client.pace) {
                    report.mark_incomplete(&not_judged(case, cause));
                }
            }
            // What becomes of these depends on where the case came from.
            None
            | Some(
                Unfinished::Stopped { .. }
                | Unfinished::SessionEnded { .. }
                | Unfinished::Unsendable { .. },
            ) => {}
        }
        if !is_optional && !is_drawn && was_declined_at_times(case, report) {
            slow_down(case, schedule, report);
        }
        if let Some(cause) = why_no_handler_ran(case) {
            report.mark_incomplete(&format!("{} tested nothing: {cause}", case.name()));
        }
        // A repro has done its job once its failure shows.
        let cut_short = cut_short(case).filter(|_| case.divergences().next().is_none());
        match (&case.origin, cut_short) {
            (Origin::Tour | Origin::TourAgain, _) => {
                return Next::Run(self.rest_of_tour(case, report));
            }
            (Origin::SlowCalls, _) => return Next::Run(rest_of_slow_calls(case, report)),
            (Origin::Probe | Origin::Exploration | Origin::Kept | Origin::Generated, _)
            | (_, None) => {}
            (Origin::File(_), Some(cause)) if is_drawn && self.allows_short_generated_scripts => {
                report.note(&not_judged(case, cause));
            }
            // The repro may need something that only the faulty server did. Its entry is kept.
            (Origin::Baseline(_), Some(cause)) if !matches!(cause, Unfinished::Stopped { .. }) => {
                report.note(&not_judged(case, cause));
            }
            (Origin::File(_) | Origin::FileToShrink(_) | Origin::Baseline(_), Some(cause)) => {
                report.mark_incomplete(&not_judged(case, cause));
            }
        }
        Next::Run(Vec::new())
    }

    /// To be called when nothing else is left to do. Returns the postponed steps, unless the gate
    /// has failed without them.
    pub fn take_postponed(&mut self, report: &mut ReportBuilder<'_>) -> Vec<Assignment> {
        let (cases, steps): (Vec<_>, Vec<_>) = self.postponed.drain(..).unzip();
        if !cases.is_empty() && report.cannot_pass() {
            report.coverage.excuse(SAME_KIND_OF_STEP, steps.iter().sum::<usize>() as u64);
            return Vec::new();
        }
        self.may_postpone = false;
        cases
    }

    /// The cases that send what this case of the tour did not get to.
    fn rest_of_tour(
        &mut self,
        case: &CaseResult,
        report: &mut ReportBuilder<'_>,
    ) -> Vec<Assignment> {
        let judged = match case.unfinished {
            Some(Unfinished::SessionEnded { step }) => step,
            _ => case.trace().steps_run,
        };
        let assign = |origin, script| Assignment::of(origin, script).paced(case.client.pace);
        let violations = &case.outcome.violations;
        match generate::remainder(&case.script, judged, violations, self.may_postpone) {
            Some(remainder) => {
                let similar = remainder.similar.map(|script| assign(Origin::Tour, script));
                self.postponed.extend(similar.map(|case| (case, remainder.similar_steps)));
                let rest = remainder.rest.map(|script| assign(Origin::Tour, script));
                let slow = remainder.slow_calls.map(|script| assign(Origin::SlowCalls, script));
                rest.into_iter().chain(slow).collect()
            }
            None if case.origin == Origin::Tour => {
                vec![assign(Origin::TourAgain, (*case.script).clone())]
            }
            None => {
                report.mark_incomplete(&match &case.unfinished {
                    Some(cause) => not_judged(case, cause),
                    None => format!("{} got no further than its opening", case.name()),
                });
                Vec::new()
            }
        }
    }
}

/// Slow calls are sent together. If one of them ends the case, each gets a case of its own.
fn rest_of_slow_calls(case: &CaseResult, report: &mut ReportBuilder<'_>) -> Vec<Assignment> {
    let has_died = case.outcome.violations.iter().any(|violation| violation.is_death());
    if !has_died && cut_short(case).is_none() {
        return Vec::new();
    }
    let calls = generate::one_call_each(&case.script);
    if calls.len() > 1 {
        let assign = |script| Assignment::of(Origin::SlowCalls, script).paced(case.client.pace);
        return calls.into_iter().map(assign).collect();
    }
    if let Some(cause) = cut_short(case) {
        report.mark_incomplete(&not_judged(case, cause));
    }
    Vec::new()
}

/// Why the case's last steps were not sent, unless that is down to load or to a limit of ours.
fn cut_short(case: &CaseResult) -> Option<&Unfinished> {
    use Unfinished::{SessionEnded, Stopped, Unsendable};
    let cause = case.unfinished.as_ref()?;
    matches!(cause, Stopped { .. } | SessionEnded { .. } | Unsendable { .. }).then_some(cause)
}

fn not_judged(case: &CaseResult, cause: &Unfinished) -> String {
    format!("{} was not judged in full: {cause}", case.name())
}

/// Whether the server declined a kind of request that it serves at other times, or one that a
/// script sends only to have it judged.
fn was_declined_at_times(case: &CaseResult, report: &ReportBuilder<'_>) -> bool {
    let judgement = &case.trace().judgement;
    let is_served = |method| report.coverage.service.get(method).is_some_and(|it| it.was_served);
    let is_asked_for = case.origin.file().is_some() && !case.script.has_expectations();
    let mut refused = judgement.service.iter().filter(|(_, it)| it.refusal.is_some());
    judgement.excuses.contains_key(&DECLINED)
        && refused.any(|(method, _)| method != "tools/call" && (is_asked_for || is_served(method)))
}

/// For a user's script or log that expects nothing, and so is there to have its calls judged. A repro
/// is exempt, since a server that has been fixed may well refuse its call.
fn why_no_handler_ran(case: &CaseResult) -> Option<String> {
    let (script, trace) = (&case.script, case.trace());
    let is_plain = script.header.kind.is_none_or(|kind| kind == Kind::Recording)
        && script.header.rule.is_none()
        && !script.has_expectations();
    if !matches!(case.origin, Origin::File(_)) || !is_plain || case.divergences().next().is_some() {
        return None;
    }
    if let Some(service) = trace.judgement.service.get("tools/call").filter(|it| !it.was_served)
        && let Some(refusal) = &service.refusal
    {
        return Some(format!("every tools/call was refused; the first {refusal}"));
    }
    let messages =
        || script.steps.iter().enumerate().filter_map(|(at, it)| Some((at, it.message()?)));
    let runs_a_handler = |message: &Value| HANDLERS.iter().any(|it| message["method"] == *it);
    let mut calls = messages().filter(|(_, it)| runs_a_handler(it)).peekable();
    let is_unopened = messages().all(|(_, it)| {
        it["method"] != "initialize" && it["params"]["_meta"][META_VERSION].is_null()
    });
    let is_refused = |(at, _)| trace.answer(at).reply.is_none_or(|it| it.get("result").is_none());
    (is_unopened && calls.peek().is_some() && calls.all(is_refused)).then(|| {
        "its calls were refused, as no handshake comes first; start it with `initialize`".into()
    })
}

/// For a case in which the server limited its load, so that some steps were never judged.
pub fn slow_down(case: &CaseResult, schedule: &mut Schedule, report: &mut ReportBuilder<'_>) {
    if !schedule.repeat_more_slowly(case.client.pace) {
        report.mark_incomplete(
            "the server kept declining requests, even at 4 a second, so they were not judged; \
             --rate slows the client down further",
        );
    }
}
