//! Failures that a case has shown, and that have yet to be confirmed.

use super::case::CaseResult;
use super::expectation;
use crate::confirm::{self, Confirmation, Goal};
use mcp_lockstep_core::identity;
use mcp_lockstep_model::{Facts, Violation, rulings};
use std::sync::Arc;

/// How far the run had come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub seconds: f64,
    pub messages: u64,
}

#[derive(Clone)]
pub struct Suspicion {
    pub case: Arc<CaseResult>,
    pub goal: Goal,
    pub seen: Moment,
}

/// A script's claim that a violation fails the run, whatever its level.
pub struct ScriptClaim {
    pub violation: Violation,
    /// It comes from a repro that still diverges, not from an unmet `expect`.
    pub by_repro: bool,
    pub evidence: String,
    pub why: Option<String>,
}

impl Suspicion {
    pub fn violation(&self) -> Option<&Violation> {
        self.goal.violation()
    }

    /// Whether it is this very suspicion, and not just one like it.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.case, &other.case) && self.goal == other.goal
    }

    /// Whether it was seen only by comparing or inferring what the tools do.
    pub fn is_about_a_tool(&self) -> bool {
        self.violation().is_some_and(|it| !self.case.outcome.is_from_the_model(it))
    }

    pub fn is_hung_call(&self) -> bool {
        self.violation().is_some_and(Violation::is_hung_call)
    }

    /// Whether what was seen is enough to name a tool, prompt or resource. The call that a death
    /// interrupts may be innocent, and a refusal or an odd reply may have come by chance.
    pub(super) fn is_conclusive(&self) -> bool {
        self.violation().is_some_and(|it| {
            !it.is_death() && !confirm::may_be_cleared(it, &self.case.script, &self.case.outcome)
        })
    }

    pub(super) fn is_fatal(&self) -> bool {
        self.violation().is_some_and(|it| it.is_death() || self.case.is_fatal(it))
    }

    pub fn is_the_named_finding(&self) -> bool {
        self.violation().is_some_and(|it| identity::is_named(&self.case.script.header, it))
    }

    /// The failure just as it was first seen.
    pub(super) fn untried(&self) -> Confirmation {
        Confirmation::untried(&self.case.script, &self.case.outcome, &self.goal)
    }
}

pub fn suspicions(
    case: &Arc<CaseResult>,
    facts: &Arc<Facts>,
    seen: Moment,
) -> (Vec<Suspicion>, Vec<ScriptClaim>) {
    let violations = case.outcome.violations.iter();
    let mut goals: Vec<_> = violations.cloned().map(Goal::Violation).collect();
    let mut claims = Vec::new();
    if case.origin.file().is_some() {
        claims.extend(case.divergences().map(|violation| ScriptClaim {
            violation: violation.clone(),
            by_repro: true,
            evidence: format!("the repro {} still shows it", case.name()),
            why: None,
        }));
        let rulings = rulings(case.trace().transport, facts.clone(), &case.trace().events);
        for unmet in &case.trace().unmet {
            match expectation::explained_by(case, unmet, &rulings) {
                Some(violation) => claims.push(ScriptClaim {
                    violation: violation.clone(),
                    by_repro: false,
                    evidence: format!(
                        "step {} of {}: {}",
                        unmet.step + 1,
                        case.name(),
                        unmet.shortfall
                    ),
                    why: expectation::reasoning(case, &case.script, unmet.step),
                }),
                None => goals.push(Goal::Unmet(unmet.step)),
            }
        }
    }
    let suspect = |goal| Suspicion { case: case.clone(), goal, seen };
    (goals.into_iter().map(suspect).collect(), claims)
}
