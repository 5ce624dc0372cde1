//! The suspicions that await investigation.
//!
//! Those of one cause are taken one at a time, in the order of their cases. The first to be
//! confirmed usually explains the rest, and which one that is does not depend on `--jobs`.
//! Where shrinking is slow, that would use up a timed run on the first, so suspicions with unlike
//! input are investigated side by side. So are the hangs of different tools, which only wait.

use super::diagnosis::Diagnosis;
use super::suspicion::Suspicion;
use crate::confirm::{Goal, SLOW_CALL};
use mcp_lockstep_core::identity;
use mcp_lockstep_core::tools::rules_on_state;
use mcp_lockstep_model::{Excuse, Violation};
use std::collections::{BTreeMap, BTreeSet};

const NOT_INVESTIGATED: Excuse = Excuse {
    key: "not-investigated",
    reason: "A case broke a rule in a way that had been looked into already, with other input, \
             and there was no room or time to look again.",
};

/// Limits the investigations of one cause, since a server that fails at random would never run out
/// of new ones.
const MOST_INVESTIGATIONS: usize = 10;
/// Each waiting suspicion holds a whole trace.
const MOST_WAITING: usize = 4;

/// A case's place in the run, then the order within the case.
type Rank = (u64, u64);
/// Whether the baseline accepts a violation.
type IsAccepted = Box<dyn Fn(&Violation) -> bool + Send>;

pub struct TriageQueue {
    causes: BTreeMap<String, CauseQueue>,
    pushed: u64,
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
struct CauseQueue {
    waiting: BTreeMap<Rank, Suspicion>,
    in_progress: Vec<Suspicion>,
    investigations: usize,
    /// How many found nothing new. Hangs and deaths count apart for each tool.
    found_nothing: BTreeMap<BTreeSet<String>, usize>,
    confirmed: Vec<Violation>,
    /// Confirmed mistakes, as they would show in the other tools that have them.
    elsewhere: Vec<Violation>,
    /// It has a finding that the baseline does not accept, so the run will not pass over it.
    is_reported: bool,
}

impl TriageQueue {
    pub fn new(is_accepted: impl Fn(&Violation) -> bool + Send + 'static) -> Self {
        Self {
            causes: BTreeMap::new(),
            pushed: 0,
            is_accepted: Box::new(is_accepted),
            slow: BTreeSet::new(),
            dismissed: Vec::new(),
        }
    }

    pub fn push(&mut self, position: u64, suspicion: Suspicion) {
        self.pushed += 1;
        let cause = cause_of(&suspicion);
        let mut queue = self.causes.remove(&cause).unwrap_or_default();
        if self.needs_investigation(&mut queue, &suspicion)
            && !queue.has_earlier_like_it(position, &suspicion)
        {
            queue.waiting.insert((position, self.pushed), suspicion);
        }
        self.causes.insert(cause, queue);
    }

    /// The earliest suspicion that is `wanted` and need not wait for one under investigation. All
    /// cases before `settled` have ended, so no earlier one can still arrive.
    pub fn next(
        &mut self,
        settled: u64,
        side_by_side: bool,
        wanted: impl Fn(&Suspicion) -> bool,
    ) -> Option<Suspicion> {
        let is_ready = |queue: &CauseQueue, (position, _): Rank, suspicion: &Suspicion| {
            (position <= settled || suspicion.is_hung_call())
                && wanted(suspicion)
                && queue
                    .in_progress
                    .iter()
                    .all(|in_progress| may_overlap(in_progress, suspicion, side_by_side))
        };
        let firsts = self.causes.values_mut().filter_map(|queue| {
            let (rank, _) = queue.waiting.iter().find(|(rank, it)| is_ready(queue, **rank, it))?;
            Some((*rank, queue))
        });
        // Every cause is investigated once before any is investigated again.
        let (rank, queue) = firsts.min_by_key(|(rank, queue)| (queue.investigations, *rank))?;
        let suspicion = queue.waiting.remove(&rank)?;
        queue.in_progress.push(suspicion.clone());
        queue.investigations += 1;
        Some(suspicion)
    }

    /// Ends the investigation of a suspicion, and drops those that its outcome explains. Tells
    /// whether the diagnosis stands for itself, and is not a known mistake in one more tool.
    pub fn close(&mut self, suspicion: &Suspicion, outcome: Result<&Diagnosis, Excuse>) -> bool {
        let cause = cause_of(suspicion);
        let mut queue = self.causes.remove(&cause).unwrap_or_default();
        queue.in_progress.retain(|other| !other.is(suspicion));
        if outcome.is_err_and(|excuse| excuse == SLOW_CALL) {
            let named = suspicion.violation().map(|it| &it.concerns).filter(|it| it.len() == 1);
            self.slow.extend(named.into_iter().flatten().cloned());
        }
        let reproduced = outcome.ok().filter(|it| it.was_repeated());
        let found = reproduced.and_then(|it| it.violation.as_ref());
        let added_a_name = found.is_some_and(|found| {
            !queue.knows(found) && self.add_to_known(&mut queue, suspicion, found)
        });
        let is_known = added_a_name
            || found
                .is_some_and(|found| queue.knows(found) || self.is_reported_crash(&queue, found));
        match found.filter(|_| !is_known) {
            // There are only so many names, so this needs no limit.
            _ if added_a_name => queue.investigations -= 1,
            Some(new) => {
                queue.is_reported |= !(self.is_accepted)(new);
                queue.confirmed.push(new.clone());
            }
            None => *queue.found_nothing.entry(counted_under(suspicion)).or_default() += 1,
        }
        let mut waiting = std::mem::take(&mut queue.waiting);
        waiting.retain(|_, suspicion| self.needs_investigation(&mut queue, suspicion));
        queue.waiting = waiting;
        self.causes.insert(cause, queue);
        !is_known || suspicion.case.origin.file().is_some()
    }

    pub fn take_dismissed(&mut self) -> Vec<Dismissal> {
        std::mem::take(&mut self.dismissed)
    }

    fn needs_investigation(&mut self, queue: &mut CauseQueue, suspicion: &Suspicion) -> bool {
        let Some(violation) = suspicion.violation() else {
            return true;
        };
        if queue.knows(violation)
            || (suspicion.is_conclusive() && self.add_to_known(queue, suspicion, violation))
        {
            return false;
        }
        let is_slow = suspicion.is_hung_call()
            && !suspicion.case.client.is_patient
            && !violation.concerns.is_disjoint(&self.slow);
        let found_nothing =
            queue.found_nothing.get(&counted_under(suspicion)).copied().unwrap_or_default();
        let is_enough = (found_nothing >= MOST_INVESTIGATIONS
            && suspicion.case.origin.file().is_none())
            || (queue.investigations >= MOST_INVESTIGATIONS
                && queue.is_reported
                && suspicion.case.origin.is_generated());
        let excuse = is_slow.then_some(SLOW_CALL).or(is_enough.then_some(NOT_INVESTIGATED));
        self.dismissed.extend(excuse.map(Dismissal::Excused));
        excuse.is_none()
    }

    /// Whether the suspicion, if it holds, will only add a name to a finding.
    pub fn only_adds_a_name(&self, suspicion: &Suspicion) -> bool {
        let seen = suspicion.violation().filter(|it| !it.is_death());
        let queue = self.causes.get(&cause_of(suspicion));
        queue.zip(seen).is_some_and(|(queue, it)| self.same_mistake(queue, suspicion, it).is_some())
    }

    /// If this is a confirmed mistake in one more tool, adds the tool's name to its finding.
    fn add_to_known(
        &mut self,
        queue: &mut CauseQueue,
        suspicion: &Suspicion,
        seen: &Violation,
    ) -> bool {
        let Some((known, name)) =
            self.same_mistake(queue, suspicion, seen).zip(seen.concerns.first())
        else {
            return false;
        };
        self.dismissed
            .push(Dismissal::AlsoIn { known: Box::new(known.clone()), name: name.clone() });
        queue.elsewhere.push(moved(known, seen));
        true
    }

    /// The confirmed mistake that `seen` shows in one more tool. There is none where the baseline
    /// accepts just one of the two, nor for a hang, which needs its own long wait.
    fn same_mistake<'q>(
        &self,
        queue: &'q CauseQueue,
        suspicion: &Suspicion,
        seen: &Violation,
    ) -> Option<&'q Violation> {
        if seen.concerns.len() != 1 || seen.timed_out || suspicion.case.origin.file().is_some() {
            return None;
        }
        queue.confirmed.iter().find(|known| {
            known.concerns.len() == 1
                && known.is_same_mistake(seen)
                && (self.is_accepted)(known) == (self.is_accepted)(&moved(known, seen))
        })
    }

    /// Whether a finding that is not accepted has the very site of this crash, which shrinking
    /// has not tied to one tool.
    fn is_reported_crash(&self, queue: &CauseQueue, found: &Violation) -> bool {
        let is_same =
            |known: &Violation| known.is_same_mistake(found) && !(self.is_accepted)(known);
        found.is_located() && !(self.is_accepted)(found) && queue.confirmed.iter().any(is_same)
    }

    pub fn is_crowded(&self) -> bool {
        self.causes.values().any(|queue| queue.waiting.len() > MOST_WAITING)
    }

    /// Makes room by forgetting the latest generated suspicions. A real fault will show again.
    pub fn drop_latest_generated(&mut self) {
        self.forget_generated(|_, place, _| place >= MOST_WAITING);
    }

    /// Forgets the generated suspicions of causes that have been investigated, when there is no time for
    /// more. A hang or a death stays unless one of its kind is reported.
    pub fn drop_variants(&mut self) {
        self.forget_generated(|queue, _, suspicion| {
            queue.investigations > 0 && (queue.is_reported || !suspicion.is_fatal())
        });
    }

    fn forget_generated(&mut self, is_spare: impl Fn(&CauseQueue, usize, &Suspicion) -> bool) {
        for queue in self.causes.values_mut() {
            let generated =
                queue.waiting.iter().filter(|(_, it)| it.case.origin.is_generated()).enumerate();
            let spare = generated.filter(|(place, (_, it))| is_spare(queue, *place, it));
            for rank in spare.map(|(_, (rank, _))| *rank).collect::<Vec<_>>() {
                queue.waiting.remove(&rank);
                self.dismissed.push(Dismissal::Excused(NOT_INVESTIGATED));
            }
        }
    }

    /// How many causes have not been investigated yet.
    pub fn uninvestigated_causes(&self) -> usize {
        let causes = self.causes.values();
        causes.filter(|queue| queue.investigations == 0 && !queue.waiting.is_empty()).count()
    }

    /// Empties the queue, and returns the first suspicion of each cause that is not reported.
    pub fn take_unreported(&mut self) -> Vec<Suspicion> {
        let causes = std::mem::take(&mut self.causes).into_values();
        let unreported = causes.filter(|queue| !queue.is_reported);
        unreported.filter_map(|queue| queue.waiting.into_values().next()).collect()
    }
}

impl CauseQueue {
    fn knows(&self, violation: &Violation) -> bool {
        self.confirmed.iter().chain(&self.elsewhere).any(|known| known.explains(violation))
    }

    /// Whatever an earlier suspicion with no more traits shrinks to will explain this one too.
    /// But a call that was only slow says nothing of one that outlasted a patient client.
    fn has_earlier_like_it(&self, position: u64, new: &Suspicion) -> bool {
        let mut earlier = self.waiting.range(..(position + 1, 0)).map(|(_, earlier)| earlier);
        earlier.any(|old| {
            let is_weaker = new.is_hung_call() && new.case.client.is_patient;
            !is_weaker && old.violation().zip(new.violation()).is_some_and(|(a, b)| a.explains(b))
        })
    }
}

/// A known mistake, as it would show in the tool that `seen` concerns.
fn moved(known: &Violation, seen: &Violation) -> Violation {
    Violation { concerns: seen.concerns.clone(), ..known.clone() }
}

fn may_overlap(in_progress: &Suspicion, new: &Suspicion, side_by_side: bool) -> bool {
    let (Some(one), Some(other)) = (in_progress.violation(), new.violation()) else {
        return false;
    };
    if in_progress.is_hung_call() || new.is_hung_call() {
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
        // Only its own controls can tell whether a tool did wrong by the state.
        Goal::Violation(it) if rules_on_state().any(|rule| rule.id == it.rule.id) => {
            format!("{} {} {:?}", it.rule.id, it.cause, it.concerns)
        }
        Goal::Violation(it) => format!("{} {} {:?}", it.family(), it.cause, it.crash_site),
        Goal::Unmet(step) => identity::of_expectation(&suspicion.case.script, *step),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::property::Conformance;
    use crate::triage::case::{CaseResult, Origin};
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
            files: Default::default(),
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
            origin: Origin::Generated,
            property: Arc::new(Conformance),
            outcome: Conformance::outcome(trace),
            unfinished: None,
            client: Default::default(),
            may_shrink: true,
            links: Default::default(),
        });
        Suspicion { case, goal: Goal::Violation(violation), seen: Default::default() }
    }

    #[test]
    fn only_unlike_variants_go_side_by_side() {
        for (side_by_side, expected) in [(false, &["a b"][..]), (true, &["a b", "d"])] {
            let mut queue = TriageQueue::new(|_| false);
            for traits in [&["a", "b"][..], &["b", "c"], &["d"]] {
                queue.push(0, crash_after(traits));
            }
            let begun = std::iter::from_fn(|| queue.next(0, side_by_side, |_| true));
            let begun: Vec<_> = begun.map(|it| it.violation().unwrap().summary.clone()).collect();
            assert_eq!(begun, expected);
        }
    }
}
