//! Tells the shrinker whether a candidate fails by asking a running server, and keeps the evidence
//! for the simplest candidate that did.

use super::budgeted_runs::{BudgetedRuns, RunMode};
use super::symptom::Symptom;
use super::task::{Acquittal, Confirmation, Goal, Reproduced, Stability, Task};
use crate::property::Outcome;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::shrink::{self, Oracle, OutOfBudget, TrackedStep};
use mcp_lockstep_model::Excuse;

const LATE: Excuse = Excuse {
    key: "late",
    reason: "A deadline passed, but the answer came when the steps were sent again with a longer \
             wait. A busy machine does that.",
};

/// This many runs miss a failure that shows one time in three only once in 650 times.
const TRIES_OF_THE_ORIGINAL: usize = 16;
/// This many miss it once in 57 times, which at worst leaves a repro less simple than it could be.
const TRIES_WHEN_FLAKY: usize = 10;
/// The original gets this many runs even when time is up, since a crash in a race is still a crash.
const LEAST_TRIES: usize = 6;
/// Silence that does not come back is nearly always a busy machine, and not worth many starts.
const TRIES_OF_A_HANG: usize = 6;
/// This many guesses are tried whatever the budget, so that a long script is seldom handed back whole.
const LEAST_GUESSES: usize = 3;
/// After this many failures in a row, a long script is shrunk as if it were not flaky.
const RUNS_TO_SHOW_STEADINESS: u32 = 3;
/// Estimating how often a flaky failure shows takes more runs than confirming a steady one.
const CONFIRMATIONS_WHEN_FLAKY: u32 = 9;

/// When a failure that rests on a deadline is tried with a long wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LongWait {
    BeforeShrinking,
    /// The caller does that afterwards. With `may_shorten`, candidates get much shorter waits.
    ByCaller {
        may_shorten: bool,
    },
}

pub(super) struct LiveOracle<'a> {
    runs: BudgetedRuns<'a>,
    symptom: Symptom,
    mode: RunMode,
    flaky: bool,
    /// The simplest steps that have failed from scratch.
    proven: Option<FailingRun>,
    /// Simpler ones that have failed only in a mode that is a shortcut.
    unproven: Option<FailingRun>,
    /// How many runs of the original did not fail.
    misses: u32,
    /// None unless the failure rests on a deadline.
    silence: Option<Silence>,
    long_wait: LongWait,
}

/// Whether the server stays silent through a long wait too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Silence {
    Untested,
    Lasting,
    Passing,
}

struct FailingRun {
    steps: Vec<TrackedStep>,
    outcome: Outcome,
    goal: Goal,
    reproduced: Reproduced,
}

impl Oracle for LiveOracle<'_> {
    async fn fails(&mut self, steps: &[TrackedStep]) -> Result<bool, OutOfBudget> {
        if !self.symptom.could_show_in(steps) {
            return Ok(false);
        }
        let tries = if self.flaky { TRIES_WHEN_FLAKY } else { 1 };
        for misses in (0..).take(tries) {
            let is_late = self.proven.is_some() && self.runs.is_out_of_time();
            let is_first_guess = self.proven.is_none() && self.runs.count < LEAST_GUESSES;
            if is_late || (self.runs.left() <= self.reserved_runs() && !is_first_guess) {
                return Err(OutOfBudget);
            }
            let outcome = self.runs.run(steps, self.mode).await?;
            if self.keep_if_failing(steps, outcome, misses) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<'a> LiveOracle<'a> {
    pub fn new(runs: BudgetedRuns<'a>, symptom: Symptom, long_wait: LongWait) -> Self {
        let silence = match long_wait {
            LongWait::BeforeShrinking => Silence::Untested,
            LongWait::ByCaller { .. } => Silence::Lasting,
        };
        Self {
            runs,
            silence: symptom.rests_on_a_deadline().then_some(silence),
            long_wait,
            symptom,
            mode: RunMode::FromScratch,
            flaky: false,
            proven: None,
            unproven: None,
            misses: 0,
        }
    }

    pub fn is_flaky(&self) -> bool {
        self.flaky
    }

    /// Spares each candidate a hang's full wait, or an HTTP server's restart. The result is still
    /// confirmed from scratch.
    pub fn take_shortcuts(&mut self, may_reuse_server: bool) {
        let may_shorten = self.long_wait != LongWait::ByCaller { may_shorten: false };
        if self.silence.is_some() && may_shorten && !self.flaky {
            self.mode = RunMode::ShortWaits;
        } else if may_reuse_server {
            self.mode = RunMode::ReusedServer;
        }
    }

    /// The runs that confirmation will need after the next candidate.
    fn reserved_runs(&self) -> usize {
        let wanted = self.runs.budget.confirmations as usize;
        wanted.saturating_sub(usize::from(!self.mode.is_shortcut()))
    }

    /// `misses` is how many runs of these steps did not fail before this one.
    fn keep_if_failing(&mut self, steps: &[TrackedStep], outcome: Outcome, misses: u32) -> bool {
        let Some(goal) = self.symptom.shown(steps, &outcome) else {
            return false;
        };
        self.symptom.narrow(&goal);
        let (place, reproduced) = if self.mode.is_shortcut() {
            (&mut self.unproven, Reproduced::default())
        } else {
            (&mut self.proven, Reproduced { failed: 1, runs: 1 + misses })
        };
        *place = Some(FailingRun { steps: steps.to_vec(), outcome, goal, reproduced });
        true
    }

    /// Runs these forms of the original in turn, and returns the first that fails.
    pub async fn reproduce<'f>(
        &mut self,
        forms: &[&'f [TrackedStep]],
    ) -> Result<Option<&'f [TrackedStep]>, OutOfBudget> {
        let (least, most) = match self.silence {
            Some(_) => (1, TRIES_OF_A_HANG),
            None => (LEAST_TRIES, TRIES_OF_THE_ORIGINAL),
        };
        for (tried, &steps) in forms.iter().cycle().take(most).enumerate() {
            let is_spent = tried > 0 && self.runs.left() == 0;
            if is_spent || (tried >= least && self.runs.is_out_of_time()) {
                break;
            }
            let outcome = self.runs.run(steps, RunMode::FromScratch).await?;
            if self.symptom.shown(steps, &outcome).is_none() {
                self.symptom.loosen();
                self.switch_to_death(&outcome);
            }
            if self.keep_if_failing(steps, outcome, (tried / forms.len()) as u32) {
                self.flaky = tried >= forms.len();
                return Ok(Some(steps));
            }
            self.misses += 1;
        }
        Ok(None)
    }

    /// False if the failure rests on a deadline, and the answer comes when we wait longer.
    pub async fn survives_long_wait(&mut self) -> Result<bool, OutOfBudget> {
        let (Some(Silence::Untested), Some(failing)) = (self.silence, &self.proven) else {
            return Ok(true);
        };
        let steps = failing.steps.clone();
        for _ in 0..TRIES_OF_A_HANG {
            let outcome = self.runs.run(&steps, RunMode::LongWaits).await?;
            if self.symptom.shown(&steps, &outcome).is_some() {
                self.silence = Some(Silence::Lasting);
                return Ok(true);
            }
            if self.switch_to_death(&outcome) {
                return Ok(self.keep_if_failing(&steps, outcome, 0));
            }
            if self.runs.was_slow(outcome.trace()) || self.runs.left() == 0 {
                break;
            }
            self.flaky = true;
        }
        self.silence = Some(Silence::Passing);
        Ok(false)
    }

    /// A server that is slow to die looks silent at first. If this one died, its death becomes the
    /// failure to keep.
    fn switch_to_death(&mut self, outcome: &Outcome) -> bool {
        let Some(death) = Symptom::of_death(outcome).filter(|_| self.silence.is_some()) else {
            return false;
        };
        (self.symptom, self.silence) = (death, None);
        self.runs.always_waits_long = true;
        true
    }

    /// Bisection trusts every answer, so it is worth a few runs to learn whether it can.
    pub async fn test_for_flakiness(&mut self) {
        let needed = RUNS_TO_SHOW_STEADINESS as usize + self.reserved_runs();
        if self.flaky || self.runs.left() <= needed {
            return;
        }
        if let Some(mut failing) = self.proven.take() {
            self.rerun(&mut failing, RUNS_TO_SHOW_STEADINESS).await;
            self.flaky = failing.reproduced.stability() == Stability::Flaky;
            self.proven = Some(failing);
        }
    }

    /// Confirms the simplest failing steps. If that shows that earlier answers misled us, returns
    /// the steps from which to shrink again with more care.
    pub async fn confirm(&mut self) -> Option<Vec<TrackedStep>> {
        let least = if self.flaky { CONFIRMATIONS_WHEN_FLAKY } else { 1 };
        let wanted = self.runs.budget.confirmations.max(least);
        self.mode = RunMode::FromScratch;
        let mut misled = false;
        if let Some(mut failing) = self.unproven.take() {
            self.rerun(&mut failing, wanted).await;
            misled = failing.reproduced.stability() == Stability::Gone;
            if !misled {
                self.proven = Some(failing);
            }
        }
        let mut failing = self.proven.take()?;
        self.symptom.narrow(&failing.goal);
        self.rerun(&mut failing, wanted).await;
        if failing.reproduced.stability() == Stability::Flaky && !self.flaky {
            (self.flaky, misled) = (true, true);
        }
        let steps = misled.then(|| failing.steps.clone());
        self.proven = Some(failing);
        steps
    }

    /// Runs the steps from scratch until they have had `wanted` runs, as far as the budget goes.
    async fn rerun(&mut self, failing: &mut FailingRun, wanted: u32) {
        while failing.reproduced.runs < wanted && self.runs.left() > 0 {
            let missing = self.runs.left().min((wanted - failing.reproduced.runs) as usize);
            // Each run of a hang waits out a deadline, so they wait together.
            let times = if self.silence.is_some() { missing } else { 1 };
            let runs = self.runs.run_side_by_side(&failing.steps, RunMode::FromScratch, times);
            let Ok(outcomes) = runs.await else { return };
            for outcome in outcomes {
                failing.reproduced.runs += 1;
                if let Some(goal) = self.symptom.shown(&failing.steps, &outcome) {
                    failing.reproduced.failed += 1;
                    (failing.outcome, failing.goal) = (outcome, goal);
                }
            }
        }
    }

    /// Fails if the server could not be run before the failure was seen again.
    pub fn conclude(self, task: &Task<'_>, minimal: bool) -> Result<Confirmation, Failure> {
        let may_be_late = matches!(self.silence, Some(Silence::Untested | Silence::Passing));
        match (self.proven, self.runs.failure) {
            (Some(FailingRun { steps, outcome, goal, reproduced }), _) if !may_be_late => {
                let script = shrink::script(&task.script.header, &steps);
                Ok(Confirmation { script, outcome, goal, reproduced, acquittal: None, minimal })
            }
            (_, Some(failure)) => Err(failure),
            (_, None) => Ok(Confirmation {
                reproduced: Reproduced { failed: 0, runs: self.misses },
                acquittal: may_be_late.then_some(Acquittal::Cleared(LATE)),
                ..task.untried()
            }),
        }
    }
}
