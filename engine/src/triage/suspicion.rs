//! What a case gives cause to look into.

use super::{expectation, violation_of};
use crate::confirm::{Goal, Reduced};
use crate::runner::Client;
use mcp_lockstep_core::identity;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Event, Facts, Violation, rulings};
use std::path::PathBuf;
use std::sync::Arc;

/// A script that has run.
pub struct CaseResult {
    pub script: Arc<Script>,
    pub trace: Trace,
    /// How the client went about it.
    pub client: Client,
    /// The search made it, and can make another like it.
    pub is_generated: bool,
    /// Its steps come from a file or a baseline, and were chosen to show something.
    pub is_written: bool,
    /// The user's file, if the script is theirs. Only then do its expectations count.
    pub file: Option<PathBuf>,
    /// Shrinking repeats calls with other arguments, which writing them in a script does not allow.
    pub may_shrink: bool,
}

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

impl CaseResult {
    pub fn name(&self) -> String {
        let file = self.file.as_ref().map(|file| file.display().to_string());
        file.unwrap_or_else(|| "the script".to_owned())
    }

    /// Whether one of its violations is a hang, a flood or the server's end.
    pub fn is_fatal(&self, violation: &Violation) -> bool {
        let shown_by = self.trace.events.get(violation.event);
        violation.timed_out || matches!(shown_by, Some(Event::Exit { .. } | Event::Overflow { .. }))
    }

    /// The violations that this script was written to show.
    pub fn divergences(&self) -> impl Iterator<Item = &Violation> {
        self.trace.judgement.violations.iter().filter(|it| self.script.header.names(it))
    }
}

impl Suspicion {
    pub fn violation(&self) -> Option<&Violation> {
        violation_of(&self.goal)
    }

    /// Whether it is this very suspicion, and not just one like it.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.case, &other.case) && self.goal == other.goal
    }

    pub fn is_hung_call(&self) -> bool {
        self.violation().is_some_and(Violation::is_hung_call)
    }

    pub(super) fn is_fatal(&self) -> bool {
        self.violation().is_some_and(|it| it.is_death() || self.case.is_fatal(it))
    }

    pub fn is_the_named_finding(&self) -> bool {
        self.violation().is_some_and(|it| identity::is_named(&self.case.script.header, it))
    }

    /// The failure just as it was first seen.
    pub(super) fn untried(&self) -> Reduced {
        Reduced {
            script: Script::clone(&self.case.script),
            trace: self.case.trace.clone(),
            goal: self.goal.clone(),
            reproduced: (0, 0),
            excuse: None,
            minimal: false,
        }
    }
}

pub fn suspicions(
    case: &Arc<CaseResult>,
    facts: &Arc<Facts>,
    seen: Moment,
) -> (Vec<Suspicion>, Vec<ScriptClaim>) {
    let violations = case.trace.judgement.violations.iter();
    let mut goals: Vec<_> = violations.cloned().map(Goal::Violation).collect();
    let mut claims = Vec::new();
    if case.file.is_some() {
        claims.extend(case.divergences().map(|violation| ScriptClaim {
            violation: violation.clone(),
            by_repro: true,
            evidence: format!("the repro {} still shows it", case.name()),
            why: None,
        }));
        let rulings = rulings(case.trace.transport, facts.clone(), &case.trace.events);
        for unmet in &case.trace.unmet {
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
