//! Records what a server does where each rule applies.

use super::sighting::Sighting;
use super::{fingerprint, outcome};
use crate::probe::{Probed, probe};
use crate::runner::Runner;
use crate::settings::Settings;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::generate;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::judgement::UNDECODABLE_TRAIT;
use mcp_lockstep_model::{Violation, rulings};
use mcp_lockstep_spec::sdk::{Breach, Conduct, Recording};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// After the tour come this many generated cases by default, always the same ones.
const CASES: u64 = 40;
const SEED: u64 = 1;
/// Nothing here is confirmed later, so a deadline has to be beyond doubt at once.
const PATIENCE: u32 = 4;
const MOST_OUTCOMES: usize = 2;

/// Replaces what `recording` holds of the server's transport, and gives the number of rules in that.
pub async fn record(
    runner: &Runner,
    settings: &Settings,
    recording: &mut Recording,
) -> Result<usize, Failure> {
    let mut probed = probe(runner, settings).await?;
    probed.options.timeout *= PATIENCE;
    let mut tally = Tally::default();
    for (_, trace) in &probed.cases {
        tally.add(trace, &probed);
    }
    let generated = (0..settings.search.cases.unwrap_or(CASES))
        .map(|index| generate::case(SEED, index, &probed.profile));
    for case in generate::tour(&probed.profile).into_iter().chain(generated) {
        let trace = probed.runner.run(&case, &probed.options).await?;
        tally.add(&trace, &probed);
    }
    let (transport, rules) = (probed.runner.transport(), tally.0.len());
    let fingerprint = fingerprint::take(&probed.runner, &probed.options).await?;
    recording.fingerprints.insert(transport, fingerprint);
    recording.answers.insert(transport, tally.conducts());
    Ok(rules)
}

#[derive(Default)]
struct Tally(BTreeMap<&'static str, Sightings>);

#[derive(Default)]
struct Sightings {
    outcomes: BTreeMap<String, usize>,
    breaches: Vec<Breach>,
}

impl Tally {
    fn add(&mut self, trace: &Trace, probed: &Probed) {
        for rule in trace.judgement.held.keys() {
            self.0.entry(rule).or_default();
        }
        // Nothing is shrunk here, so any input may be blamed for a death that left no report. Such
        // a breach would later be matched by the authors' own crashes.
        let is_explained = |it: &&Violation| {
            !it.is_death() || it.is_located() || it.traits.contains(UNDECODABLE_TRAIT)
        };
        for violation in trace.judgement.violations.iter().filter(is_explained) {
            let sightings = self.0.entry(violation.rule.id).or_default();
            sightings.add_breach(Sighting::new(violation, trace.transport, &trace.events).breach());
        }
        for ruling in rulings(trace.transport, probed.options.facts.clone(), &trace.events) {
            if let Some(sightings) = self.0.get_mut(ruling.rule.id) {
                let outcome = outcome::describe(&trace.answer(ruling.step));
                *sightings.outcomes.entry(outcome).or_default() += 1;
            }
        }
    }

    fn conducts(self) -> BTreeMap<String, Conduct> {
        let conduct = |(rule, sightings): (&str, Sightings)| (rule.into(), sightings.conduct());
        self.0.into_iter().map(conduct).collect()
    }
}

impl Sightings {
    /// Keeps only the plainest inputs that show each failure.
    fn add_breach(&mut self, new: Breach) {
        let covers = |plain: &Breach, other: &Breach| {
            (&plain.cause, &plain.wording, &plain.site)
                == (&other.cause, &other.wording, &other.site)
                && plain.traits.is_subset(&other.traits)
        };
        if !self.breaches.iter().any(|old| covers(old, &new)) {
            self.breaches.retain(|old| !covers(&new, old));
            self.breaches.push(new);
        }
    }

    fn conduct(self) -> Conduct {
        let mut outcomes: Vec<_> = self.outcomes.into_iter().collect();
        outcomes.sort_by_key(|(_, times)| Reverse(*times));
        let most = if self.breaches.is_empty() { MOST_OUTCOMES } else { 0 };
        Conduct {
            outcomes: outcomes.into_iter().take(most).map(|(outcome, _)| outcome).collect(),
            breaches: self.breaches,
        }
    }
}
