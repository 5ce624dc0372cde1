//! What the probe learned.

use super::obstacle::Obstacle;
use crate::property::Reference;
use crate::runner::{RunOptions, Runner};
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;

pub struct Probed {
    /// Speaks the transport that the probe found.
    pub runner: Runner,
    /// With the facts learned, and calibrated time-outs.
    pub options: RunOptions,
    pub profile: Profile,
    /// The probe's own cases, judged again with all the facts.
    pub cases: Vec<(Script, Trace)>,
    /// Why no revision could be spoken. The profile is then only a guess.
    pub obstacle: Option<Obstacle>,
    /// The server to compare with. The profile then holds only what suits both.
    pub against: Option<Reference>,
}

impl Probed {
    /// Whether a case that is made for one of the servers means the same on the other.
    pub fn shares_a_transport(&self) -> bool {
        self.against.as_ref().is_none_or(|it| it.runner.transport() == self.runner.transport())
    }
}
