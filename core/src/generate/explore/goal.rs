//! How long an exploration goes on, and which generated cases are explorations.

use crate::profile::Profile;
use crate::tools::listing::Listing;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Ends when every tool has succeeded or has been given up.
    ReachEachTool,
    /// Makes this many calls besides the reads around them, some with awkward values.
    Calls(usize),
}

impl Goal {
    /// The goal of the generated case with this index, if that case is an exploration. They are
    /// frequent where tools write, or have yet to succeed.
    pub fn of_case(index: u64, profile: &Profile) -> Option<Self> {
        let needs_more = |name: &String| {
            let score = profile.links.tool(name);
            (score.successes == 0 && score.failures > 0)
                || Listing::find(&profile.facts, name).is_some_and(|it| !it.is_reader())
        };
        let is_turn = index == 4
            || index.is_multiple_of(96)
            || (index.is_multiple_of(2) && profile.callable.iter().any(needs_more));
        let calls = (3 * profile.callable.len()).clamp(24, 150);
        (is_turn && !profile.callable.is_empty()).then_some(Self::Calls(calls))
    }
}
