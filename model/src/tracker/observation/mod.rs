//! What the tracker tells the features.

mod excuses;
mod kinds;
mod presence;
mod reply;
mod standing;
mod tasks;

pub use excuses::{DECLINED, GENERAL_CODE, INEXACT, NO_CURRENT_LISTING, OTHER_FLAW, UNATTRIBUTED};
pub use kinds::{Awaited, Dropped, Http, Incoming, Observation, Stray, Subscription};
pub use presence::Presence;
pub use reply::Reply;
pub use standing::{Obligation, Standing};

use super::state::History;
use crate::verdicts::{Excuse, Subject, Violation};

/// Receives the observations of an event, in order.
pub trait Observer {
    /// `subject` is the client action that the observation is about.
    fn observe(&mut self, history: &History, subject: Subject, observation: Observation<'_>);

    /// Something happened that is excused as a whole, so no feature needs to see it.
    fn excuse(&mut self, excuse: Excuse);

    /// The violations so far. A failure that has been reported may explain a later one.
    fn violations(&self) -> &[Violation];

    /// The index of the event being tracked.
    fn event(&self) -> usize;
}
