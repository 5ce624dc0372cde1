//! The suspicions that await investigation.
//!
//! Those of one cause are taken one at a time, in the order of their cases. The first to be
//! confirmed usually explains the rest, and which one that is does not depend on `--jobs`.

use super::{Diagnosis, Suspicion, identity};
use crate::finding::Verdict;
use crate::reduce::Goal;
use mcp_lockstep_model::Violation;
use std::collections::BTreeMap;

/// How often one cause is looked into, since a server that fails at random never stops giving reason.
const MOST_INVESTIGATIONS: usize = 10;
/// Each waiting suspicion holds a whole trace.
const MOST_WAITING: usize = 4;

/// A case's place in the run, then the order within the case.
type Rank = (u64, u64);

#[derive(Default)]
pub struct Docket {
    lanes: BTreeMap<String, Lane>,
    filed: u64,
}

#[derive(Default)]
struct Lane {
    waiting: BTreeMap<Rank, Suspicion>,
    is_busy: bool,
    investigations: usize,
    confirmed: Vec<Violation>,
}

impl Docket {
    pub fn file(&mut self, position: u64, suspicion: Suspicion) {
        self.filed += 1;
        let lane = self.lanes.entry(cause_of(&suspicion)).or_default();
        if lane.is_worth_a_look(&suspicion) && !lane.awaits_the_like(position, &suspicion) {
            lane.waiting.insert((position, self.filed), suspicion);
        }
    }

    /// The earliest suspicion of a cause that is not under investigation. All cases before
    /// `settled` have ended, so no earlier one can still arrive.
    pub fn next(&mut self, settled: u64) -> Option<Suspicion> {
        let idle = self.lanes.values_mut().filter(|lane| !lane.is_busy);
        let firsts = idle.filter_map(|lane| Some((*lane.waiting.keys().next()?, lane)));
        // Every cause gets its first look before any gets another.
        let (rank, lane) = firsts
            .filter(|((position, _), _)| *position <= settled)
            .min_by_key(|(rank, lane)| (lane.investigations, *rank))?;
        lane.is_busy = true;
        lane.investigations += 1;
        lane.waiting.remove(&rank)
    }

    /// Ends the investigation of a suspicion, and drops those that its outcome explains.
    pub fn close(&mut self, suspicion: &Suspicion, outcome: Option<&Diagnosis>) {
        let lane = self.lanes.entry(cause_of(suspicion)).or_default();
        lane.is_busy = false;
        let confirmed = outcome.filter(|it| it.finding.verdict != Verdict::Unconfirmed);
        lane.confirmed.extend(confirmed.and_then(|it| it.violation.clone()));
        let mut waiting = std::mem::take(&mut lane.waiting);
        waiting.retain(|_, suspicion| lane.is_worth_a_look(suspicion));
        lane.waiting = waiting;
    }

    pub fn is_crowded(&self) -> bool {
        let mut lanes = self.lanes.values();
        lanes.any(|lane| lane.waiting.len() > MOST_WAITING)
    }

    /// Makes room by forgetting the latest generated suspicions. A real fault will show again.
    pub fn shed(&mut self) {
        for lane in self.lanes.values_mut() {
            let mut place = 0;
            lane.waiting.retain(|_, suspicion| {
                place += 1;
                place <= MOST_WAITING || suspicion.case.file.is_some()
            });
        }
    }

    /// Forgets the suspicions of causes that have had a look, when there is no time for more.
    pub fn drop_variants(&mut self) {
        for lane in self.lanes.values_mut().filter(|lane| lane.investigations > 0) {
            lane.waiting.retain(|_, suspicion| suspicion.case.file.is_some());
        }
    }

    /// How many causes have yet to get their first look.
    pub fn untouched(&self) -> usize {
        let lanes = self.lanes.values();
        lanes.filter(|lane| lane.investigations == 0 && !lane.waiting.is_empty()).count()
    }

    /// Empties the docket, and returns the first suspicion of each cause that has no finding.
    pub fn abandon(&mut self) -> Vec<Suspicion> {
        let lanes = std::mem::take(&mut self.lanes).into_values();
        let unexplained = lanes.filter(|lane| lane.confirmed.is_empty());
        unexplained.filter_map(|lane| lane.waiting.into_values().next()).collect()
    }
}

impl Lane {
    fn is_worth_a_look(&self, suspicion: &Suspicion) -> bool {
        let is_known = |new| self.confirmed.iter().any(|known| known.explains(new));
        !suspicion.violation().is_some_and(is_known)
            && (self.investigations < MOST_INVESTIGATIONS || suspicion.case.file.is_some())
    }

    /// Whatever an earlier suspicion with no more traits shrinks to will explain this one too.
    fn awaits_the_like(&self, position: u64, suspicion: &Suspicion) -> bool {
        let earlier = self.waiting.range(..(position + 1, 0));
        let mut earlier = earlier.filter_map(|(_, earlier)| earlier.violation());
        suspicion.violation().is_some_and(|new| earlier.any(|earlier| earlier.explains(new)))
    }
}

fn cause_of(suspicion: &Suspicion) -> String {
    match &suspicion.goal {
        Goal::Violation(violation) => format!("{} {}", violation.family(), violation.cause),
        Goal::Unmet(step) => identity::of_expectation(&suspicion.case.script, *step),
    }
}
