//! What other servers do in the same case. Witnesses inform a verdict; they do not vote on it.

mod fingerprint;
mod live;
mod origin;
mod outcome;
mod record;
mod recorded;
mod sighting;

pub use origin::{Suspect, attribute, is_about_tools_alone};
pub use record::record;
pub use recorded::recorded;
pub use sighting::Sighting;

use crate::probe::Probed;
use crate::runner::{RunOptions, Runner};
use crate::settings::Settings;
use mcp_lockstep_core::finding::{Attribution, Origin};
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Event, Violation};
use mcp_lockstep_spec::sdk::{self, Recording};
use tokio::sync::OnceCell;

/// The recorded SDKs, and the user's `--witness` commands.
pub struct Witnesses {
    runner: Runner,
    options: RunOptions,
    /// The SDK that the target is built on. It is asked for at the first finding, so that a correct
    /// server is spared the case.
    own_sdk: OnceCell<Option<&'static Recording>>,
    paginates: bool,
    live: Vec<live::Witness>,
}

impl Witnesses {
    /// Starts nothing yet.
    pub fn new(settings: &Settings, probed: &Probed) -> Self {
        let witness = |command| live::Witness::new(command, settings);
        let asks_for_a_page = |event: &Event| {
            matches!(event, Event::Sent { message, .. }
                if message.json().is_some_and(|it| it["params"].get("cursor").is_some()))
        };
        Self {
            runner: probed.runner.clone(),
            options: probed.options.clone(),
            own_sdk: OnceCell::new(),
            paginates: probed.cases.iter().flat_map(|(_, it)| &it.events).any(asks_for_a_page),
            live: settings.witnesses.iter().map(witness).collect(),
        }
    }

    /// Learns the target's SDK, if the violation could be an SDK's. A server that cannot be asked
    /// is asked again at the next finding.
    pub async fn recognise_sdk(&self, violation: &Violation) {
        let ask = async || {
            let seen = fingerprint::take(&self.runner, &self.options).await;
            seen.map(|seen| fingerprint::recognise(sdk::recordings(), &seen))
        };
        if !is_about_tools_alone(violation) {
            self.own_sdk.get_or_try_init(ask).await.ok();
        }
    }

    /// Whose bug it is, and as evidence what the recorded SDKs do.
    pub fn attribute(&self, violation: &Violation, trace: &Trace) -> (Attribution, Vec<String>) {
        let seen = Sighting::new(violation, trace.transport, &trace.events);
        let sdk = self.own_sdk.get().copied().flatten();
        let attribution = attribute(Suspect { sdk, paginates: self.paginates }, &seen);
        let is_authors = attribution.origin == Origin::Server;
        (attribution, if is_authors { Vec::new() } else { recorded::compare(&seen) })
    }

    /// What the live witnesses do with a repro. There is no violation behind an unmet `expect`.
    pub async fn evidence(
        &self,
        repro: &Script,
        trace: &Trace,
        violation: Option<&Violation>,
    ) -> Vec<String> {
        let mut lines = Vec::new();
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
