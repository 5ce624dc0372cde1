//! What other servers do in the same case. Witnesses inform a verdict; they do not vote on it.

use crate::script::Script;
use crate::settings::Settings;
use crate::trace::Trace;
use mcp_lockstep_model::{Facts, Violation};

/// What each recorded SDK does where `rule` applies, a line each.
pub fn recorded(_rule: &str) -> Vec<String> {
    Vec::new()
}

/// The recorded SDKs, and the user's `--witness` commands.
pub struct Witnesses {}

impl Witnesses {
    /// Starts nothing yet. `facts` are the target's.
    pub fn new(_settings: &Settings, _facts: &Facts) -> Self {
        Self {}
    }

    /// Lines of evidence for a repro and its run. There is no violation behind an unmet `expect`.
    pub async fn evidence(
        &self,
        _repro: &Script,
        _trace: &Trace,
        _violation: Option<&Violation>,
    ) -> Vec<String> {
        Vec::new()
    }

    /// Ends the live witnesses' processes.
    pub async fn shutdown(&self) {}
}
