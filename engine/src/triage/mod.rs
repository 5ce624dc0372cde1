//! Decides who is wrong: from a suspicion to a confirmed, shrunk and cited finding.

mod assessment;
mod case;
mod diagnosis;
mod exchange;
mod expectation;
mod investigation;
mod queue;
mod repro;
mod suspicion;
mod verdict;

pub use case::{CaseResult, Origin};
pub use diagnosis::Diagnosis;
pub use investigation::Triage;
pub use queue::{Dismissal, TriageQueue};
pub use suspicion::{Moment, ScriptClaim, Suspicion, suspicions};
pub use verdict::verdict_for;
