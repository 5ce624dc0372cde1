//! Learns what a server speaks and offers, in throwaway processes and sessions.

use crate::failure::Failure;
use crate::profile::Profile;
use crate::runner::{RunOptions, Runner};
use crate::script::Script;
use crate::settings::Settings;
use crate::trace::Trace;

pub struct Probed {
    /// Speaks the transport that the probe found.
    pub runner: Runner,
    /// With the facts learned, and calibrated time-outs.
    pub options: RunOptions,
    pub profile: Profile,
    /// The probe's own cases, judged again with all the facts.
    pub cases: Vec<(Script, Trace)>,
}

pub async fn probe(_runner: &Runner, _settings: &Settings) -> Result<Probed, Failure> {
    todo!()
}
