//! How the endpoint answers bad credentials.

use super::audit::Audit;
use super::discovery::web_url;
use super::evidence::Purpose;
use crate::verdicts::{Breach, Excuse, frozen_keys};
use crate::wire::{Credential, quote};
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

const TOKEN_NOT_REACHED: Excuse = Excuse {
    key: "token-not-checked",
    reason: "A request with a missing or bad token did not get 401. Its method may be public, or \
             it may have failed an earlier check.",
};

frozen_keys! {
    enum Cause {
        NoChallenge = "no challenge",
        NoLink = "no link",
        BadLink = "bad link",
        OfflineAccess = "offline_access",
        NoScope = "no scope",
        BadCredential { sent: SentCredential, outcome: Outcome } = "{sent} {outcome}",
    }
}

frozen_keys! {
    enum SentCredential {
        Configured = "the given credentials",
        None = "no token",
        Wrong = "a wrong token",
        Expired = "an expired token",
        Foreign = "a token for another audience",
    }
}

frozen_keys! {
    enum Outcome {
        Accepted = "accepted",
        Status { status: u16 } = "answered with {status}",
    }
}

impl Audit<'_> {
    pub(super) fn statuses(&mut self, rule: &'static Rule) {
        let is_guarded = self.evidence.is_guarded();
        for (visit, head) in self.evidence.attempts() {
            // Single methods may be public, but a session id is no substitute for a token.
            let needs_token = is_guarded && visit.purpose != Purpose::Other;
            let error = head.challenge.as_ref().and_then(|it| it.get("error"));
            let outcome = match head.status {
                401 => None,
                200..300 if needs_token => Some(Outcome::Accepted),
                403 if is_guarded => Some(Outcome::Status { status: 403 }),
                500 if needs_token => Some(Outcome::Status { status: 500 }),
                400 if error == Some("invalid_token") => Some(Outcome::Status { status: 400 }),
                _ => {
                    self.verdicts.excuse(TOKEN_NOT_REACHED);
                    continue;
                }
            };
            let breach = outcome.map(|outcome| {
                let ((sent, what), status) = (describe(visit.credential), head.status);
                let summary = format!("a request with {what} got status {status}");
                Breach::new(Cause::BadCredential { sent, outcome }, summary).allowing("status 401")
            });
            self.check(visit, rule, breach);
        }
    }

    pub(super) fn challenges(&mut self) {
        // Authorization comes before negotiation, so the newest revision sets the terms.
        let needs_link = self.newest_served() == Some(Revision::V2025_06_18);
        for (visit, head) in self.evidence.attempts().filter(|(_, head)| head.status == 401) {
            let link = head.challenge.as_ref().map(|it| it.get("resource_metadata"));
            let breach = match link {
                None => Some(Breach::new(
                    Cause::NoChallenge,
                    "a 401 has no WWW-Authenticate with a Bearer challenge",
                )),
                Some(None) if needs_link => {
                    Some(Breach::new(Cause::NoLink, "a 401's challenge has no resource_metadata"))
                }
                Some(Some(link)) if web_url(link).is_none() => {
                    let summary =
                        format!("resource_metadata is not an absolute URL: {}", quote(link));
                    Some(Breach::new(Cause::BadLink, summary))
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
        let (Some(challenge), Some(revision)) = (&head.challenge, self.newest_served()) else {
            return;
        };
        let named = challenge.get("scope");
        let mut scopes =
            listed.iter().filter_map(Value::as_str).chain(named.unwrap_or_default().split(' '));
        let breach = if revision.is_modern() && scopes.any(|scope| scope == "offline_access") {
            Some(Breach::new(
                Cause::OfflineAccess,
                "the server names offline_access among its scopes",
            ))
        } else {
            let summary = "the metadata lists scopes, but the 401's challenge names none";
            (named.is_none() && !listed.is_empty()).then(|| Breach::new(Cause::NoScope, summary))
        };
        self.check_in(Some(revision), visit, &rules::AUTH_SCOPE, breach);
    }
}

/// The credential as a cause names it, and as a summary does.
fn describe(credential: Credential) -> (SentCredential, &'static str) {
    match credential {
        Credential::Configured => (SentCredential::Configured, "the given credentials"),
        Credential::None => (SentCredential::None, "no token"),
        Credential::Wrong => (SentCredential::Wrong, "a wrong token"),
        Credential::Expired => (SentCredential::Expired, "an expired token"),
        Credential::Foreign => (SentCredential::Foreign, "a token for another audience"),
    }
}
