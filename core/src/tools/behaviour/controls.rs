//! What one run suggests may have a harmless reason. A control is the same script without the thing
//! that is blamed, and shows whether that thing made the difference.

use super::stored_text::KEY_IS_LOST;
use crate::script::{Action, Step};
use crate::tools::breach::{Breach, Verdicts};
use crate::tools::call::Call;
use crate::tools::comparison::called_tool;
use crate::tools::marker::{self, PROTOTYPE_KEYS};
use crate::tools::names::Verb;
use crate::tools::observation::{Observation, differences};
use crate::trace::Trace;
use mcp_lockstep_model::{Excuse, Facts};
use mcp_lockstep_spec::rules;
use serde_json::Value;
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
/// The markers of a session are numbered below this.
const FIRST_STAND_IN: u64 = 1 << 40;

#[derive(Clone, Copy)]
pub enum Control {
    /// A new marker stands in for each key such as `__proto__`.
    OrdinaryWord,
    /// Nothing is deleted.
    NoDeletion,
}

impl Control {
    pub const ALL: [Self; 2] = [Self::OrdinaryWord, Self::NoDeletion];

    /// None if it would be the script itself.
    pub fn variant(self, steps: &[&Step], facts: &Facts) -> Option<Vec<Step>> {
        let needed = BTreeSet::from_iter(steps.iter().flat_map(|step| step.needs()));
        let is_spare_deletion = |step: &Step| {
            called_tool(step, facts).is_some_and(|tool| tool.verb == Verb::Delete)
                && step.label.as_deref().is_none_or(|label| !needed.contains(label))
        };
        let changed = steps.iter().enumerate().filter_map(|(index, &step)| match self {
            Self::OrdinaryWord => Some(with_word(step, &stand_in(index))),
            Self::NoDeletion => (!is_spare_deletion(step)).then(|| step.clone()),
        });
        let variant = Vec::from_iter(changed);
        (!variant.iter().eq(steps.iter().copied())).then_some(variant)
    }

    /// Takes back the breaches that the runs of this control explain.
    pub fn excuse(
        self,
        verdicts: &mut Verdicts,
        as_written: &[Trace],
        controls: &[Trace],
        facts: &Facts,
    ) {
        let (excuse, is_explained): (_, &dyn Fn(&Breach) -> bool) = match self {
            Self::OrdinaryWord => (STORES_NO_WORD, &|it| {
                it.violation.cause == KEY_IS_LOST && !shows_stand_in(it, &controls[0], facts)
            }),
            Self::NoDeletion => (MAY_BE_MARKED_AS_DELETED, &|it| {
                it.violation.rule.id == rules::TOOLS_DELETED_SERVED.id
                    && reads_otherwise(it, as_written, controls, facts)
            }),
        };
        let explained = verdicts.breaches.extract_if(.., |it| is_explained(it));
        verdicts.unverified.extend(explained.map(|it| (it.violation.rule, excuse)));
    }
}

fn stand_in(step: usize) -> String {
    marker::numbered(FIRST_STAND_IN + step as u64)
}

fn with_word(step: &Step, word: &str) -> Step {
    fn replace(value: &mut Value, word: &str) {
        match value {
            Value::String(text) if PROTOTYPE_KEYS.contains(&text.as_str()) => *text = word.into(),
            Value::Array(items) => items.iter_mut().for_each(|it| replace(it, word)),
            Value::Object(members) => members.values_mut().for_each(|it| replace(it, word)),
            _ => {}
        }
    }
    let mut step = step.clone();
    if let Action::Send(message) = &mut step.action
        && let Some(arguments) = message.pointer_mut("/params/arguments")
    {
        replace(arguments, word);
    }
    step
}

fn shows_stand_in(breach: &Breach, control: &Trace, facts: &Facts) -> bool {
    let words = Vec::from_iter(breach.steps.iter().map(|step| stand_in(*step)));
    let calls = Call::all_in(control, facts);
    calls.iter().flat_map(Call::markers_recalled).any(|marker| words.contains(marker))
}

/// Whether the read that shows the breach has another reply in the control.
fn reads_otherwise(
    breach: &Breach,
    as_written: &[Trace],
    controls: &[Trace],
    facts: &Facts,
) -> bool {
    let calls = Call::all_in(&as_written[0], facts);
    let Some(read) = calls.iter().find(|it| Some(it.step) == breach.violation.step) else {
        return false;
    };
    let observe = |trace: &Trace| {
        let calls = Call::all_in(trace, facts);
        let same = calls.iter().filter(|it| it.request["id"] == read.request["id"]);
        Observation::of(same, &BTreeMap::new())
    };
    let [own, controls] =
        [as_written, controls].map(|runs| Vec::from_iter(runs.iter().map(observe)));
    !differences(&own, &[controls])[0].is_empty()
}
