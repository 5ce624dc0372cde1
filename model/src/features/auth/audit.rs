//! What the checks of authorization share.

use super::evidence::{Evidence, Visit};
use crate::verdicts::{Breach, Excuse, Subject, Verdicts};
use crate::wire::{Facts, quote};
use mcp_lockstep_spec::{Revision, Rule};
use url::Url;

pub const UNREADABLE_METADATA: Excuse = Excuse {
    key: "unreadable-metadata",
    reason: "OAuth metadata could not be read, because its server was busy, turned us away or \
             redirected to another origin.",
};

/// One pass over the evidence of a finished trace.
pub struct Audit<'a> {
    pub evidence: &'a Evidence,
    pub facts: &'a Facts,
    pub verdicts: Verdicts<'a>,
}

impl Audit<'_> {
    pub fn not_fetched(&mut self, url: &Url) {
        if self.evidence.endpoint.as_ref().is_some_and(|it| it.origin() != url.origin()) {
            let origin = quote(url.origin().ascii_serialization());
            self.verdicts.skip(format!(
                "the OAuth metadata on {origin}: it is read only with --allow-origin {origin}"
            ));
        }
    }

    pub(super) fn check(&mut self, visit: &Visit, rule: &'static Rule, breach: Option<Breach>) {
        self.check_in(None, visit, rule, breach);
    }

    pub(super) fn check_in(
        &mut self,
        revision: Option<Revision>,
        visit: &Visit,
        rule: &'static Rule,
        breach: Option<Breach>,
    ) {
        let event = visit.head.as_ref().map_or(self.verdicts.event(), |head| head.event);
        let subject = Subject { exchange: Some(visit.exchange), step: visit.step, revision };
        self.verdicts.about(subject).shown_by(event).check(rule, breach);
    }

    pub fn newest_served(&self) -> Option<Revision> {
        self.facts.offers.keys().next_back().copied()
    }
}
