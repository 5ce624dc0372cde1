//! How the endpoint answers bad credentials.

use super::discovery::web_url;
use super::evidence::{Evidence, Head, Purpose, Visit};
use super::{Judge, newest_served};
use crate::verdicts::{Breach, quote};
use crate::{Credential, Excuse};
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

const TOKEN_NOT_REACHED: Excuse = Excuse {
    key: "token-not-checked",
    reason: "A request with a missing or bad token did not get 401. Its method may be public, or \
             it may have failed an earlier check.",
};

impl Evidence {
    /// The first opening without credentials that was turned away.
    pub(super) fn refusal(&self) -> Option<(&Visit, &Head)> {
        self.attempts().find(|(visit, head)| {
            let is_anonymous = visit.credential == Credential::None;
            is_anonymous && visit.purpose == Purpose::Open && matches!(head.status, 401 | 403)
        })
    }
}

impl Judge<'_> {
    pub(super) fn statuses(&mut self, rule: &'static Rule) {
        let is_guarded = self.evidence.is_guarded();
        for (visit, head) in self.evidence.attempts() {
            // Single methods may be public, but a session id is no substitute for a token.
            let needs_token = is_guarded && visit.purpose != Purpose::Other;
            let error = head.challenge.as_ref().and_then(|it| it.get("error"));
            let outcome = match head.status {
                401 => None,
                200..300 if needs_token => Some("accepted"),
                403 if is_guarded => Some("answered with 403"),
                500 if needs_token => Some("answered with 500"),
                400 if error == Some("invalid_token") => Some("answered with 400"),
                _ => {
                    self.verdicts.excuse(TOKEN_NOT_REACHED);
                    continue;
                }
            };
            let breach = outcome.map(|outcome| {
                let (what, status) = (describe(visit.credential), head.status);
                let summary = format!("a request with {what} got status {status}");
                Breach::new(format!("{what} {outcome}"), summary).allowing("status 401")
            });
            self.check(visit, rule, breach);
        }
    }

    pub(super) fn challenges(&mut self) {
        // Authorization comes before negotiation, so the newest revision sets the terms.
        let needs_link = newest_served(self.facts) == Some(Revision::V2025_06_18);
        for (visit, head) in self.evidence.attempts().filter(|(_, head)| head.status == 401) {
            let link = head.challenge.as_ref().map(|it| it.get("resource_metadata"));
            let breach = match link {
                None => Some(Breach::new(
                    "no challenge",
                    "a 401 has no WWW-Authenticate with a Bearer challenge",
                )),
                Some(None) if needs_link => {
                    Some(Breach::new("no link", "a 401's challenge has no resource_metadata"))
                }
                Some(Some(link)) if web_url(link).is_none() => {
                    let summary =
                        format!("resource_metadata is not an absolute URL: {}", quote(link));
                    Some(Breach::new("bad link", summary))
                }
                _ => None,
            };
            self.check(visit, &rules::AUTH_CHALLENGE, breach);
        }
    }

    pub(super) fn scopes(&mut self, metadata: &Value) {
        let listed = metadata["scopes_supported"].as_array().map_or(&[][..], Vec::as_slice);
        let Some((visit, head)) = self.evidence.refusal() else {
            return;
        };
        let (Some(challenge), Some(revision)) = (&head.challenge, newest_served(self.facts)) else {
            return;
        };
        let named = challenge.get("scope");
        let mut scopes =
            listed.iter().filter_map(Value::as_str).chain(named.unwrap_or_default().split(' '));
        self.verdicts.subject.revision = Some(revision);
        let breach = if revision.is_modern() && scopes.any(|scope| scope == "offline_access") {
            Some(Breach::new("offline_access", "the server names offline_access among its scopes"))
        } else {
            let summary = "the metadata lists scopes, but the 401's challenge names none";
            (named.is_none() && !listed.is_empty()).then(|| Breach::new("no scope", summary))
        };
        self.check(visit, &rules::AUTH_SCOPE, breach);
    }
}

fn describe(credential: Credential) -> &'static str {
    match credential {
        Credential::Configured => "the given credentials",
        Credential::None => "no token",
        Credential::Wrong => "a wrong token",
        Credential::Expired => "an expired token",
        Credential::Foreign => "a token for another audience",
    }
}
