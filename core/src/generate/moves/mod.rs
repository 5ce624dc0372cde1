//! The things a client can do in a session. Each module is a family, which a case has on or off.

mod batches;
pub mod calls;
mod cancels;
mod envelopes;
mod framing;
mod headers;
mod ids;
mod lifecycle;
pub mod lists;
mod logging;
mod methods;
mod params;
mod prompts;
mod resources;
mod sessions;
mod subscriptions;

use super::case::Case;

/// In the order of the tour: what sets a session's state comes after what reads it.
pub const FAMILIES: [&[Move]; 16] = [
    lists::MOVES,
    calls::MOVES,
    prompts::MOVES,
    resources::MOVES,
    methods::MOVES,
    ids::MOVES,
    cancels::MOVES,
    logging::MOVES,
    subscriptions::MOVES,
    sessions::MOVES,
    headers::MOVES,
    framing::MOVES,
    params::MOVES,
    batches::MOVES,
    envelopes::MOVES,
    lifecycle::MOVES,
];

/// The name of a tool or a prompt that no server has.
pub const MISSING: &str = "lockstep-missing";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Legal,
    /// The client is at fault, so a check follows that the server still serves.
    Illegal,
    /// Legal, but real servers leave it unanswered, which costs a whole time-out. Ends a case.
    Risky,
}

/// How much of a move the tour plays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touring {
    Never,
    /// Each variant, in the newest revision of each era.
    Newest,
    /// That, and the first variant in each other revision.
    Everywhere,
}

#[derive(Clone, Copy)]
pub struct Move {
    manner: Manner,
    /// The server capability without which the move is illegal.
    capability: Option<&'static str>,
    /// How often the search plays it, beside the other moves that are on.
    pub weight: usize,
    pub touring: Touring,
    pub applies: fn(&Case<'_>) -> bool,
    steps: fn(&mut Case<'_>),
}

impl Move {
    const fn new(manner: Manner, weight: usize, steps: fn(&mut Case<'_>)) -> Self {
        Self {
            manner,
            capability: None,
            weight,
            touring: Touring::Newest,
            applies: |_| true,
            steps,
        }
    }

    const fn legal(weight: usize, steps: fn(&mut Case<'_>)) -> Self {
        Self::new(Manner::Legal, weight, steps)
    }

    const fn illegal(weight: usize, steps: fn(&mut Case<'_>)) -> Self {
        Self::new(Manner::Illegal, weight, steps)
    }

    const fn risky(weight: usize, steps: fn(&mut Case<'_>)) -> Self {
        Self::new(Manner::Risky, weight, steps)
    }

    const fn when(self, applies: fn(&Case<'_>) -> bool) -> Self {
        Self { applies, ..self }
    }

    const fn needs(self, capability: &'static str) -> Self {
        let capability = Some(capability);
        Self { capability, ..self }
    }

    const fn everywhere(self) -> Self {
        let touring = Touring::Everywhere;
        Self { touring, ..self }
    }

    const fn untoured(self) -> Self {
        let touring = Touring::Never;
        Self { touring, ..self }
    }

    pub fn manner(&self, case: &Case<'_>) -> Manner {
        match self.capability {
            Some(capability) if !case.stock.declares(capability) => Manner::Illegal,
            _ => self.manner,
        }
    }

    pub fn play(&self, case: &mut Case<'_>) {
        (self.steps)(case);
        if self.manner(case) == Manner::Illegal {
            case.check_liveness();
        }
    }
}

/// The moves of a family that mean something in this case.
pub fn applicable<'c>(
    family: &'static [Move],
    case: &'c Case<'_>,
) -> impl Iterator<Item = &'static Move> + 'c {
    family.iter().filter(|candidate| (candidate.applies)(case))
}

fn is_legacy(case: &Case<'_>) -> bool {
    !case.is_modern()
}

fn is_modern(case: &Case<'_>) -> bool {
    case.is_modern()
}

fn has_tools(case: &Case<'_>) -> bool {
    !case.stock.tools.is_empty()
}

/// The moves that get a listed prompt or read a listed resource, one for each variant.
pub fn moves_on_listed(case: &Case<'_>) -> Vec<&'static Move> {
    let families = [prompts::MOVES, resources::MOVES];
    families
        .into_iter()
        .filter_map(|family| family.first().filter(|it| (it.applies)(case)))
        .collect()
}
