//! A failure to confirm, and what confirming it can show.

use crate::property::{Evaluator, Outcome};
use mcp_lockstep_core::script::Script;
use mcp_lockstep_model::{Event, Excuse, Violation};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// The failure that has to show again.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every goal is a violation")]
pub enum Goal {
    Violation(Violation),
    /// The `expect` of this step goes unmet.
    Unmet(usize),
}

#[derive(Clone, Debug)]
pub struct Budget {
    /// How often candidates may be run, confirmation included. A few more runs are made if the
    /// failure has not shown again yet, and for the long wait that confirms a hang.
    pub runs: usize,
    /// Limits the shrinking passes. The first guesses and confirmation take as long as they need.
    pub time: Duration,
    /// How many runs from scratch the result gets.
    pub confirmations: u32,
    pub stop: CancellationToken,
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub evaluator: &'a Evaluator,
    pub script: &'a Arc<Script>,
    /// An outcome of `script` that shows `goal`.
    pub outcome: &'a Outcome,
    pub goal: &'a Goal,
    pub budget: &'a Budget,
    /// Shrinking repeats calls with other arguments. Writing a call in a script does not allow that.
    pub may_shrink: bool,
    /// The script is the user's, and a patient client has already run it.
    pub was_waited_out: bool,
}

#[derive(Clone, Debug)]
pub struct Confirmation {
    /// The original, if nothing smaller failed.
    pub script: Script,
    /// An outcome of `script` that failed, and the goal as that outcome shows it.
    pub outcome: Outcome,
    pub goal: Goal,
    pub reproduced: Reproduced,
    /// Set if it is not to be reported.
    pub acquittal: Option<Acquittal>,
    /// No pass could simplify it further.
    pub minimal: bool,
}

/// Why a failure is not held against the server.
#[derive(Clone, Copy, Debug)]
pub enum Acquittal {
    /// It turned out to be no failure.
    Cleared(Excuse),
    /// It could be read either way, so the report must not say that the rule held.
    Undecided(Excuse),
}

/// How often a failure showed in runs from scratch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reproduced {
    pub failed: u32,
    pub runs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stability {
    /// It showed in every run.
    Steady,
    Flaky,
    /// It did not show again.
    Gone,
}

impl Budget {
    /// For a failure that needs no repro of its own. It is run once more, and then gets its controls.
    pub fn without_shrinking(stop: &CancellationToken) -> Self {
        Self { runs: usize::MAX, time: Duration::ZERO, confirmations: 1, stop: stop.clone() }
    }
}

impl Acquittal {
    pub fn excuse(self) -> Excuse {
        let (Self::Cleared(excuse) | Self::Undecided(excuse)) = self;
        excuse
    }
}

impl Reproduced {
    pub fn stability(self) -> Stability {
        match self.failed {
            0 => Stability::Gone,
            failed if failed < self.runs => Stability::Flaky,
            _ => Stability::Steady,
        }
    }
}

impl Goal {
    pub fn violation(&self) -> Option<&Violation> {
        match self {
            Self::Violation(violation) => Some(violation),
            Self::Unmet(_) => None,
        }
    }
}

impl Confirmation {
    /// A failure just as it was first seen.
    pub fn untried(script: &Script, outcome: &Outcome, goal: &Goal) -> Self {
        Self {
            script: script.clone(),
            outcome: outcome.clone(),
            goal: goal.clone(),
            reproduced: Reproduced::default(),
            acquittal: None,
            minimal: false,
        }
    }

    pub fn is_gone(&self) -> bool {
        self.reproduced.stability() == Stability::Gone
    }
}

impl Task<'_> {
    pub(super) fn untried(&self) -> Confirmation {
        Confirmation::untried(self.script, self.outcome, self.goal)
    }

    /// How many of the script's steps had begun when the failure showed. A property other than
    /// conformance is judged only at the end of its runs.
    pub(super) fn steps_until_failure(&self) -> usize {
        let (violation, trace) = match self.goal {
            Goal::Unmet(step) => return step + 1,
            Goal::Violation(it) if self.outcome.is_from_the_model(it) => (it, self.outcome.trace()),
            Goal::Violation(_) => return self.script.steps.len(),
        };
        let later_step = |event: &Event| match event {
            Event::Sent { step, .. } => step.filter(|&step| Some(step) > violation.step),
            _ => None,
        };
        let next = trace.events.iter().skip(violation.event + 1).find_map(later_step);
        next.unwrap_or(trace.steps_run).max(1)
    }
}
