//! Authorization, as a resource server shows it.
//!
//! What a server owes depends on whether it uses OAuth, which may show only after several
//! requests. So the evidence is gathered as it comes, and checked when the trace ends.

mod audit;
mod challenge;
mod discovery;
mod evidence;
mod metadata;
mod tokens;

pub use discovery::{Fetch, is_loopback};
pub use evidence::Evidence;

use super::Feature;
use crate::tracker::{History, Observation};
use crate::verdicts::{Breach, Subject, Verdicts, frozen_keys};
use crate::wire::quote;
use audit::{Audit, UNREADABLE_METADATA};
use evidence::{Found, Visit};
use mcp_lockstep_spec::{Revision, rules};
use url::Url;

frozen_keys! {
    enum Cause {
        DeadLink = "dead link",
        NoMetadata = "no metadata",
    }
}

#[derive(Default)]
pub(crate) struct Authorization(Evidence);

impl Feature for Authorization {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::HttpEvent(event) => self.0.observe(out.event(), event),
            Observation::TraceEnded => {
                let Some(endpoint) = &self.0.endpoint else { return };
                let mut audit = Audit {
                    evidence: &self.0,
                    facts: &history.facts,
                    verdicts: out.about(Subject::default()),
                };
                let found = self.0.resource_metadata();
                if self.0.link().is_some() || matches!(found, Found::Document(..)) {
                    audit.with_metadata(found, endpoint);
                } else if let Found::Nothing(visit) = found {
                    audit.without_metadata(visit);
                }
            }
            _ => {}
        }
    }
}

impl Audit<'_> {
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
                self.check(
                    visit,
                    &rules::AUTH_METADATA,
                    Some(Breach::new(Cause::DeadLink, summary)),
                );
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
            // This is OAuth as 2025-03-26 describes it. If the challenge names another scheme, the
            // document is only for the site's own login.
            Found::Document(..) if !head.has_own_scheme => {
                self.check(refused, &rules::AUTH_PLAIN, None);
                self.statuses(&rules::AUTH_INVALID_TOKEN);
                if self.newest_served() >= Some(Revision::V2025_06_18) {
                    let summary = "the server uses OAuth, but has no protected-resource metadata";
                    self.check(
                        last_tried,
                        &rules::AUTH_METADATA,
                        Some(Breach::new(Cause::NoMetadata, summary)),
                    );
                }
            }
            Found::Document(..) | Found::Nothing(_) => {
                let summary = "the server demands credentials, but offers no OAuth flow for them";
                self.check(
                    refused,
                    &rules::AUTH_PLAIN,
                    Some(Breach::new(Cause::NoMetadata, summary)),
                );
                self.statuses(&rules::AUTH_PLAIN);
            }
            Found::Unclear => self.verdicts.excuse(UNREADABLE_METADATA),
            Found::NotFetched(_) => {}
        }
    }
}
