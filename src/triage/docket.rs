//! The suspicions that await investigation.
//!
//! Those of one cause are taken one at a time, in the order of their cases. The first to be
//! confirmed usually explains the rest, and which one that is does not depend on `--jobs`.
//! Where shrinking is slow, that would use up a timed run on the first, so unlike ones go side by side.

use super::{Diagnosis, Suspicion, identity};
use crate::finding::Verdict;
use crate::reduce::Goal;
use mcp_lockstep_model::Violation;
use std::collections::{BTreeMap, BTreeSet};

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
    /// The marks of each suspicion under investigation.
    busy: Vec<BTreeSet<String>>,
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

    /// The earliest suspicion that need not wait for one under investigation. All cases before
    /// `settled` have ended, so no earlier one can still arrive.
    pub fn next(&mut self, settled: u64, side_by_side: bool) -> Option<Suspicion> {
        let open = self.lanes.values_mut().filter(|lane| side_by_side || lane.busy.is_empty());
        let firsts = open.filter_map(|lane| Some((lane.first_ready()?, lane)));
        // Every cause gets its first look before any gets another.
        let (rank, lane) = firsts
            .filter(|((position, _), _)| *position <= settled)
            .min_by_key(|(rank, lane)| (lane.investigations, *rank))?;
        let suspicion = lane.waiting.remove(&rank)?;
        lane.busy.push(marks(&suspicion));
        lane.investigations += 1;
        Some(suspicion)
    }

    /// Ends the investigation of a suspicion, and drops those that its outcome explains.
    pub fn close(&mut self, suspicion: &Suspicion, outcome: Option<&Diagnosis>) {
        let lane = self.lanes.entry(cause_of(suspicion)).or_default();
        let own = marks(suspicion);
        lane.busy.retain(|other| *other != own);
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
    fn first_ready(&self) -> Option<Rank> {
        let is_unlike = |suspicion: &Suspicion| {
            let own = marks(suspicion);
            self.investigations < MOST_INVESTIGATIONS
                && self.busy.iter().all(|other| *other != own && other.is_disjoint(&own))
        };
        let mut ready = self.waiting.iter().filter(|(_, it)| self.busy.is_empty() || is_unlike(it));
        ready.next().map(|(rank, _)| *rank)
    }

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

fn marks(suspicion: &Suspicion) -> BTreeSet<String> {
    suspicion.violation().map(Violation::marks).unwrap_or_default()
}

fn cause_of(suspicion: &Suspicion) -> String {
    match &suspicion.goal {
        Goal::Violation(violation) => format!("{} {}", violation.family(), violation.cause),
        Goal::Unmet(step) => identity::of_expectation(&suspicion.case.script, *step),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::Script;
    use crate::trace::Trace;
    use crate::triage::Case;
    use mcp_lockstep_spec::{Revision, Transport, rules};
    use std::sync::Arc;

    fn crash_after(traits: &[&str]) -> Suspicion {
        let trace = Trace {
            transport: Transport::Stdio,
            events: Vec::new(),
            judgement: Default::default(),
            steps_run: 0,
            unmet: Vec::new(),
            slowest_answer: Default::default(),
            slow_calls: Vec::new(),
            startup: Default::default(),
            fixture: None,
            url: None,
        };
        let violation = Violation {
            rule: &rules::SERVER_CRASH,
            revision: Revision::MODERN,
            cause: "exit code 1".into(),
            traits: traits.iter().map(ToString::to_string).collect(),
            earlier_traits: BTreeSet::new(),
            summary: traits.join(" "),
            allowed: String::new(),
            exchange: None,
            step: None,
            event: 0,
            timed_out: false,
        };
        let script = Arc::new(Script::of(Vec::new()));
        let case = Arc::new(Case { script, trace, file: None, may_shrink: true });
        Suspicion { case, goal: Goal::Violation(violation), seen: Default::default() }
    }

    #[test]
    fn only_unlike_variants_go_side_by_side() {
        for (side_by_side, expected) in [(false, &["a b"][..]), (true, &["a b", "d"])] {
            let mut docket = Docket::default();
            for traits in [&["a", "b"][..], &["b", "c"], &["d"]] {
                docket.file(0, crash_after(traits));
            }
            let begun = std::iter::from_fn(|| docket.next(0, side_by_side));
            let begun: Vec<_> = begun.map(|it| it.violation().unwrap().summary.clone()).collect();
            assert_eq!(begun, expected);
        }
    }
}
