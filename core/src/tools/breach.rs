//! What a check of the tools found.

use super::call::Call;
use mcp_lockstep_model::{Excuse, Facts, Violation, concerns};
use mcp_lockstep_spec::{Revision, Rule};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
pub struct Verdicts {
    pub breaches: Vec<Breach>,
    /// The rules that were put to the test and held, once for each time.
    pub held: Vec<&'static Rule>,
    /// The rules that were put to the test with a result that could be read either way.
    pub unverified: Vec<(&'static Rule, Excuse)>,
}

#[derive(Clone, Debug)]
pub struct Breach {
    pub violation: Violation,
    /// The steps that are likely to be enough to show it again. Empty if that is not known.
    pub steps: BTreeSet<usize>,
}

/// The parts of a breach that a check has to supply.
pub struct Accusation<'a> {
    pub rule: &'static Rule,
    /// A frozen key, since finding ids hash it.
    pub cause: &'static str,
    /// The calls whose tools are at fault.
    pub culprits: &'a [&'a Call<'a>],
    /// The call whose answer shows it.
    pub shown_by: &'a Call<'a>,
    /// Any other calls that it takes to see it.
    pub with: &'a [&'a Call<'a>],
    pub summary: String,
    pub allowed: &'a str,
}

impl Verdicts {
    pub fn and(mut self, other: Self) -> Self {
        self.breaches.extend(other.breaches);
        self.held.extend(other.held);
        self.unverified.extend(other.unverified);
        self
    }

    /// Keeps only the first breach of each kind in each tool. `calls` are all those of the run.
    pub fn accuse(&mut self, accusation: Accusation<'_>, calls: &[Call<'_>], facts: &Facts) {
        let Accusation { rule, cause, culprits, shown_by, with, summary, allowed } = accusation;
        let served = facts.offers.keys().rev().copied();
        let newest = served.clone().find(|it| !it.is_modern()).or(served.max());
        let violation = Violation {
            rule,
            revision: newest.unwrap_or(Revision::LATEST_LEGACY),
            cause: cause.to_owned(),
            traits: BTreeSet::new(),
            earlier_traits: BTreeSet::new(),
            concerns: culprits.iter().map(|call| concerns::name("tool", call.name())).collect(),
            crash_site: None,
            summary,
            allowed: allowed.to_owned(),
            exchange: None,
            step: Some(shown_by.step),
            event: shown_by.event,
            timed_out: false,
        };
        if self.breaches.iter().all(|known| !known.violation.explains(&violation)) {
            let evidence = culprits.iter().chain(with).chain([&shown_by]);
            let steps = with_their_makers(evidence.map(|call| call.step).collect(), calls);
            self.breaches.push(Breach { violation, steps });
        }
    }

    /// Counts the rule as held, or makes the accusation.
    pub fn check<'a>(
        &mut self,
        holds: bool,
        accusation: Accusation<'a>,
        calls: &[Call<'_>],
        facts: &Facts,
    ) {
        if holds { self.held.push(accusation.rule) } else { self.accuse(accusation, calls, facts) }
    }
}

/// Adds the calls that first sent the markers which these steps send.
fn with_their_makers(mut steps: BTreeSet<usize>, calls: &[Call<'_>]) -> BTreeSet<usize> {
    for call in calls.iter().rev() {
        if steps.contains(&call.step) {
            let maker = |marker| calls.iter().find(|it| it.markers_sent.contains(marker));
            steps.extend(call.markers_sent.iter().filter_map(maker).map(|maker| maker.step));
        }
    }
    steps
}
