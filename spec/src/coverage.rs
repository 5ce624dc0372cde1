//! What became of each normative statement of the specification. The labels are model-labelled.

use crate::rules;
use std::collections::BTreeSet;

/// Why no rule claims a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    OtherParty,
    Unobservable,
}

impl Reason {
    pub const ALL: [Self; 2] = [Self::OtherParty, Self::Unobservable];

    pub const fn describe(self) -> &'static str {
        match self {
            Self::OtherParty => "bind another party",
            Self::Unobservable => "cannot be seen on the wire",
        }
    }
}

/// Statements that are set aside for one reason.
#[derive(Debug)]
pub struct Group {
    pub reason: Reason,
    pub note: &'static str,
    pub statements: &'static [&'static str],
}

pub static SET_ASIDE: &[Group] = include!(concat!(env!("OUT_DIR"), "/set_aside.rs"));

/// How many statements some rule claims.
pub fn claimed() -> usize {
    let claims = rules::ALL.iter().flat_map(|rule| rule.claims);
    claims.collect::<BTreeSet<_>>().len()
}

pub fn set_aside(reason: Reason) -> usize {
    let groups = SET_ASIDE.iter().filter(|group| group.reason == reason);
    groups.map(|group| group.statements.len()).sum()
}

pub fn total() -> usize {
    claimed() + Reason::ALL.map(set_aside).iter().sum::<usize>()
}

/// The counts in one sentence.
pub fn summary() -> String {
    let rest = Reason::ALL.map(|reason| format!("{} {}", set_aside(reason), reason.describe()));
    format!(
        "Of the specification's {} normative statements, {} are claimed by a rule, {} (model-labelled).",
        total(),
        claimed(),
        rest.join(", "),
    )
}
