//! Recognises the failure to keep in the runs of other scripts.

use super::task::Goal;
use crate::property::Outcome;
use mcp_lockstep_core::shrink::TrackedStep;
use mcp_lockstep_core::trace::{Trace, Unmet};
use mcp_lockstep_model::{Event, Violation};
use serde_json::Value;

#[derive(Clone, Debug)]
pub(super) enum Symptom {
    Violation(Violation),
    Unmet {
        origin: usize,
        kind: AnswerKind,
        /// Candidates have to fall short in this very way, so that the steps which set up the wrong
        /// value stay. None once the value has been seen to vary.
        shortfall: Option<String>,
    },
}

/// Tells a wrong result from, say, a refusal that only comes because the handshake was removed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct AnswerKind {
    replied: bool,
    code: Option<Value>,
    is_error: bool,
    status: Option<u16>,
}

impl AnswerKind {
    fn of(unmet: &Unmet) -> Self {
        let reply = unmet.answer.reply.as_ref();
        Self {
            replied: reply.is_some(),
            code: reply.and_then(|r| r.pointer("/error/code")).cloned(),
            is_error: reply.is_some_and(|r| r["result"]["isError"] == true),
            status: unmet.answer.status,
        }
    }
}

impl Symptom {
    pub(super) fn of(goal: &Goal, trace: &Trace) -> Self {
        match goal {
            Goal::Violation(violation) => Self::Violation(violation.clone()),
            Goal::Unmet(step) => {
                let unmet = unmet_at(*step, trace);
                Self::Unmet {
                    origin: *step,
                    kind: unmet.map(AnswerKind::of).unwrap_or_default(),
                    shortfall: unmet.map(|unmet| unmet.shortfall.clone()),
                }
            }
        }
    }

    /// The server's exit, if the run ended in one that breaks a rule.
    pub(super) fn of_death(outcome: &Outcome) -> Option<Self> {
        let events = &outcome.trace().events;
        let is_exit = |it: &&Violation| matches!(events.get(it.event), Some(Event::Exit { .. }));
        outcome.violations.iter().find(is_exit).cloned().map(Self::Violation)
    }

    pub(super) fn rests_on_a_deadline(&self) -> bool {
        matches!(self, Self::Violation(violation) if violation.timed_out)
    }

    /// False where a run would be wasted, since the step with the `expect` is gone.
    pub(super) fn could_show_in(&self, steps: &[TrackedStep]) -> bool {
        match self {
            Self::Violation(_) => true,
            Self::Unmet { origin, .. } => place_of(*origin, steps).is_some(),
        }
    }

    /// The failure, as this run of these steps shows it.
    pub(super) fn shown(&self, steps: &[TrackedStep], outcome: &Outcome) -> Option<Goal> {
        match self {
            Self::Violation(wanted) => outcome.form_of(wanted).cloned().map(Goal::Violation),
            Self::Unmet { origin, kind, shortfall } => {
                let unmet = unmet_at(place_of(*origin, steps)?, outcome.trace())?;
                let as_before = shortfall.as_ref().is_none_or(|s| *s == unmet.shortfall);
                (as_before && AnswerKind::of(unmet) == *kind).then_some(Goal::Unmet(unmet.step))
            }
        }
    }

    /// Stops requiring a wrong value that the very same steps did not repeat, such as a timestamp.
    pub(super) fn loosen(&mut self) {
        if let Self::Unmet { shortfall, .. } = self {
            *shortfall = None;
        }
    }

    /// From now on, only this form of a violation counts, or a plainer one.
    pub(super) fn narrow(&mut self, shown: &Goal) {
        if let Goal::Violation(violation) = shown {
            *self = Self::Violation(violation.clone());
        }
    }
}

fn unmet_at(step: usize, trace: &Trace) -> Option<&Unmet> {
    trace.unmet.iter().find(|unmet| unmet.step == step)
}

fn place_of(origin: usize, steps: &[TrackedStep]) -> Option<usize> {
    steps.iter().position(|piece| piece.origin == origin)
}
