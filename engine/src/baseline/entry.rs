//! One accepted finding, and the violations that count as the same bug.

use crate::secrets::Secrets;
use mcp_lockstep_core::identity;
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::rules;
use serde::Deserialize;
use std::collections::BTreeSet;
use toml_edit::{Array, Table, value};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: String,
    #[serde(default)]
    pub reason: String,
    /// With `cause` and `traits`, recognises the failure in whatever form a seed finds it.
    pub rule: Option<String>,
    pub cause: Option<String>,
    #[serde(default)]
    pub traits: BTreeSet<String>,
    /// The tools, prompts and resources in which it is accepted. Empty for a bug that is in none,
    /// and none for an entry of format 1, which did not say.
    pub concerns: Option<BTreeSet<String>>,
    /// Where a crash happens, or empty for one that leaves no report.
    pub site: Option<String>,
    /// Shrinking stopped early, so some of the traits may be incidental.
    #[serde(default)]
    pub unshrunk: bool,
    /// Runs first in every run, which tells a fixed bug from one that a seed missed.
    pub repro: Option<String>,
    /// `concerns` was only read off the repro, which did not show the bug, and is not to be stored.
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

    /// Format 1 holds the server's text as it came, and later ones hold it redacted.
    pub fn describes(&self, violation: &Violation, secrets: &Secrets) -> bool {
        // One failure falls under a stronger rule when a seed reaches it with legal input alone.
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

    pub(super) fn table(&self) -> Table {
        let mut table = Table::new();
        table["id"] = value(&self.id);
        table["reason"] = value(&self.reason);
        for (key, text) in [("rule", &self.rule), ("cause", &self.cause)] {
            if let Some(text) = text {
                table[key] = value(text);
            }
        }
        if !self.traits.is_empty() {
            table["traits"] = value(Array::from_iter(&self.traits));
        }
        self.add_place(&mut table);
        if self.unshrunk {
            table["unshrunk"] = value(true);
        }
        if let Some(repro) = &self.repro {
            table["repro"] = value(repro);
        }
        table
    }

    /// Adds `concerns` and `site`, unless the table has them.
    pub(super) fn add_place(&self, table: &mut Table) {
        if let Some(concerns) = &self.concerns {
            table.entry("concerns").or_insert(value(Array::from_iter(concerns)));
        }
        if let Some(site) = &self.site {
            table.entry("site").or_insert(value(site));
        }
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
