//! The verdict on a failure, with its reasons.

use mcp_lockstep_core::finding::{Citation, Verdict};
use mcp_lockstep_spec::{Revision, Rule};

pub struct Assessment {
    pub id: String,
    pub rule: &'static Rule,
    pub verdict: Verdict,
    pub summary: String,
    pub citation: Citation,
    pub allowed: String,
    pub why: Option<String>,
    pub evidence: Vec<String>,
    /// The event at which the server and the expectation part.
    pub event: Option<usize>,
}

/// The rule's citation for this revision, or else its newest.
pub fn citation(rule: &Rule, revision: Revision) -> Citation {
    let cited = rule.citation(revision).or(rule.citations.last());
    Citation {
        revision: cited.map_or(revision, |cited| cited.revision),
        url: cited.map(|cited| cited.url.to_owned()).unwrap_or_default(),
    }
}
