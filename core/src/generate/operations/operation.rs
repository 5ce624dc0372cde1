//! What an operation is: a function that adds a few steps to a script, and when to use it.

use crate::generate::draft::ScriptDraft;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Legality {
    Legal,
    /// The client breaks the protocol, so a check follows that the server still serves.
    Illegal,
    /// Legal, but real servers leave it unanswered, which costs a whole time-out. It comes last in
    /// a case.
    Risky,
}

/// How much of an operation the tour plays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Toured {
    Never,
    /// Each variant, in the newest revision of each era.
    InNewestRevision,
    /// Each variant in those revisions, and the first variant in each other one.
    InEveryRevision,
}

type AddSteps = fn(&mut ScriptDraft<'_>);
type Precondition = fn(&ScriptDraft<'_>) -> bool;

#[derive(Clone, Copy)]
pub struct Operation {
    legality: Legality,
    /// The server capability without which the operation is illegal.
    capability: Option<&'static str>,
    /// How often the search plays it, relative to the other operations that are on.
    pub weight: usize,
    pub toured: Toured,
    precondition: Precondition,
    add_steps: AddSteps,
}

impl Operation {
    pub const fn legal(weight: usize, add_steps: AddSteps) -> Self {
        Self {
            legality: Legality::Legal,
            capability: None,
            weight,
            toured: Toured::InNewestRevision,
            precondition: |_| true,
            add_steps,
        }
    }

    pub const fn illegal(weight: usize, add_steps: AddSteps) -> Self {
        Self { legality: Legality::Illegal, ..Self::legal(weight, add_steps) }
    }

    pub const fn risky(weight: usize, add_steps: AddSteps) -> Self {
        Self { legality: Legality::Risky, ..Self::legal(weight, add_steps) }
    }

    pub const fn when(self, precondition: Precondition) -> Self {
        Self { precondition, ..self }
    }

    pub const fn needs(self, capability: &'static str) -> Self {
        Self { capability: Some(capability), ..self }
    }

    pub const fn in_every_revision(self) -> Self {
        Self { toured: Toured::InEveryRevision, ..self }
    }

    pub const fn search_only(self) -> Self {
        Self { toured: Toured::Never, ..self }
    }

    pub fn applies(&self, draft: &ScriptDraft<'_>) -> bool {
        (self.precondition)(draft)
    }

    pub fn legality(&self, draft: &ScriptDraft<'_>) -> Legality {
        match self.capability {
            Some(capability) if !draft.inventory.declares(capability) => Legality::Illegal,
            _ => self.legality,
        }
    }

    pub fn play(&self, draft: &mut ScriptDraft<'_>) {
        (self.add_steps)(draft);
        if self.legality(draft) == Legality::Illegal {
            draft.check_liveness();
        }
    }
}

pub fn is_legacy(draft: &ScriptDraft<'_>) -> bool {
    !draft.is_modern()
}

pub fn is_modern(draft: &ScriptDraft<'_>) -> bool {
    draft.is_modern()
}

pub fn has_tools(draft: &ScriptDraft<'_>) -> bool {
    !draft.inventory.tools.is_empty()
}
