//! Swarm testing: each case switches whole families of operations on or off.
//!
//! Leaving families out lets the others meet more often, and lets a case get past whatever one of
//! them breaks.

use super::case::OPENING;
use super::choices::Choices;
use super::draft::ScriptDraft;
use super::operations::{FAMILIES, Legality, Operation};

/// One case in this many may hold muted steps.
const UNMUTED_ODDS: usize = 64;

pub struct Swarm {
    /// The operations that apply and are not risky, each with whether it is switched on.
    ordinary: Vec<(&'static Operation, bool)>,
    risky: Vec<&'static Operation>,
    avoids_muted: bool,
}

impl Swarm {
    pub fn new(draft: &ScriptDraft<'_>, mut choices: Choices) -> Self {
        let avoids_muted = !choices.one_in(UNMUTED_ODDS);
        let is_legal_only = !choices.one_in(2);
        let eighths_on = choices.one_of([5, 3, 7]);
        let (mut ordinary, mut risky) = (Vec::new(), Vec::new());
        for family in FAMILIES {
            let is_on = choices.below(8) < eighths_on;
            for operation in family.iter().filter(|operation| operation.applies(draft)) {
                match operation.legality(draft) {
                    Legality::Legal => ordinary.push((operation, is_on)),
                    Legality::Illegal => ordinary.push((operation, is_on && !is_legal_only)),
                    Legality::Risky => risky.push(operation),
                }
            }
        }
        Self { ordinary, risky, avoids_muted }
    }

    /// Draws from all the operations first, and again only if that one is off. The odds are those
    /// of one draw from the enabled ones, but switching a family off replaces only its own steps.
    pub fn play_ordinary(&self, draft: &mut ScriptDraft<'_>) {
        let first = draft.choices.weighted(&self.ordinary, |(operation, _)| operation.weight);
        let enabled = first.filter(|(_, is_on)| *is_on).or_else(|| {
            let weight = |&(it, is_on): &(&Operation, bool)| if is_on { it.weight } else { 0 };
            draft.choices.weighted(&self.ordinary, weight)
        });
        self.play(draft, enabled.map(|(operation, _)| *operation));
    }

    pub fn play_risky(&self, draft: &mut ScriptDraft<'_>) {
        let chosen = draft.choices.weighted(&self.risky, |operation| operation.weight);
        self.play(draft, chosen.copied());
    }

    fn play(&self, draft: &mut ScriptDraft<'_>, operation: Option<&Operation>) {
        match operation {
            Some(operation) => self.unless_muted(draft, |draft| operation.play(draft)),
            None => draft.check_liveness(),
        }
    }

    /// Removes all the steps that `play` adds if any of them is muted.
    pub fn unless_muted(
        &self,
        draft: &mut ScriptDraft<'_>,
        play: impl FnOnce(&mut ScriptDraft<'_>),
    ) {
        let start = draft.steps.len();
        play(draft);
        let mut added = draft.steps[start..].iter().filter(|step| step.tag != OPENING);
        if self.avoids_muted && added.any(|step| draft.profile.is_muted(step)) {
            draft.steps.truncate(start);
        }
    }
}
