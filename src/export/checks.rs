//! What a test can ask of its notes.

use super::Call;
use super::notes::{self, Note, Pattern};

#[derive(PartialEq)]
pub enum Check {
    Expect {
        claim: String,
        pattern: Pattern,
    },
    /// At most `tolerated` notes match.
    Forbid {
        claim: String,
        tolerated: usize,
        pattern: Pattern,
    },
    /// The next claim is checked only if a note matches.
    Provided(Pattern),
    /// The next claim is checked only if no note matches.
    Unless(Pattern),
    /// Gives a matching note time to come, if the next claim is to be checked.
    Await(Pattern),
}

impl Check {
    pub fn answered(number: usize) -> Self {
        let pattern = vec![notes::step(number), "answered".into()];
        Self::Expect { claim: format!("step {number} is answered"), pattern }
    }

    pub fn fails_on(&self, notes: &[Note]) -> bool {
        match self {
            Self::Expect { pattern, .. } => count(notes, pattern) == 0,
            Self::Forbid { tolerated, pattern, .. } => count(notes, pattern) > *tolerated,
            Self::Provided(_) | Self::Unless(_) | Self::Await(_) => false,
        }
    }

    /// Whether both expect the same.
    pub fn is_like(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Expect { pattern, .. }, Self::Expect { pattern: other, .. }) if pattern == other)
    }

    pub fn call(self) -> Call {
        match self {
            Self::Expect { claim, pattern } => Call::new("expect").text(claim).list(pattern),
            Self::Forbid { claim, tolerated, pattern } => {
                Call::new("forbid").text(claim).number(tolerated).list(pattern)
            }
            Self::Provided(pattern) => Call::new("provided").list(pattern),
            Self::Unless(pattern) => Call::new("unless").list(pattern),
            Self::Await(pattern) => Call::new("wait_for").number(0).list(pattern),
        }
    }
}

pub fn count(notes: &[Note], pattern: &[String]) -> usize {
    notes.iter().filter(|note| note.matches(pattern)).count()
}
