//! Authorization, as a resource server shows it.
//!
//! What a server owes depends on whether it uses OAuth, which may show only after several
//! requests. So the evidence is gathered as it comes, and judged when the trace ends.

mod challenge;
mod discovery;
mod evidence;
mod metadata;
mod tokens;

pub use discovery::{Fetch, is_loopback};
pub use evidence::Evidence;

use crate::verdicts::{Breach, Subject, Verdicts, quote};
use crate::{Excuse, Facts};
use evidence::{Found, Visit};
use mcp_lockstep_spec::{Revision, Rule, rules};
use url::Url;

const UNREADABLE_METADATA: Excuse = Excuse {
    key: "unreadable-metadata",
    reason: "OAuth metadata could not be read, because its server was busy, turned us away or \
             redirected to another origin.",
};

struct Judge<'a> {
    evidence: &'a Evidence,
    facts: &'a Facts,
    verdicts: &'a mut Verdicts,
}

pub(crate) fn judge(evidence: &Evidence, facts: &Facts, verdicts: &mut Verdicts) {
    let Some(endpoint) = &evidence.endpoint else {
        return;
    };
    verdicts.subject = Subject::default();
    let mut judge = Judge { evidence, facts, verdicts };
    let found = evidence.resource_metadata();
    if evidence.link().is_some() || matches!(found, Found::Document(..)) {
        judge.with_metadata(found, endpoint);
    } else if let Found::Nothing(visit) = found {
        judge.without_metadata(visit);
    }
}

impl Judge<'_> {
    fn with_metadata(&mut self, found: Found<'_>, endpoint: &Url) {
        if let Some((visit, _)) = self.evidence.refusal() {
            self.check(visit, &rules::AUTH_PLAIN, None);
        }
        self.statuses(&rules::AUTH_INVALID_TOKEN);
        self.challenges();
        match found {
            Found::Document(visit, metadata) => {
                self.resource_metadata(visit, metadata, endpoint);
                self.scopes(metadata);
            }
            Found::Nothing(visit) => {
                let (url, status) =
                    (visit.fetched_url().unwrap_or_default(), visit.status().unwrap_or_default());
                let summary = format!(
                    "the challenge links to {}, which gives status {status} and no metadata",
                    quote(url)
                );
                self.check(visit, &rules::AUTH_METADATA, Some(Breach::new("dead link", summary)));
            }
            Found::NotFetched(url) => self.not_fetched(&url),
            Found::Unclear => {
                self.verdicts.skip("the resource's OAuth metadata: it could not be read".into());
                self.verdicts.leave_unverified(&rules::AUTH_METADATA, UNREADABLE_METADATA);
            }
        }
    }

    fn without_metadata(&mut self, last_tried: &Visit) {
        let Some((refused, head)) = self.evidence.refusal() else {
            return;
        };
        match self.evidence.own_issuer_metadata() {
            // OAuth as 2025-03-26 has it. Beside another scheme, the document is for the site's login.
            Found::Document(..) if !head.has_own_scheme => {
                self.check(refused, &rules::AUTH_PLAIN, None);
                self.statuses(&rules::AUTH_INVALID_TOKEN);
                if newest_served(self.facts) >= Some(Revision::V2025_06_18) {
                    let summary = "the server uses OAuth, but has no protected-resource metadata";
                    self.check(
                        last_tried,
                        &rules::AUTH_METADATA,
                        Some(Breach::new("no metadata", summary)),
                    );
                }
            }
            Found::Document(..) | Found::Nothing(_) => {
                let summary = "the server demands credentials, but offers no OAuth flow for them";
                self.check(refused, &rules::AUTH_PLAIN, Some(Breach::new("no metadata", summary)));
                self.statuses(&rules::AUTH_PLAIN);
            }
            Found::Unclear => self.verdicts.excuse(UNREADABLE_METADATA),
            Found::NotFetched(_) => {}
        }
    }

    fn not_fetched(&mut self, url: &Url) {
        if self.evidence.endpoint.as_ref().is_some_and(|it| it.origin() != url.origin()) {
            let origin = quote(url.origin().ascii_serialization());
            self.verdicts.skip(format!(
                "the OAuth metadata on {origin}: it is read only with --allow-origin {origin}"
            ));
        }
    }

    fn check(&mut self, visit: &Visit, rule: &'static Rule, breach: Option<Breach>) {
        self.verdicts.subject.exchange = Some(visit.exchange);
        self.verdicts.subject.step = visit.step;
        if let Some(head) = &visit.head {
            self.verdicts.event = head.event;
        }
        self.verdicts.check(rule, breach);
    }
}

fn newest_served(facts: &Facts) -> Option<Revision> {
    facts.offers.keys().next_back().copied()
}
