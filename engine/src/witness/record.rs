//! Records what a server does where each rule applies.

use super::outcome;
use crate::probe::{Probed, probe};
use crate::runner::Runner;
use crate::settings::Settings;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::generate;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Violation, rulings};
use mcp_lockstep_spec::Transport;
use mcp_lockstep_spec::sdk::{Breach, Conduct};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// After the tour come this many generated cases by default, always the same ones.
const CASES: u64 = 40;
const SEED: u64 = 1;
/// Nothing here is confirmed later, so a deadline has to be beyond doubt at once.
const PATIENCE: u32 = 4;
const MOST_OUTCOMES: usize = 2;
const LONGEST_WORDING: usize = 200;

/// The transport that the server spoke, and its conduct by rule id.
pub async fn record(
    runner: &Runner,
    settings: &Settings,
) -> Result<(Transport, BTreeMap<String, Conduct>), Failure> {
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
    Ok((probed.runner.transport(), tally.conducts()))
}

#[derive(Default)]
struct Tally(BTreeMap<&'static str, Sightings>);

#[derive(Default)]
struct Sightings {
    outcomes: BTreeMap<String, usize>,
    breaches: BTreeMap<String, Breach>,
}

impl Tally {
    fn add(&mut self, trace: &Trace, probed: &Probed) {
        for rule in trace.judgement.held.keys() {
            self.0.entry(rule).or_default();
        }
        for violation in &trace.judgement.violations {
            let sightings = self.0.entry(violation.rule.id).or_default();
            sightings.add_breach(violation, trace);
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
    fn add_breach(&mut self, violation: &Violation, trace: &Trace) {
        let first = || Breach {
            cause: violation.cause.clone(),
            traits: violation.traits.clone(),
            summary: violation.summary.clone(),
            wording: outcome::wording(violation, trace)
                .filter(|wording| wording.len() <= LONGEST_WORDING)
                .map(str::to_owned),
        };
        let breach = self.breaches.entry(violation.cause.clone());
        let traits = &mut breach.or_insert_with(first).traits;
        traits.retain(|known| violation.traits.contains(known));
    }

    fn conduct(self) -> Conduct {
        let mut outcomes: Vec<_> = self.outcomes.into_iter().collect();
        outcomes.sort_by_key(|(_, times)| Reverse(*times));
        let most = if self.breaches.is_empty() { MOST_OUTCOMES } else { 0 };
        Conduct {
            outcomes: outcomes.into_iter().take(most).map(|(outcome, _)| outcome).collect(),
            breaches: self.breaches.into_values().collect(),
        }
    }
}
