//! The suspicions that await investigation.
//!
//! Those of one cause are taken one at a time, in the order of their cases. The first to be
//! confirmed usually explains the rest, and which one that is does not depend on `--jobs`.
//! Where shrinking is slow, that would use up a timed run on the first, so unlike ones go side by
//! side. So do the hangs of different tools, which only wait.

use super::{Diagnosis, Suspicion};
use crate::confirm::{Goal, SLOW_CALL};
use mcp_lockstep_core::identity;
use mcp_lockstep_model::{Excuse, Violation};
use std::collections::{BTreeMap, BTreeSet};

const NOT_INVESTIGATED: Excuse = Excuse {
    key: "not-investigated",
    reason: "A case broke a rule in a way that had been looked into already, with other input, \
             and there was no room or time to look again.",
};

/// A server that fails at random never stops giving cause to look.
const MOST_INVESTIGATIONS: usize = 10;
/// Each waiting suspicion holds a whole trace.
const MOST_WAITING: usize = 4;

/// A case's place in the run, then the order within the case.
type Rank = (u64, u64);
/// Whether the baseline accepts a violation.
type IsAccepted = Box<dyn Fn(&Violation) -> bool + Send>;

pub struct TriageQueue {
    lanes: BTreeMap<String, Lane>,
    filed: u64,
    is_accepted: IsAccepted,
    /// The tools, prompts and resources that answer late, but do answer.
    slow: BTreeSet<String>,
    dismissed: Vec<Dismissal>,
}

/// Why a suspicion gets no finding of its own, where the report has to say so.
pub enum Dismissal {
    /// The mistake that `known` shows is in this tool, prompt or resource too.
    AlsoIn {
        known: Box<Violation>,
        name: String,
    },
    Excused(Excuse),
}

#[derive(Default)]
struct Lane {
    waiting: BTreeMap<Rank, Suspicion>,
    busy: Vec<Suspicion>,
    investigations: usize,
    /// How many found nothing new. Hangs and deaths count apart for each tool.
    fruitless: BTreeMap<BTreeSet<String>, usize>,
    confirmed: Vec<Violation>,
    /// Confirmed mistakes, as they would show in the other tools that have them.
    elsewhere: Vec<Violation>,
    /// It has a finding that the baseline does not accept, so the run will not pass over it.
    is_reported: bool,
}

impl TriageQueue {
    pub fn new(is_accepted: impl Fn(&Violation) -> bool + Send + 'static) -> Self {
        Self {
            lanes: BTreeMap::new(),
            filed: 0,
            is_accepted: Box::new(is_accepted),
            slow: BTreeSet::new(),
            dismissed: Vec::new(),
        }
    }

    pub fn file(&mut self, position: u64, suspicion: Suspicion) {
        self.filed += 1;
        let cause = cause_of(&suspicion);
        let mut lane = self.lanes.remove(&cause).unwrap_or_default();
        if self.needs_a_look(&mut lane, &suspicion) && !lane.awaits_the_like(position, &suspicion) {
            lane.waiting.insert((position, self.filed), suspicion);
        }
        self.lanes.insert(cause, lane);
    }

    /// The earliest suspicion that is `wanted` and need not wait for one under investigation. All
    /// cases before `settled` have ended, so no earlier one can still arrive.
    pub fn next(
        &mut self,
        settled: u64,
        side_by_side: bool,
        wanted: impl Fn(&Suspicion) -> bool,
    ) -> Option<Suspicion> {
        let is_ready = |lane: &Lane, (position, _): Rank, suspicion: &Suspicion| {
            (position <= settled || suspicion.is_hung_call())
                && wanted(suspicion)
                && lane.busy.iter().all(|busy| may_overlap(busy, suspicion, side_by_side))
        };
        let firsts = self.lanes.values_mut().filter_map(|lane| {
            let (rank, _) = lane.waiting.iter().find(|(rank, it)| is_ready(lane, **rank, it))?;
            Some((*rank, lane))
        });
        // Every cause gets its first look before any gets another.
        let (rank, lane) = firsts.min_by_key(|(rank, lane)| (lane.investigations, *rank))?;
        let suspicion = lane.waiting.remove(&rank)?;
        lane.busy.push(suspicion.clone());
        lane.investigations += 1;
        Some(suspicion)
    }

    /// Ends the investigation of a suspicion, and drops those that its outcome explains. Tells
    /// whether the diagnosis stands for itself, and is not a known mistake in one more tool.
    pub fn close(&mut self, suspicion: &Suspicion, outcome: Result<&Diagnosis, Excuse>) -> bool {
        let cause = cause_of(suspicion);
        let mut lane = self.lanes.remove(&cause).unwrap_or_default();
        lane.busy.retain(|other| !other.is(suspicion));
        if outcome.is_err_and(|excuse| excuse == SLOW_CALL) {
            let named = suspicion.violation().map(|it| &it.concerns).filter(|it| it.len() == 1);
            self.slow.extend(named.into_iter().flatten().cloned());
        }
        let reproduced = outcome.ok().filter(|it| it.was_repeated());
        let found = reproduced.and_then(|it| it.violation.as_ref());
        let is_known = found.is_some_and(|found| {
            lane.knows(found)
                || self.add_to_known(&mut lane, suspicion, found)
                || self.is_reported_crash(&lane, found)
        });
        match found.filter(|_| !is_known) {
            Some(new) => {
                lane.is_reported |= !(self.is_accepted)(new);
                lane.confirmed.push(new.clone());
            }
            None => *lane.fruitless.entry(counted_under(suspicion)).or_default() += 1,
        }
        let mut waiting = std::mem::take(&mut lane.waiting);
        waiting.retain(|_, suspicion| self.needs_a_look(&mut lane, suspicion));
        lane.waiting = waiting;
        self.lanes.insert(cause, lane);
        !is_known || suspicion.case.file.is_some()
    }

    pub fn take_dismissed(&mut self) -> Vec<Dismissal> {
        std::mem::take(&mut self.dismissed)
    }

    fn needs_a_look(&mut self, lane: &mut Lane, suspicion: &Suspicion) -> bool {
        let Some(violation) = suspicion.violation() else {
            return true;
        };
        // The call that a death interrupts may be innocent, so only shrinking can name the tool.
        let is_certain = !violation.is_death();
        if lane.knows(violation) || (is_certain && self.add_to_known(lane, suspicion, violation)) {
            return false;
        }
        let is_slow = suspicion.is_hung_call()
            && !suspicion.case.client.is_patient
            && !violation.concerns.is_disjoint(&self.slow);
        let fruitless = lane.fruitless.get(&counted_under(suspicion)).copied().unwrap_or_default();
        let is_enough = (fruitless >= MOST_INVESTIGATIONS && suspicion.case.file.is_none())
            || (lane.investigations >= MOST_INVESTIGATIONS
                && lane.is_reported
                && suspicion.case.is_generated);
        let excuse = is_slow.then_some(SLOW_CALL).or(is_enough.then_some(NOT_INVESTIGATED));
        self.dismissed.extend(excuse.map(Dismissal::Excused));
        excuse.is_none()
    }

    /// Whether this is a confirmed mistake in one more tool, which then only adds its name. Not so
    /// where the baseline accepts just one of the two, nor for a hang, which needs its own long wait.
    fn add_to_known(&mut self, lane: &mut Lane, suspicion: &Suspicion, seen: &Violation) -> bool {
        let is_plain = seen.concerns.len() == 1 && !seen.timed_out && suspicion.case.file.is_none();
        let Some(name) = seen.concerns.first().filter(|_| is_plain) else {
            return false;
        };
        let same = lane.confirmed.iter().filter(|it| it.concerns.len() == 1);
        let mut moved = same
            .filter(|known| known.is_same_mistake(seen))
            .map(|known| (known, Violation { concerns: seen.concerns.clone(), ..known.clone() }));
        let is_alike =
            |known, moved: &Violation| (self.is_accepted)(known) == (self.is_accepted)(moved);
        let Some((known, moved)) = moved.find(|(known, moved)| is_alike(known, moved)) else {
            return false;
        };
        self.dismissed
            .push(Dismissal::AlsoIn { known: Box::new(known.clone()), name: name.clone() });
        lane.elsewhere.push(moved);
        true
    }

    /// Whether a finding that is not accepted has the very site of this crash, which shrinking
    /// has not tied to one tool.
    fn is_reported_crash(&self, lane: &Lane, found: &Violation) -> bool {
        let is_same =
            |known: &Violation| known.is_same_mistake(found) && !(self.is_accepted)(known);
        found.is_located() && !(self.is_accepted)(found) && lane.confirmed.iter().any(is_same)
    }

    pub fn is_crowded(&self) -> bool {
        self.lanes.values().any(|lane| lane.waiting.len() > MOST_WAITING)
    }

    /// Makes room by forgetting the latest generated suspicions. A real fault will show again.
    pub fn shed(&mut self) {
        self.forget_generated(|_, place, _| place >= MOST_WAITING);
    }

    /// Forgets the generated suspicions of causes that have had a look, when there is no time for
    /// more. A hang or a death stays unless one of its kind is reported.
    pub fn drop_variants(&mut self) {
        self.forget_generated(|lane, _, suspicion| {
            lane.investigations > 0 && (lane.is_reported || !suspicion.is_fatal())
        });
    }

    fn forget_generated(&mut self, is_spare: impl Fn(&Lane, usize, &Suspicion) -> bool) {
        for lane in self.lanes.values_mut() {
            let generated = lane.waiting.iter().filter(|(_, it)| it.case.is_generated).enumerate();
            let spare = generated.filter(|(place, (_, it))| is_spare(lane, *place, it));
            for rank in spare.map(|(_, (rank, _))| *rank).collect::<Vec<_>>() {
                lane.waiting.remove(&rank);
                self.dismissed.push(Dismissal::Excused(NOT_INVESTIGATED));
            }
        }
    }

    /// How many causes have yet to get their first look.
    pub fn untouched(&self) -> usize {
        let lanes = self.lanes.values();
        lanes.filter(|lane| lane.investigations == 0 && !lane.waiting.is_empty()).count()
    }

    /// Empties the queue, and returns the first suspicion of each cause that is not reported.
    pub fn abandon(&mut self) -> Vec<Suspicion> {
        let lanes = std::mem::take(&mut self.lanes).into_values();
        let unreported = lanes.filter(|lane| !lane.is_reported);
        unreported.filter_map(|lane| lane.waiting.into_values().next()).collect()
    }
}

impl Lane {
    fn knows(&self, violation: &Violation) -> bool {
        self.confirmed.iter().chain(&self.elsewhere).any(|known| known.explains(violation))
    }

    /// Whatever an earlier suspicion with no more traits shrinks to will explain this one too.
    /// But a call that was only slow says nothing of one that outlasted a patient client.
    fn awaits_the_like(&self, position: u64, new: &Suspicion) -> bool {
        let mut earlier = self.waiting.range(..(position + 1, 0)).map(|(_, earlier)| earlier);
        earlier.any(|old| {
            let is_weaker = new.is_hung_call() && new.case.client.is_patient;
            !is_weaker && old.violation().zip(new.violation()).is_some_and(|(a, b)| a.explains(b))
        })
    }
}

fn may_overlap(busy: &Suspicion, new: &Suspicion, side_by_side: bool) -> bool {
    let (Some(one), Some(other)) = (busy.violation(), new.violation()) else {
        return false;
    };
    if busy.is_hung_call() || new.is_hung_call() {
        return one.concerns.is_disjoint(&other.concerns);
    }
    let (marks, other_marks) = (one.marks(), other.marks());
    side_by_side && !one.is_located() && marks != other_marks && marks.is_disjoint(&other_marks)
}

fn counted_under(suspicion: &Suspicion) -> BTreeSet<String> {
    let fatal = suspicion.violation().filter(|_| suspicion.is_fatal());
    fatal.map(|violation| violation.concerns.clone()).unwrap_or_default()
}

fn cause_of(suspicion: &Suspicion) -> String {
    match &suspicion.goal {
        Goal::Violation(it) => format!("{} {} {:?}", it.family(), it.cause, it.crash_site),
        Goal::Unmet(step) => identity::of_expectation(&suspicion.case.script, *step),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::CaseResult;
    use mcp_lockstep_core::script::Script;
    use mcp_lockstep_core::trace::Trace;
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
            slowest_call: Default::default(),
            slow_calls: Vec::new(),
            was_still_working: false,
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
            concerns: BTreeSet::new(),
            crash_site: Some(String::new()),
            summary: traits.join(" "),
            allowed: String::new(),
            exchange: None,
            step: None,
            event: 0,
            timed_out: false,
        };
        let case = Arc::new(CaseResult {
            script: Arc::new(Script::of(Vec::new())),
            trace,
            client: Default::default(),
            file: None,
            is_generated: true,
            is_written: false,
            may_shrink: true,
        });
        Suspicion { case, goal: Goal::Violation(violation), seen: Default::default() }
    }

    #[test]
    fn only_unlike_variants_go_side_by_side() {
        for (side_by_side, expected) in [(false, &["a b"][..]), (true, &["a b", "d"])] {
            let mut queue = TriageQueue::new(|_| false);
            for traits in [&["a", "b"][..], &["b", "c"], &["d"]] {
                queue.file(0, crash_after(traits));
            }
            let begun = std::iter::from_fn(|| queue.next(0, side_by_side, |_| true));
            let begun: Vec<_> = begun.map(|it| it.violation().unwrap().summary.clone()).collect();
            assert_eq!(begun, expected);
        }
    }
}
