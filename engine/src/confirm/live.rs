//! The oracle that asks a running server, and keeps the evidence for its best answer.

use super::symptom::Symptom;
use super::trials::{Manner, Trials};
use super::{Goal, Patience, Reduced};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::shrink::{self, Oracle, Piece, Spent};
use mcp_lockstep_core::trace::Trace;

/// A failure that shows one time in three escapes this many runs once in 650 times.
const TRIES_OF_THE_ORIGINAL: usize = 16;
/// And this many once in 57, which at worst leaves a repro less simple than it could be.
const TRIES_WHEN_FLAKY: usize = 10;
/// However late it is, for a crash that hangs on a race is still a crash.
const TRIES_OWED: usize = 6;
/// Silence that does not come back is nearly always a busy machine, and not worth many starts.
const TRIES_OF_A_HANG: usize = 6;
/// Whatever the budget, a long script is not handed back whole before this many guesses.
const GUESSES_OWED: usize = 3;
/// Failures in a row that let a long script be shrunk as if it were not flaky.
const STEADY: u32 = 3;
/// A rate needs more runs than a certainty does.
const CONFIRMATIONS_WHEN_FLAKY: u32 = 9;

pub(super) struct Live<'a> {
    trials: Trials<'a>,
    symptom: Symptom,
    manner: Manner,
    flaky: bool,
    /// The simplest steps that have failed from scratch.
    proven: Option<FailingRun>,
    /// Simpler ones that have only failed by a shortcut.
    unproven: Option<FailingRun>,
    /// Runs of the original that did not fail.
    misses: u32,
    silence: Option<Silence>,
    may_hurry: bool,
}

/// What is known of a failure that rests on a deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Silence {
    Untested,
    Lasting,
    Passing,
}

struct FailingRun {
    steps: Vec<Piece>,
    trace: Trace,
    goal: Goal,
    /// Failures and runs, from scratch.
    tally: (u32, u32),
}

pub(super) enum Standing {
    Confirmed(Box<Reduced>),
    Unconfirmed { runs: u32, only_slow: bool },
}

impl Oracle for Live<'_> {
    async fn fails(&mut self, steps: &[Piece]) -> Result<bool, Spent> {
        if !self.symptom.could_show_in(steps) {
            return Ok(false);
        }
        let tries = if self.flaky { TRIES_WHEN_FLAKY } else { 1 };
        for misses in (0..).take(tries) {
            let late = self.proven.is_some() && self.trials.is_late();
            let is_owed = self.proven.is_none() && self.trials.runs < GUESSES_OWED;
            if late || (self.trials.runs_left() <= self.reserve() && !is_owed) {
                return Err(Spent);
            }
            let trace = self.trials.run(steps, self.manner).await?;
            if self.keep(steps, trace, misses) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<'a> Live<'a> {
    pub fn new(trials: Trials<'a>, symptom: Symptom, patience: Patience) -> Self {
        let (silence, may_hurry) = match patience {
            Patience::First => (Silence::Untested, true),
            Patience::Later { may_hurry } => (Silence::Lasting, may_hurry),
        };
        Self {
            trials,
            silence: symptom.rests_on_a_deadline().then_some(silence),
            may_hurry,
            symptom,
            manner: Manner::FromScratch,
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
        if self.silence.is_some() && self.may_hurry && !self.flaky {
            self.manner = Manner::Hasty;
        } else if may_reuse_server {
            self.manner = Manner::Reusing;
        }
    }

    /// The runs that confirmation will need after the next candidate.
    fn reserve(&self) -> usize {
        let wanted = self.trials.budget.confirmations as usize;
        wanted.saturating_sub(usize::from(!self.manner.is_shortcut()))
    }

    /// Whether the run shows the failure.
    fn keep(&mut self, steps: &[Piece], trace: Trace, misses: u32) -> bool {
        let Some(goal) = self.symptom.shown(steps, &trace) else {
            return false;
        };
        self.symptom.narrow(&goal);
        let (place, tally) = if self.manner.is_shortcut() {
            (&mut self.unproven, (0, 0))
        } else {
            (&mut self.proven, (1, 1 + misses))
        };
        let steps = steps.to_vec();
        *place = Some(FailingRun { steps, trace, goal, tally });
        true
    }

    /// Runs these forms of the original in turn, and returns the first that fails.
    pub async fn reproduce<'f>(
        &mut self,
        forms: &[&'f [Piece]],
    ) -> Result<Option<&'f [Piece]>, Spent> {
        let (owed, tries) = match self.silence {
            Some(_) => (1, TRIES_OF_A_HANG),
            None => (TRIES_OWED, TRIES_OF_THE_ORIGINAL),
        };
        for (tried, &steps) in forms.iter().cycle().take(tries).enumerate() {
            let is_spent = tried > 0 && self.trials.runs_left() == 0;
            if is_spent || (tried >= owed && self.trials.is_late()) {
                break;
            }
            let trace = self.trials.run(steps, Manner::FromScratch).await?;
            if self.symptom.shown(steps, &trace).is_none() {
                self.symptom.loosen();
                self.turn_to_death(&trace);
            }
            if self.keep(steps, trace, (tried / forms.len()) as u32) {
                self.flaky = tried >= forms.len();
                return Ok(Some(steps));
            }
            self.misses += 1;
        }
        Ok(None)
    }

    /// False if the failure rests on a deadline, and the answer comes when we wait longer.
    pub async fn outlasts_patience(&mut self) -> Result<bool, Spent> {
        let (Some(Silence::Untested), Some(failing_run)) = (self.silence, &self.proven) else {
            return Ok(true);
        };
        let steps = failing_run.steps.clone();
        for _ in 0..TRIES_OF_A_HANG {
            let trace = self.trials.run(&steps, Manner::Patient).await?;
            if self.symptom.shown(&steps, &trace).is_some() {
                self.silence = Some(Silence::Lasting);
                return Ok(true);
            }
            if self.turn_to_death(&trace) {
                return Ok(self.keep(&steps, trace, 0));
            }
            if self.trials.was_slow(&trace) || self.trials.runs_left() == 0 {
                break;
            }
            self.flaky = true;
        }
        self.silence = Some(Silence::Passing);
        Ok(false)
    }

    /// A server that is slow to die looks silent at first. Then its death is the failure to keep.
    fn turn_to_death(&mut self, trace: &Trace) -> bool {
        let Some(death) = Symptom::of_death(trace).filter(|_| self.silence.is_some()) else {
            return false;
        };
        (self.symptom, self.silence) = (death, None);
        self.trials.is_always_patient = true;
        true
    }

    /// Bisection trusts every answer, so it is worth a few runs to learn whether it can.
    pub async fn test_for_flakiness(&mut self) {
        if let Some(mut failing_run) = self.proven.take() {
            if !self.flaky && self.trials.runs_left() > STEADY as usize + self.reserve() {
                self.rerun(&mut failing_run, STEADY).await;
                self.flaky = failing_run.tally.0 < failing_run.tally.1;
            }
            self.proven = Some(failing_run);
        }
    }

    /// Confirms the best steps. Where that shows that earlier answers misled us, returns the
    /// steps from which to shrink again with more care.
    pub async fn confirm(&mut self) -> Option<Vec<Piece>> {
        let mut wanted = self.trials.budget.confirmations.max(1);
        if self.flaky {
            wanted = wanted.max(CONFIRMATIONS_WHEN_FLAKY);
        }
        self.manner = Manner::FromScratch;
        let mut misled = false;
        if let Some(mut failing_run) = self.unproven.take() {
            self.rerun(&mut failing_run, wanted).await;
            misled = failing_run.tally.0 == 0;
            if !misled {
                self.proven = Some(failing_run);
            }
        }
        let mut failing_run = self.proven.take()?;
        self.symptom.narrow(&failing_run.goal);
        self.rerun(&mut failing_run, wanted).await;
        if failing_run.tally.0 < failing_run.tally.1 && !self.flaky {
            (self.flaky, misled) = (true, true);
        }
        let steps = misled.then(|| failing_run.steps.clone());
        self.proven = Some(failing_run);
        steps
    }

    /// Brings the tally up to `wanted` runs, as far as the budget goes.
    async fn rerun(&mut self, failing_run: &mut FailingRun, wanted: u32) {
        while failing_run.tally.1 < wanted && self.trials.runs_left() > 0 {
            // Each run of a hang waits out a deadline, so they wait together.
            let missing = self.trials.runs_left().min((wanted - failing_run.tally.1) as usize);
            let times = if self.silence.is_some() { missing } else { 1 };
            let runs = (self.trials).run_together(&failing_run.steps, Manner::FromScratch, times);
            let Ok(traces) = runs.await else { return };
            for trace in traces {
                failing_run.tally.1 += 1;
                if let Some(goal) = self.symptom.shown(&failing_run.steps, &trace) {
                    failing_run.tally.0 += 1;
                    (failing_run.trace, failing_run.goal) = (trace, goal);
                }
            }
        }
    }

    /// Fails if the server could not be run before the failure was seen again.
    pub fn standing(self, minimal: bool) -> Result<Standing, Failure> {
        let doubtful = matches!(self.silence, Some(Silence::Untested | Silence::Passing));
        match (self.proven, self.trials.failure) {
            (Some(failing_run), _) if !doubtful => Ok(Standing::Confirmed(Box::new(Reduced {
                script: shrink::script(self.trials.header, &failing_run.steps),
                trace: failing_run.trace,
                goal: failing_run.goal,
                reproduced: failing_run.tally,
                excuse: None,
                minimal,
            }))),
            (_, Some(failure)) => Err(failure),
            (_, None) => Ok(Standing::Unconfirmed { runs: self.misses, only_slow: doubtful }),
        }
    }
}
