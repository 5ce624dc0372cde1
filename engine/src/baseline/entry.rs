//! One accepted finding, and the violations that count as the same bug.

use crate::secrets::Secrets;
use mcp_lockstep_core::identity;
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::rules;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: String,
    #[serde(default)]
    pub reason: String,
    /// Together with `cause` and `traits`, this identifies the bug, whichever input a seed finds it
    /// with.
    pub rule: Option<String>,
    pub cause: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub traits: BTreeSet<String>,
    /// The tools, prompts and resources in which the bug is accepted. It is empty for a bug that
    /// concerns none of them, and absent in an entry of format 1.
    pub concerns: Option<BTreeSet<String>>,
    /// Where a crash happens, or empty for one that leaves no report.
    pub site: Option<String>,
    /// Shrinking stopped early, so some of the traits may be incidental.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unshrunk: bool,
    /// This script runs first in every run, to tell a bug that was fixed from one that the seed
    /// missed.
    pub repro: Option<String>,
    /// `concerns` is a guess from the text of a repro that no longer shows the bug, so it is not
    /// stored.
    #[serde(skip)]
    pub is_guessed: bool,
}

impl Entry {
    /// The entry for a violation. `also_in` names the other tools that have the same mistake.
    pub fn of(violation: &Violation, also_in: &BTreeSet<String>, secrets: &Secrets) -> Self {
        let mut violation = violation.clone();
        violation.concerns.extend(also_in.iter().cloned());
        let violation = redacted(&violation, secrets);
        Self {
            traits: if violation.is_located() { BTreeSet::new() } else { violation.marks() },
            cause: Some(violation.cause),
            concerns: Some(violation.concerns),
            site: violation.crash_site,
            ..Self::default()
        }
    }

    pub fn accepts(&self, violation: &Violation, secrets: &Secrets) -> bool {
        match self.cause {
            Some(_) => self.describes(violation, secrets),
            None => identity::names(&self.id, violation),
        }
    }

    /// Whether the violation is this entry's bug. Format 1 stores the server's text as it came and
    /// later formats store it redacted, so both are tried.
    pub fn describes(&self, violation: &Violation, secrets: &Secrets) -> bool {
        // Families are compared, because the same bug falls under a stronger rule when a seed
        // reaches it with legal input alone.
        self.rule.as_deref().map(family) == Some(violation.family())
            && (self.matches(violation) || self.matches(&redacted(violation, secrets)))
    }

    pub fn is_about_a_death(&self) -> bool {
        self.rule.as_deref().map(family) == Some(rules::SERVER_SURVIVES.id)
    }

    fn matches(&self, violation: &Violation) -> bool {
        let site = violation.crash_site.as_deref().unwrap_or_default();
        let is_same_crash = violation.is_located() && self.site.as_deref() == Some(site);
        let is_plainer = || self.unshrunk && violation.marks().is_subset(&self.traits);
        let is_same_input = || violation.has_marks(&self.traits) || is_plainer();
        let is_same_place = match self.concerns.as_ref().filter(|own| !own.is_empty()) {
            None => true,
            Some(_) if violation.concerns.is_empty() => {
                is_same_crash || self.unshrunk || self.is_guessed
            }
            Some(own) => !own.is_disjoint(&violation.concerns),
        };
        self.cause.as_ref() == Some(&violation.cause)
            && self.site.as_deref().is_none_or(|own| own == site)
            && (is_same_crash || is_same_input())
            && is_same_place
    }
}

fn redacted(violation: &Violation, secrets: &Secrets) -> Violation {
    let all = |texts: &BTreeSet<String>| texts.iter().map(|text| secrets.redact(text)).collect();
    Violation {
        cause: secrets.redact(&violation.cause),
        traits: all(&violation.traits),
        concerns: all(&violation.concerns),
        crash_site: violation.crash_site.as_ref().map(|site| secrets.redact(site)),
        ..violation.clone()
    }
}
