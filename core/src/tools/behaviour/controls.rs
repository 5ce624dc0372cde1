//! What one run suggests may have a harmless reason. A control is the same script without the thing
//! that is blamed, and shows whether that thing made the difference.

use super::lost_values::VALUE_IS_LOST;
use super::stored_text::KEY_IS_LOST;
use crate::script::{Action, Step};
use crate::tools::breach::Verdicts;
use crate::tools::call::{Call, replace_values};
use crate::tools::comparison::called_tool;
use crate::tools::experiments::renamed;
use crate::tools::marker::{self, PROTOTYPE_KEYS};
use crate::tools::observation::{Observation, compare, has_a_place_of_its_own};
use crate::trace::Trace;
use mcp_lockstep_model::{Excuse, Facts, Violation};
use mcp_lockstep_spec::{Rule, rules};
use std::collections::{BTreeMap, BTreeSet};

const STORES_NO_WORD: Excuse = Excuse {
    key: "stores-no-word",
    reason: "A tool did not keep a word such as __proto__, but it kept no ordinary word at that point \
             either. It may take only the first of several writes.",
};
const MAY_BE_MARKED_AS_DELETED: Excuse = Excuse {
    key: "may-be-marked-as-deleted",
    reason: "An item still showed after it was deleted, but the reply had changed. The change may \
             mark the item as deleted.",
};
const GONE_ANYWAY: Excuse = Excuse {
    key: "gone-anyway",
    reason: "Text was gone after a call, but it was also gone in a run without that call.",
};
/// The markers of a session are numbered far below this one.
const STAND_IN: u64 = 1 << 40;

/// The control for one violation, which a read showed after a write.
#[derive(Clone, Copy)]
pub struct Control {
    blamed: Blamed,
    rule: &'static Rule,
    /// The step of that read.
    read: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Blamed {
    /// A key such as `__proto__`, for which the control has a new marker.
    Key,
    /// The control leaves these calls out.
    Deletion,
    Addition,
}

impl Control {
    /// None if the violation needs no control.
    pub fn of(violation: &Violation) -> Option<Self> {
        let blamed = match violation.rule.id {
            _ if violation.cause == KEY_IS_LOST => Blamed::Key,
            // The run itself shows that the value follows what the call sends.
            _ if violation.cause == VALUE_IS_LOST => return None,
            rule if rule == rules::TOOLS_DELETED_SERVED.id => Blamed::Deletion,
            rule if rule == rules::TOOLS_NON_DESTRUCTIVE.id => Blamed::Addition,
            _ => return None,
        };
        Some(Self { blamed, rule: violation.rule, read: violation.step? })
    }

    /// None if the write cannot be left out, because another step takes a value from it.
    pub fn variant(self, steps: &[&Step], facts: &Facts) -> Option<Vec<Step>> {
        let is_write = |step: &&Step| called_tool(step, facts).is_some_and(|it| !it.is_reader());
        let last = steps.get(..self.read)?.iter().rposition(is_write)?;
        let needed = BTreeSet::from_iter(steps.iter().flat_map(|step| step.needs()));
        let mut variant = Vec::from_iter(steps.iter().copied().cloned());
        // An idempotent write may have been sent twice.
        for at in (0..=last).rev().take_while(|at| steps[*at].params() == steps[last].params()) {
            variant[at] = match self.blamed {
                Blamed::Key => with_word(steps[at], &marker::numbered(STAND_IN)),
                _ if steps[at].label.as_deref().is_some_and(|it| needed.contains(it)) => {
                    return None;
                }
                // A read takes its place, so that a counter of calls stays the same.
                _ => {
                    Step { label: None, ..renamed(steps[last + 1], &format!("instead-{at}"), &[]) }
                }
            };
        }
        Some(variant)
    }

    /// Takes back the violation if the runs of the control explain it.
    pub fn excuse(
        self,
        verdicts: &mut Verdicts,
        as_written: &[Trace],
        controls: &[Trace],
        facts: &Facts,
    ) {
        let reads = |runs: &[Trace]| {
            let calls = runs.iter().flat_map(|trace| Call::all_in(trace, facts));
            Vec::from_iter(calls.filter(|it| it.step == self.read))
        };
        let (own, others) = (reads(as_written), reads(controls));
        let excuse = match self.blamed {
            Blamed::Key => {
                let calls = Call::all_in(&controls[0], facts);
                let mut recalled = calls.iter().flat_map(Call::markers_recalled);
                recalled.all(|it| *it != marker::numbered(STAND_IN)).then_some(STORES_NO_WORD)
            }
            Blamed::Deletion => why_it_may_be_marked(&own, &others),
            Blamed::Addition => {
                let shows_no_more = |(own, other): (&Call<'_>, &Call<'_>)| {
                    other.markers_shown.is_subset(&own.markers_shown)
                };
                own.iter().zip(&others).any(shows_no_more).then_some(GONE_ANYWAY)
            }
        };
        if let Some(excuse) = excuse {
            verdicts.breaches.retain(|it| it.violation.rule.id != self.rule.id);
            verdicts.unverified.push((self.rule, excuse));
        }
    }
}

fn with_word(step: &Step, word: &str) -> Step {
    let mut step = step.clone();
    if let Action::Send(message) = &mut step.action
        && let Some(arguments) = message.pointer_mut("/params/arguments")
    {
        replace_values(arguments, &PROTOTYPE_KEYS.map(|key| (key.into(), word.into())));
    }
    step
}

/// None only if the replies with and without the deletion are the same in every steady value, and
/// have the same members that hold a time.
fn why_it_may_be_marked(own: &[Call<'_>], others: &[Call<'_>]) -> Option<Excuse> {
    let observe = |read: &Call<'_>| Observation::of([read].into_iter(), &BTreeMap::new());
    let [own, others] = [own, others].map(|reads| Vec::from_iter(reads.iter().map(observe)));
    let has_new_member = has_a_place_of_its_own(&own, &others);
    let comparison = compare(&own, &[others]);
    let differs = has_new_member || !comparison.differences[0].is_empty();
    differs.then_some(MAY_BE_MARKED_AS_DELETED).or(comparison.gap)
}
