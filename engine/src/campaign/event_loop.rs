//! Keeps cases and investigations running side by side, and passes on what they yield.

use super::completion::{self, Completion, Next};
use super::effort::Effort;
use super::feedback::{self, Feedback};
use super::harness_error::{HarnessError, catching_panics};
use super::job::{INTERRUPTED, Listener, Mode, RunEvent};
use super::report_builder::ReportBuilder;
use super::schedule::{Assignment, Schedule};
use super::worker::Worker;
use crate::confirm::{Acquittal, Budget, HURRIED};
use crate::probe::Probed;
use crate::settings::{Settings, Target};
use crate::triage::{self, CaseResult, Diagnosis, Origin, Suspicion, Triage, TriageQueue};
use futures_util::FutureExt;
use mcp_lockstep_core::corpus::Sequence;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

const PROGRESS_PERIOD: Duration = Duration::from_millis(200);
/// After this many cases in a row could not be run, the target is taken to be gone.
const MOST_FAILURES_IN_A_ROW: usize = 5;

/// A finding, or the reason why there is none.
type Conclusion = Result<Diagnosis, Acquittal>;

type Finished = (u64, CaseResult);

pub struct EventLoop<'a, 'run> {
    schedule: Schedule,
    effort: Effort,
    feedback: Feedback,
    triage: Arc<Triage>,
    queue: TriageQueue,
    report: &'a mut ReportBuilder<'run>,
    listener: Listener<'a>,
    stop: CancellationToken,
    cases: JoinSet<((u64, u64), Result<(), HarnessError>)>,
    /// The cases under way, by their position in the run.
    running: BTreeMap<(u64, u64), (Origin, AbortHandle)>,
    /// Tells apart the tasks of one position: a case of the tour, and the one that carries it on.
    tasks_started: u64,
    /// Cases that may wait a long time. They take no job, and no other case waits for them.
    slow_calls: JoinSet<((u64, u64), Result<(), HarnessError>)>,
    worker: Worker,
    /// Workers send each case here as it ends, with the position of its assignment.
    results: (UnboundedSender<Finished>, UnboundedReceiver<Finished>),
    completion: Completion,
    next_position: u64,
    investigations: JoinSet<(Suspicion, Result<Conclusion, HarnessError>)>,
    /// The failures since the last case that ran.
    harness_errors: Vec<HarnessError>,
    search_began: Option<Instant>,
    search_ended: Option<Instant>,
}

impl<'a, 'run> EventLoop<'a, 'run> {
    pub fn new(
        settings: &Settings,
        probed: &Probed,
        schedule: Schedule,
        triage: Triage,
        report: &'a mut ReportBuilder<'run>,
        listener: Listener<'a>,
        stop: &CancellationToken,
    ) -> Self {
        let (baseline, secrets) = (report.gate.baseline.clone(), triage.secrets.clone());
        let triage = Arc::new(triage);
        Self {
            worker: Worker {
                mode: schedule.mode,
                triage: triage.clone(),
                shares_store: Arc::default(),
                comparisons: Arc::default(),
            },
            results: unbounded_channel(),
            effort: Effort::of(settings, schedule.mode, probed),
            schedule,
            feedback: Feedback::new(settings, probed.profile.clone()),
            triage,
            queue: TriageQueue::new(move |violation| baseline.accepts(violation, &secrets)),
            report,
            listener,
            stop: stop.clone(),
            cases: JoinSet::new(),
            running: BTreeMap::new(),
            slow_calls: JoinSet::new(),
            completion: Completion::new(matches!(settings.target, Target::InProcess(_))),
            next_position: 0,
            tasks_started: 0,
            investigations: JoinSet::new(),
            harness_errors: Vec::new(),
            search_began: None,
            search_ended: None,
        }
    }

    /// Returns the sequences worth keeping, oldest first.
    pub async fn run(mut self) -> VecDeque<Sequence> {
        let mut progress = tokio::time::interval(PROGRESS_PERIOD);
        if self.schedule.mode == Mode::Fuzz {
            self.triage.evaluator.runner.keep_ahead(self.effort.jobs.div_ceil(4));
        }
        loop {
            self.start_cases();
            self.start_investigations();
            self.queue.take_dismissed().into_iter().for_each(|it| self.report.dismiss(it));
            if self.cases.is_empty() && self.slow_calls.is_empty() && self.investigations.is_empty()
            {
                let postponed = self.completion.take_postponed(self.report);
                if postponed.is_empty() {
                    break;
                }
                self.schedule.add(postponed);
                continue;
            }
            let search = self.search_began.zip(self.effort.search_time);
            let deadline = search.and_then(|(began, time)| began.checked_add(time));
            let is_timed = deadline.is_some() && self.search_ended.is_none();
            tokio::select! {
                biased;
                () = self.stop.cancelled() => {
                    self.interrupt().await;
                    break;
                }
                () = tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now)), if is_timed => self.end_search(),
                _ = progress.tick() => self.report.announce(self.activity(), self.listener),
                Some(Ok((suspicion, outcome))) = self.investigations.join_next() => self.conclude(&suspicion, outcome),
                Some((position, case)) = self.results.1.recv() => self.take_result(position, case),
                Some(ended) = self.cases.join_next() => {
                    // An error is a case that was cut short.
                    if let Ok((key, outcome)) = ended
                        && self.running.remove(&key).is_some()
                    {
                        self.end_assignment(outcome);
                    }
                }
                Some(Ok((_, outcome))) = self.slow_calls.join_next() => self.end_assignment(outcome),
            }
        }
        self.report_harness_errors();
        self.worker.comparisons.notes().iter().for_each(|note| self.report.note(note));
        self.triage.witnesses.shutdown().await;
        self.feedback.advance(u64::MAX);
        self.feedback.sequences
    }

    fn activity(&self) -> &'static str {
        match (self.running.values().next_back(), self.investigations.is_empty()) {
            (None, _) if !self.slow_calls.is_empty() => "waiting for a slow call",
            (None, _) => "shrinking",
            (Some((Origin::Generated, _)), true) => "fuzzing",
            (Some((Origin::Generated, _)), false) => "fuzzing and shrinking",
            (Some((Origin::Tour | Origin::TourAgain | Origin::Exploration, _)), _) => "touring",
            (Some(_), _) => "replaying",
        }
    }

    /// Every case before this position has ended.
    fn settled(&self) -> u64 {
        let oldest = self.running.keys().next();
        oldest.map_or(self.next_position, |(position, _)| *position)
    }

    fn start_cases(&mut self) {
        while self.running.len() < self.effort.jobs {
            let position = self.next_position;
            if self.schedule.is_generating() {
                let horizon = feedback::horizon(position);
                if !self.effort.is_repeatable {
                    self.queue.drop_latest_generated();
                } else if self.settled() < horizon || self.queue.is_crowded() {
                    return;
                }
                self.feedback.advance(horizon);
            }
            let Some(assignment) = self.schedule.next() else {
                self.triage.evaluator.runner.keep_ahead(0);
                return;
            };
            self.next_position += 1;
            self.start_case(position, assignment);
        }
    }

    fn start_case(&mut self, position: u64, assignment: Assignment) {
        let origin = assignment.origin.clone();
        let (worker, profile) = (self.worker.clone(), self.feedback.profile.clone());
        let results = self.results.0.clone();
        self.tasks_started += 1;
        let key = (position, self.tasks_started);
        let work = async move {
            let finished = |case| drop(results.send((position, case)));
            (key, catching_panics(worker.run(assignment, &profile, &finished)).await)
        };
        if origin == Origin::SlowCalls {
            self.slow_calls.spawn(work);
            return;
        }
        if origin == Origin::Generated {
            self.search_began.get_or_insert_with(Instant::now);
        }
        self.running.insert(key, (origin, self.cases.spawn(work)));
    }

    /// A worker sends its cases before it ends, and they have to be seen before its end is.
    fn end_assignment(&mut self, outcome: Result<(), HarnessError>) {
        while let Ok((position, case)) = self.results.1.try_recv() {
            self.take_result(position, case);
        }
        outcome.unwrap_or_else(|error| self.count_harness_error(error));
    }

    fn take_result(&mut self, position: u64, case: CaseResult) {
        let case = Arc::new(case);
        self.report_harness_errors();
        self.effort.observe(&case);
        self.report.count(&case, &self.triage);
        if self.schedule.mode == Mode::Fuzz && case.origin != Origin::SlowCalls {
            self.feedback.observe(position, &case);
        }
        let seen = self.report.coverage.moment();
        let (suspicions, claims) =
            triage::suspicions(&case, &self.triage.evaluator.options.facts, seen);
        self.report.gate.claims.extend(claims);
        for suspicion in suspicions {
            if let Some(violation) = suspicion.violation() {
                (self.listener)(RunEvent::Suspected { rule: violation.rule.id });
            }
            self.queue.push(position, suspicion);
        }
        match self.completion.after(&case, &mut self.schedule, self.report) {
            Next::Run(cases) => cases.into_iter().for_each(|it| self.start_case(position, it)),
            Next::StopRun => self.stop_cases(),
        }
    }

    fn stop_cases(&mut self) {
        self.schedule.clear();
        self.running.clear();
        self.cases.abort_all();
        self.slow_calls = JoinSet::new();
    }

    fn count_harness_error(&mut self, error: HarnessError) {
        self.harness_errors.push(error);
        if self.harness_errors.len() >= MOST_FAILURES_IN_A_ROW
            && let Some(last) = std::mem::take(&mut self.harness_errors).pop()
        {
            self.report.lose_target(&last.0);
            self.stop_cases();
        }
    }

    /// Records the failures that the run has outlived as ours.
    fn report_harness_errors(&mut self) {
        for (failure, script) in self.harness_errors.drain(..).map(|error| *error) {
            let diagnosis =
                self.triage.report_harness_error(&failure, &script, self.report.coverage.moment());
            self.report.record(diagnosis, self.listener);
        }
    }

    fn start_investigations(&mut self) {
        if self.search_ended.is_some_and(|at| at.elapsed() > self.effort.shrink_time) {
            self.queue.drop_variants();
        }
        while self.investigations.len() < self.effort.waiting_jobs {
            let is_held_back = self.investigations.len() >= self.effort.jobs
                || (self.effort.limits_server_starts && !self.running.is_empty());
            // The long wait for a hang costs no processor time, so it overlaps with everything.
            let wanted = |suspicion: &Suspicion| !is_held_back || suspicion.is_hung_call();
            let (causes, overlaps) =
                (self.queue.uninvestigated_causes(), self.effort.overlaps_variants);
            let Some(suspicion) = self.queue.next(self.settled(), overlaps, wanted) else {
                return;
            };
            let triage = self.triage.clone();
            let budget = if self.queue.only_adds_a_name(&suspicion) {
                Budget::without_shrinking(&self.stop)
            } else {
                let starts = triage.evaluator.runner.server_starts();
                self.effort.budget(suspicion.is_about_a_tool(), causes, starts, &self.stop)
            };
            self.investigations.spawn(async move {
                let outcome = catching_panics(triage.investigate(&suspicion, budget).map(Ok)).await;
                (suspicion, outcome)
            });
        }
    }

    fn conclude(&mut self, suspicion: &Suspicion, outcome: Result<Conclusion, HarnessError>) {
        let conclusion = outcome.unwrap_or_else(|error| {
            Ok(self.triage.report_harness_error(&error.0, &suspicion.case.script, suspicion.seen))
        });
        let is_new = self.queue.close(suspicion, conclusion.as_ref().map_err(|it| it.excuse()));
        match conclusion {
            Ok(diagnosis) if is_new => self.report.record(diagnosis, self.listener),
            Ok(_) => {}
            Err(acquittal) => {
                self.report.acquit(suspicion.violation(), acquittal);
                if acquittal.excuse() == HURRIED && !suspicion.case.origin.is_generated() {
                    completion::slow_down(&suspicion.case, &mut self.schedule, self.report);
                }
            }
        }
    }

    fn end_search(&mut self) {
        self.search_ended = Some(Instant::now());
        self.schedule.end_search();
        let generated = self.running.extract_if(.., |_, (origin, _)| *origin == Origin::Generated);
        generated.for_each(|(_, (_, case))| case.abort());
    }

    /// Investigations heed the stop themselves, and hand in what they have.
    async fn interrupt(&mut self) {
        self.report.mark_incomplete(INTERRUPTED);
        self.cases.shutdown().await;
        self.slow_calls.shutdown().await;
        while let Some(Ok((suspicion, outcome))) = self.investigations.join_next().await {
            self.conclude(&suspicion, outcome);
        }
        for suspicion in self.queue.take_unreported() {
            let diagnosis = self.triage.keep_untried(&suspicion, INTERRUPTED);
            self.report.record(diagnosis, self.listener);
        }
        self.queue.take_dismissed().into_iter().for_each(|it| self.report.dismiss(it));
    }
}
