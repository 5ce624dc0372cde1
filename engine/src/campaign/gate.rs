//! Which findings fail a run, and which the baseline accepts.

use super::job::Mode;
use crate::baseline::{Baseline, Entry};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::triage::{Diagnosis, ScriptClaim};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Finding, Verdict};
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::{Level, rules};
use std::collections::BTreeSet;

/// A longer repro would swamp a file that people read.
const LARGEST_STORED_REPRO: usize = 8 << 10;

pub struct Gate<'a> {
    pub settings: &'a Settings,
    pub mode: Mode,
    pub baseline: Baseline,
    pub secrets: Secrets,
    pub claims: Vec<ScriptClaim>,
    /// The ids of the entries whose repros have run.
    pub replayed: BTreeSet<String>,
}

impl Gate<'_> {
    /// The finding as the report shows it.
    pub fn finding_for(&self, diagnosis: &Diagnosis) -> Finding {
        let (mut finding, secrets) = (diagnosis.finding.clone(), &self.secrets);
        let own = diagnosis.violation.iter().flat_map(|violation| &violation.concerns);
        finding.concerns = own.chain(&diagnosis.also_in).map(|it| secrets.redact(it)).collect();
        finding.summary += &secrets.redact(&also_in(&diagnosis.also_in));
        for claim in self.claims_on(diagnosis) {
            let evidence = secrets.redact(&claim.evidence);
            if !finding.evidence.contains(&evidence) {
                finding.evidence.push(evidence);
            }
            finding.why = finding.why.or(claim.why.as_ref().map(|why| secrets.redact(why)));
        }
        finding.baselined =
            self.baseline.entries.iter().any(|entry| self.accepts(entry, diagnosis));
        finding.accepted_by = self.accepting_flag(&finding).map(str::to_owned);
        finding.fails_gate = match finding.accepted_by {
            // The user's own expectation outranks a flag that names only the rule behind it.
            Some(_) => {
                self.fails_a_script(diagnosis) && self.claims_on(diagnosis).any(|it| !it.by_repro)
            }
            None => {
                self.fails_a_script(diagnosis)
                    || (is_established(&finding)
                        && !finding.baselined
                        && self.level_fails(&finding))
            }
        };
        finding
    }

    fn accepting_flag(&self, finding: &Finding) -> Option<&'static str> {
        let is_ignored = self.settings.ignore.contains(&finding.rule);
        let is_inherited = self.settings.accept_inherited && finding.is_inherited();
        is_ignored.then_some("--ignore").or(is_inherited.then_some("--accept-inherited"))
    }

    /// Under `replay`, a repro that still diverges and any unmet `expect`. Otherwise a broken pin.
    fn fails_a_script(&self, diagnosis: &Diagnosis) -> bool {
        let finding = &diagnosis.finding;
        let mut claims = self.claims_on(diagnosis);
        match self.mode {
            Mode::Replay => claims.next().is_some() || finding.rule == rules::SCRIPT_EXPECT.id,
            Mode::Check | Mode::Fuzz => {
                is_established(finding)
                    && (diagnosis.is_regression || claims.any(|it| !it.by_repro))
            }
        }
    }

    fn claims_on<'b>(&'b self, diagnosis: &'b Diagnosis) -> impl Iterator<Item = &'b ScriptClaim> {
        let found = diagnosis.violation.as_ref();
        self.claims.iter().filter(move |claim| {
            found.is_some_and(|it| it.explains(&claim.violation) || claim.violation.explains(it))
        })
    }

    fn level_fails(&self, finding: &Finding) -> bool {
        self.settings.deny.contains(&finding.rule)
            || match finding.level {
                Level::Must | Level::Robustness | Level::Contract => true,
                Level::Inferred | Level::Should | Level::Reference => self.settings.strict,
                Level::Advice => false,
            }
    }

    /// The entries that no finding matches, though the run gave them the chance.
    pub fn stale<'b>(&'b self, diagnoses: &'b [Diagnosis]) -> impl Iterator<Item = &'b Entry> {
        self.baseline.entries.iter().filter(|entry| {
            self.mode != Mode::Replay
                && self.settings.checks(&entry.id)
                && (entry.repro.is_none() || self.replayed.contains(&entry.id))
                && !diagnoses
                    .iter()
                    .any(|it| self.accepts(entry, it) || self.accepts_part(entry, it))
        })
    }

    fn accepts(&self, entry: &Entry, diagnosis: &Diagnosis) -> bool {
        match &diagnosis.violation {
            Some(violation) => entry.accepts(violation, &self.secrets),
            None => entry.id == diagnosis.finding.id,
        }
    }

    /// Whether the entry is for one of the other tools that have the same mistake.
    fn accepts_part(&self, entry: &Entry, diagnosis: &Diagnosis) -> bool {
        diagnosis.violation.iter().any(|violation| {
            diagnosis.also_in.iter().any(|name| {
                let moved = Violation { concerns: [name.clone()].into(), ..violation.clone() };
                entry.accepts(&moved, &self.secrets)
            })
        })
    }

    /// Accepts the new findings, and returns the ids of the entries that it removed. Only an entry
    /// whose repro passed is removed: one without may just have been missed.
    pub fn update_baseline(
        &mut self,
        diagnoses: &[Diagnosis],
        is_complete: bool,
    ) -> Result<Vec<String>, Failure> {
        let unplaced = |entry: &&Entry| entry.site.is_some() && entry.concerns.is_none();
        for entry in self.baseline.entries.iter().filter(unplaced).cloned().collect::<Vec<_>>() {
            let accepted = diagnoses.iter().filter(|diagnosis| self.accepts(&entry, diagnosis));
            let concerns: BTreeSet<_> =
                accepted.flat_map(|it| self.finding_for(it).concerns).collect();
            if is_complete && !concerns.is_empty() {
                self.baseline.replace(Entry { concerns: Some(concerns), ..entry });
            }
        }
        let fixed = self.stale(diagnoses).filter(|entry| is_complete && entry.repro.is_some());
        let removed: Vec<_> = fixed.map(|entry| entry.id.clone()).collect();
        let new = diagnoses.iter().filter(|diagnosis| {
            is_established(&diagnosis.finding)
                && !diagnosis.is_regression
                && (diagnosis.finding.is_inherited() || !self.settings.adds_only_inherited)
                && !self.baseline.entries.iter().any(|entry| self.accepts(entry, diagnosis))
        });
        let mut added: Vec<_> = new.map(|diagnosis| entry_for(diagnosis, &self.secrets)).collect();
        added.sort_by(|a, b| a.id.cmp(&b.id));
        self.baseline.update(added, &removed)?;
        Ok(removed)
    }
}

/// The server really does this, and no excuse applies.
fn is_established(finding: &Finding) -> bool {
    matches!(finding.verdict, Verdict::ServerBug | Verdict::Underspecified)
}

/// The end of a summary, for a mistake that other tools have too.
fn also_in(names: &BTreeSet<String>) -> String {
    const MOST_NAMED: usize = 8;
    let named = Vec::from_iter(names.iter().take(MOST_NAMED).map(String::as_str)).join(", ");
    match names.len() {
        0 => String::new(),
        1..=MOST_NAMED => format!(" (also in {named})"),
        all => format!(" (also in {named} and {} more, listed in report.json)", all - MOST_NAMED),
    }
}

fn entry_for(diagnosis: &Diagnosis, secrets: &Secrets) -> Entry {
    let (finding, violation) = (&diagnosis.finding, diagnosis.violation.as_ref());
    // A flaky repro that passes once does not show the bug to be fixed.
    let [failed, runs] = finding.reproduced;
    let is_steady = failed == runs && runs > 0;
    let is_telling =
        violation.is_some() && is_steady && diagnosis.repro.len() <= LARGEST_STORED_REPRO;
    let sdk = finding.attribution.sdk.as_ref();
    Entry {
        id: finding.id.clone(),
        reason: sdk.map(|sdk| format!("Inherited from {sdk}.")).unwrap_or_default(),
        rule: Some(finding.rule.clone()),
        unshrunk: violation.is_some() && !diagnosis.minimal,
        repro: is_telling.then(|| diagnosis.repro.clone()),
        ..violation.map(|it| Entry::of(it, &diagnosis.also_in, secrets)).unwrap_or_default()
    }
}
