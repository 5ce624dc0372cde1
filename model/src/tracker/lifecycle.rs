//! The lifecycle as a transition table.

use mcp_lockstep_spec::Rule;
use mcp_lockstep_spec::rules::{
    HTTP_SESSION_ENDED, LIFECYCLE_EARLY_PING, LIFECYCLE_HANDSHAKE_SERVED, LIFECYCLE_INIT_ONCE,
    LIFECYCLE_PRE_HANDSHAKE_REFUSAL, LIFECYCLE_REQUEST_SERVED, META_REQUIRED,
    MODERN_REQUEST_SERVED, PING_ANSWERED,
};
use std::collections::{BTreeMap, VecDeque};

/// Where one stdio process or one HTTP session stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    /// Nothing has been served yet.
    Fresh,
    /// `initialize` succeeded, and `notifications/initialized` is still to come.
    Greeted,
    Ready,
    /// Requests with their own `_meta` were sent, and there has been no handshake.
    Stateless,
    /// The HTTP session was deleted.
    Ended,
}

/// What a client message is to the lifecycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// A well-formed `initialize` that names a published handshake revision.
    Initialize,
    /// A well-formed `initialize` that names any other version.
    InitializeUnknown,
    /// An `initialize` whose params are malformed.
    InitializeMalformed,
    Initialized,
    Ping,
    /// Any other request without per-request `_meta`.
    Request,
    /// Any other notification.
    Notification,
    /// A request whose `_meta` is complete and names 2026-07-28.
    Modern,
    /// A request whose `_meta` names another version, or lacks a required member.
    ModernMalformed,
    /// HTTP DELETE of the session.
    Delete,
}

/// The outcomes that a row permits, and the rule that forbids the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    Serve(&'static Rule),
    Refuse(&'static Rule),
    /// Unspecified: serving and refusing are both right.
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub from: Phase,
    pub input: Input,
    pub duty: Duty,
    /// The phase after the input is served. A refusal leaves `from`.
    pub to: Phase,
}

const fn row(from: Phase, input: Input, duty: Duty, to: Phase) -> Transition {
    Transition { from, input, duty, to }
}

/// A pair that is not listed asks nothing of the server and changes nothing. Reports store row
/// numbers, so new rows go at the end.
#[rustfmt::skip]
pub static TABLE: &[Transition] = {
    use {Duty::*, Input::*, Phase::*};
    &[
        row(Fresh,     Initialize,          Serve(&LIFECYCLE_HANDSHAKE_SERVED),       Greeted),
        row(Fresh,     InitializeUnknown,   Either,                                   Greeted),
        row(Fresh,     InitializeMalformed, Either,                                   Greeted),
        row(Fresh,     Initialized,         Either,                                   Fresh),
        row(Fresh,     Ping,                Serve(&LIFECYCLE_EARLY_PING),             Fresh),
        row(Fresh,     Request,             Refuse(&LIFECYCLE_PRE_HANDSHAKE_REFUSAL), Fresh),
        row(Fresh,     Notification,        Either,                                   Fresh),
        row(Fresh,     Modern,              Serve(&MODERN_REQUEST_SERVED),            Stateless),
        row(Fresh,     ModernMalformed,     Refuse(&META_REQUIRED),                   Stateless),

        row(Greeted,   Initialize,          Refuse(&LIFECYCLE_INIT_ONCE),             Greeted),
        row(Greeted,   InitializeUnknown,   Refuse(&LIFECYCLE_INIT_ONCE),             Greeted),
        row(Greeted,   Initialized,         Either,                                   Ready),
        row(Greeted,   Ping,                Serve(&PING_ANSWERED),                    Greeted),
        row(Greeted,   Request,             Either,                                   Greeted),

        row(Ready,     Initialize,          Refuse(&LIFECYCLE_INIT_ONCE),             Greeted),
        row(Ready,     InitializeUnknown,   Refuse(&LIFECYCLE_INIT_ONCE),             Greeted),
        row(Ready,     InitializeMalformed, Refuse(&LIFECYCLE_INIT_ONCE),             Greeted),
        row(Ready,     Initialized,         Either,                                   Ready),
        row(Ready,     Ping,                Serve(&PING_ANSWERED),                    Ready),
        row(Ready,     Request,             Serve(&LIFECYCLE_REQUEST_SERVED),         Ready),
        row(Ready,     Notification,        Either,                                   Ready),
        row(Ready,     Modern,              Either,                                   Ready),
        row(Ready,     Delete,              Either,                                   Ended),

        row(Stateless, Initialize,          Either,                                   Greeted),
        row(Stateless, Request,             Refuse(&LIFECYCLE_PRE_HANDSHAKE_REFUSAL), Stateless),
        row(Stateless, Modern,              Serve(&MODERN_REQUEST_SERVED),            Stateless),
        row(Stateless, ModernMalformed,     Refuse(&META_REQUIRED),                   Stateless),

        row(Ended,     Ping,                Refuse(&HTTP_SESSION_ENDED),              Ended),
        row(Ended,     Request,             Refuse(&HTTP_SESSION_ENDED),              Ended),
    ]
};

impl Phase {
    pub const ALL: [Self; 5] =
        [Self::Fresh, Self::Greeted, Self::Ready, Self::Stateless, Self::Ended];

    pub(crate) fn row(self, input: Input) -> Option<usize> {
        TABLE.iter().position(|row| row.from == self && row.input == input)
    }

    fn duty(self, input: Input) -> Duty {
        self.row(input).map_or(Duty::Either, |row| TABLE[row].duty)
    }
}

impl Input {
    pub fn is_initialize(self) -> bool {
        matches!(self, Self::Initialize | Self::InitializeUnknown | Self::InitializeMalformed)
    }

    pub fn is_modern(self) -> bool {
        matches!(self, Self::Modern | Self::ModernMalformed)
    }
}

/// The phases that a server may be in. Write order is not processing order, so often several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Phases(u8);

impl Default for Phases {
    fn default() -> Self {
        Self::only(Phase::Fresh)
    }
}

impl Phases {
    pub fn only(phase: Phase) -> Self {
        Self(1 << phase as u8)
    }

    pub fn is(self, phase: Phase) -> bool {
        self == Self::only(phase)
    }

    pub fn contains(self, phase: Phase) -> bool {
        self.0 & Self::only(phase).0 != 0
    }

    pub fn with(self, phase: Phase) -> Self {
        self.union(Self::only(phase))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Phase> {
        Phase::ALL.into_iter().filter(move |phase| self.contains(*phase))
    }

    /// Whether the handshake may not have happened.
    pub fn may_be_unopened(self) -> bool {
        self.contains(Phase::Fresh) || self.contains(Phase::Stateless)
    }

    pub fn after(self, served: Input) -> Self {
        let next = |phase: Phase| phase.row(served).map_or(phase, |row| TABLE[row].to);
        self.iter().map(next).fold(Self(0), Self::with)
    }

    /// A duty holds only if it holds in every possible phase.
    pub fn duty(self, input: Input) -> Duty {
        let duties = self.iter().map(|phase| phase.duty(input));
        let common = duties.reduce(|a, b| if a == b { a } else { Duty::Either });
        common.unwrap_or(Duty::Either)
    }
}

/// For each row of [`TABLE`], breadth first: its index, and the inputs that lead from
/// [`Phase::Fresh`] to it, ending with its own.
pub fn walk() -> Vec<(usize, Vec<Input>)> {
    let mut reached = vec![Phase::Fresh];
    let mut frontier = VecDeque::from([(Phase::Fresh, Vec::new())]);
    let mut paths = Vec::new();
    while let Some((phase, way_here)) = frontier.pop_front() {
        for (index, row) in TABLE.iter().enumerate().filter(|(_, row)| row.from == phase) {
            let path = [way_here.as_slice(), &[row.input]].concat();
            if !reached.contains(&row.to) {
                reached.push(row.to);
                frontier.push_back((row.to, path.clone()));
            }
            paths.push((index, path));
        }
    }
    paths
}

/// The table as a Mermaid state diagram.
pub fn diagram() -> String {
    let mut arrows: BTreeMap<(Phase, Phase), Vec<String>> = BTreeMap::new();
    for (index, _) in walk() {
        let Transition { from, input, duty, to } = TABLE[index];
        let (to, label) = match duty {
            Duty::Serve(_) => (to, format!("{input:?} served")),
            Duty::Refuse(_) => (from, format!("{input:?} refused")),
            Duty::Either => (to, format!("{input:?}")),
        };
        arrows.entry((from, to)).or_default().push(label);
    }
    let lines = arrows
        .iter()
        .map(|((from, to), labels)| format!("    {from:?} --> {to:?}: {}\n", labels.join("<br>")));
    format!("stateDiagram-v2\n    [*] --> Fresh\n{}", lines.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_walk_reaches_every_row_once() {
        let mut rows: Vec<usize> = walk().into_iter().map(|(row, _)| row).collect();
        rows.sort_unstable();
        assert_eq!(rows, (0..TABLE.len()).collect::<Vec<_>>());
    }

    #[test]
    fn no_pair_has_two_rows() {
        for (index, row) in TABLE.iter().enumerate() {
            assert_eq!(row.from.row(row.input), Some(index), "{row:?}");
        }
    }

    #[test]
    fn every_live_phase_has_an_input_that_must_be_served() {
        for phase in Phase::ALL.into_iter().filter(|phase| *phase != Phase::Ended) {
            let serves = |row: &Transition| row.from == phase && matches!(row.duty, Duty::Serve(_));
            assert!(TABLE.iter().any(serves), "{phase:?}");
        }
    }

    #[test]
    fn phases_that_disagree_permit_both_outcomes() {
        let either = Phases::only(Phase::Fresh).with(Phase::Ready);
        assert_eq!(either.duty(Input::Request), Duty::Either);
        let both = Phases::only(Phase::Greeted).with(Phase::Ready);
        assert_eq!(both.duty(Input::Ping), Duty::Serve(&PING_ANSWERED));
    }
}
