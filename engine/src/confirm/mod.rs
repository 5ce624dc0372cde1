//! Confirms a failure on a live server, and shrinks it.

mod hang;
mod in_flight;
mod list_change;
mod live;
mod refusal;
mod repeated_runs;
mod slice;
mod symptom;
mod trials;

pub use hang::{LONG_WORK, SLOW_CALL, STILL_WORKING};
pub use refusal::HURRIED;
pub use repeated_runs::RepeatedRuns;

use crate::runner::{RunOptions, Runner};
use live::{Live, Standing};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::shrink::{self, Pass, Piece, Shrinker, Spent};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Event, Excuse, Facts, Violation};
use mcp_lockstep_spec::{Revision, Transport};
use std::sync::Arc;
use std::time::Duration;
use symptom::Symptom;
use tokio_util::sync::CancellationToken;
use trials::Trials;

const LATE: Excuse = Excuse {
    key: "late",
    reason: "A deadline passed, but the answer came when the steps were sent again with a longer \
             wait. A busy machine does that.",
};

/// The failure to keep.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every goal is a violation")]
pub enum Goal {
    Violation(Violation),
    /// The `expect` of this step goes unmet.
    Unmet(usize),
}

#[derive(Clone, Debug)]
pub struct Budget {
    /// Runs of candidates, confirmation included. Until the failure has shown again, and for the
    /// longer wait for a hang, a few more are taken if need be.
    pub runs: usize,
    /// For the passes. The first guesses and confirmation take what they need.
    pub time: Duration,
    /// How many runs from scratch the result gets.
    pub confirmations: u32,
    /// Whether a call may be repeated with other arguments.
    pub may_vary_calls: bool,
    pub stop: CancellationToken,
}

#[derive(Clone, Debug)]
pub struct Reduced {
    /// The original, if nothing smaller failed.
    pub script: Script,
    /// A run of `script` that failed, and the goal as that run shows it.
    pub trace: Trace,
    pub goal: Goal,
    /// Failed this many times of this many, from scratch. Never, if it is unconfirmed.
    pub reproduced: (u32, u32),
    /// Why it turned out to be no failure.
    pub excuse: Option<Excuse>,
    /// No pass could simplify it further within the budget.
    pub minimal: bool,
}

/// A failure to confirm and shrink.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub runner: &'a Runner,
    pub options: &'a RunOptions,
    pub script: &'a Arc<Script>,
    /// A run of `script` that shows `goal`.
    pub trace: &'a Trace,
    pub goal: &'a Goal,
    pub budget: &'a Budget,
    /// The script is the user's, and a patient client has run it.
    pub was_waited_out: bool,
}

/// When a failure that rests on a deadline gets its long wait.
#[derive(Clone, Copy)]
enum Patience {
    First,
    /// The caller sees to it. With `may_hurry`, candidates get much less time than confirmation does.
    Later {
        may_hurry: bool,
    },
}

impl Task<'_> {
    /// Fails only if the server could not be run before the failure was seen again.
    pub async fn reduce(&self) -> Result<Reduced, Failure> {
        let stop = &self.budget.stop;
        let finished = match self.goal {
            Goal::Violation(hang) if hang.is_hung_call() && self.was_waited_out => {
                stop.run_until_cancelled(hang::repeat(self, hang)).await
            }
            Goal::Violation(hang) if hang.is_hung_call() => {
                stop.run_until_cancelled(Box::pin(hang::reduce(self, hang))).await
            }
            _ => {
                let reduced = self.shrink(Patience::First).await?;
                let confirmed = stop.run_until_cancelled(async {
                    list_change::confirm(self, refusal::confirm(self, reduced.clone()).await?).await
                });
                Some(confirmed.await.unwrap_or(Ok(reduced)))
            }
        };
        finished.unwrap_or_else(|| Ok(self.untried()))
    }

    /// The failure just as it was first seen.
    fn untried(&self) -> Reduced {
        Reduced {
            script: Script::clone(self.script),
            trace: self.trace.clone(),
            goal: self.goal.clone(),
            reproduced: (0, 0),
            excuse: None,
            minimal: false,
        }
    }

    /// The same, without the steps that came after the violation showed.
    fn as_far_as(&self, violation: &Violation) -> Reduced {
        let mut untried = self.untried();
        untried.script.steps.truncate(steps_until(violation, self.trace));
        untried
    }

    async fn shrink(&self, patience: Patience) -> Result<Reduced, Failure> {
        let Self { runner, options, script, trace, goal, budget, .. } = *self;
        let (asserted, length) = match goal {
            Goal::Violation(violation) => (None, steps_until(violation, trace)),
            Goal::Unmet(step) => (Some(*step), step + 1),
        };
        let whole = shrink::pieces(script, asserted);
        let truncated = whole.get(..length).unwrap_or(&whole);
        let guesses = match goal {
            Goal::Violation(seen) => guesses(truncated, trace, &options.facts, seen).await,
            Goal::Unmet(step) => vec![vec![*step]],
        };
        let trials = Trials::new(runner, options, &script.header, budget);
        let live = Live::new(trials, Symptom::of(goal, trace), patience);
        let preferred = preferred_revision(&options.facts);
        let mut shrinker = Shrinker::new(truncated.to_vec(), preferred, live);
        let mut forms = vec![truncated, &whole];
        forms.dedup_by_key(|form| form.len());

        let outcome = work(&mut shrinker, &guesses, &forms, trace.transport).await;
        if outcome == Err(Spent) {
            shrinker.oracle.confirm().await;
        }
        Ok(match shrinker.oracle.standing(outcome.is_ok())? {
            Standing::Confirmed(reduced) => *reduced,
            Standing::Unconfirmed { runs, only_slow } => Reduced {
                reproduced: (0, runs),
                excuse: only_slow.then_some(LATE),
                ..self.untried()
            },
        })
    }
}

async fn work(
    shrinker: &mut Shrinker<Live<'_>>,
    guesses: &[Vec<usize>],
    originals: &[&[Piece]],
    transport: Transport,
) -> Result<(), Spent> {
    let guessed = shrinker.guess(guesses).await == Ok(true);
    if !guessed {
        let Some(original) = shrinker.oracle.reproduce(originals).await? else {
            return Ok(());
        };
        shrinker.restart(original.to_vec());
    }
    if !shrinker.oracle.outlasts_patience().await? {
        return Ok(());
    }
    if !guessed {
        shrinker.oracle.test_for_flakiness().await;
        if shrinker.oracle.is_flaky() {
            shrinker.guess(guesses).await?;
        }
    }
    shrinker.oracle.take_shortcuts(guessed && transport != Transport::Stdio);
    loop {
        shrinker.settle(&Pass::ALL).await?;
        match shrinker.oracle.confirm().await {
            Some(steps) => shrinker.restart(steps),
            None => return Ok(()),
        }
    }
}

/// Sets of steps that may be enough to show the violation, likeliest first.
async fn guesses(
    steps: &[Piece],
    trace: &Trace,
    facts: &Arc<Facts>,
    violation: &Violation,
) -> Vec<Vec<usize>> {
    let events = trace.events.get(..=violation.event).unwrap_or(&trace.events);
    // The model needs no step at all to see an exit, so it cannot say which one caused it.
    if matches!(events.last(), Some(Event::Exit { .. })) {
        return in_flight::suspects(events, steps.len());
    }
    let needed = slice::suspects(steps, trace, facts, violation).await;
    // Even where there is no handshake, servers remember how a connection was opened.
    let opened = [&[0], needed.as_slice()].concat();
    // What a server says on the GET stream follows from one of the last steps, which the model may
    // not need for its verdict.
    let is_unprompted = matches!(events.last(), Some(Event::Received { exchange: Some(on), .. })
        if events.iter().any(|it| matches!(it, Event::Sent { exchange, step: None, .. } if exchange == on)));
    let last_steps =
        violation.step.filter(|_| is_unprompted).map(|last| last.saturating_sub(2)..=last);
    let prompted = last_steps.map(|last| needed.iter().copied().chain(last).collect());
    let mut guesses = vec![needed, opened];
    guesses.extend(prompted);
    if let Some(step) = violation.step.filter(|_| violation.timed_out) {
        guesses.extend(in_flight::suspects(events, step + 1));
    }
    guesses
}

/// How many steps had begun when the violation showed.
fn steps_until(violation: &Violation, trace: &Trace) -> usize {
    let later_step = |event: &Event| match event {
        Event::Sent { step, .. } => step.filter(|&step| Some(step) > violation.step),
        _ => None,
    };
    let mut afterwards = trace.events.iter().skip(violation.event + 1);
    let next = afterwards.find_map(later_step);
    next.unwrap_or(trace.steps_run).max(1)
}

fn preferred_revision(facts: &Facts) -> Revision {
    let legacy = facts.offers.keys().rfind(|revision| !revision.is_modern());
    legacy.copied().unwrap_or(Revision::LATEST_LEGACY)
}
