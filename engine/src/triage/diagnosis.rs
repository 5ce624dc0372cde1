//! The outcome of looking into one suspicion.

use mcp_lockstep_core::finding::Finding;
use mcp_lockstep_model::Violation;
use std::collections::BTreeSet;

/// A finding before the gate has seen it, with what goes on disk. All of its text is redacted.
pub struct Diagnosis {
    pub finding: Finding,
    /// None for an unmet `expect`, and for a failure of ours.
    pub violation: Option<Violation>,
    /// The other tools, prompts or resources that have the same mistake.
    pub also_in: BTreeSet<String>,
    pub repro: String,
    /// The whole trace of what could not be reproduced.
    pub trace: Option<String>,
    pub minimal: bool,
    /// A pin no longer holds.
    pub is_regression: bool,
    /// Why the target could not be asked again.
    pub target_lost: Option<String>,
}

impl Diagnosis {
    /// Whether this makes `other` redundant: it is the same failure in a form as plain or plainer,
    /// and at least as well established.
    pub fn covers(&self, other: &Self) -> bool {
        if !self.was_repeated() && other.was_repeated() {
            return false;
        }
        let violations = self.violation.as_ref().zip(other.violation.as_ref());
        self.finding.id == other.finding.id
            || violations.is_some_and(|(plain, form)| {
                let same_cause = (plain.family(), &plain.cause, &plain.crash_site)
                    == (form.family(), &form.cause, &form.crash_site);
                let may_be_same_tool = !self.was_repeated()
                    || plain.is_located()
                    || form.concerns.is_empty()
                    || plain.concerns.is_subset(&form.concerns);
                // Traits that no shrinking has tested tell no two failures apart.
                plain.explains(form) || (same_cause && may_be_same_tool && !other.was_repeated())
            })
    }

    pub fn was_repeated(&self) -> bool {
        self.finding.reproduced[0] > 0
    }
}
