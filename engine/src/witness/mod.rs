//! What other servers do in the same case. Witnesses inform a verdict; they do not vote on it.

mod live;
mod outcome;
mod record;
mod recorded;
mod sdk_guess;

pub use record::record;
pub use recorded::recorded;

use crate::settings::Settings;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Facts, Violation};
use mcp_lockstep_spec::sdk::{self, Recording};

/// The recorded SDKs, and the user's `--witness` commands.
pub struct Witnesses {
    /// The SDK that the target seems to be built on.
    own_sdk: Option<&'static Recording>,
    live: Vec<live::Witness>,
}

impl Witnesses {
    /// Starts nothing yet. `facts` are the target's.
    pub fn new(settings: &Settings, facts: &Facts) -> Self {
        let witness = |command| live::Witness::new(command, settings);
        Self {
            own_sdk: sdk_guess::guess(sdk::recordings(), &settings.target, facts),
            live: settings.witnesses.iter().map(witness).collect(),
        }
    }

    /// Lines of evidence for a repro and its run. There is no violation behind an unmet `expect`.
    pub async fn evidence(
        &self,
        repro: &Script,
        trace: &Trace,
        violation: Option<&Violation>,
    ) -> Vec<String> {
        let compare = |seen| recorded::compare(sdk::recordings(), self.own_sdk, seen, trace);
        let mut lines = violation.map(compare).unwrap_or_default();
        for witness in &self.live {
            lines.push(witness.evidence(repro, trace, violation).await);
        }
        lines
    }

    /// Ends the live witnesses' processes.
    pub async fn shutdown(&self) {
        for witness in &self.live {
            witness.shutdown().await;
        }
    }
}
