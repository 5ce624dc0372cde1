//! The script to export, with the live run that the export is made from.

use super::fault::Fault;
use super::server::Server;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::settings::Settings;

/// The script and one live run of it, from which every form of export is made.
pub struct TracedScript<'a> {
    pub settings: &'a Settings,
    /// The script as it ran, with its secrets filled in.
    pub script: &'a Script,
    /// The script as it may be shown, with a hole for each secret.
    pub masked: Script,
    /// For a repro, a run that showed the fault.
    pub trace: &'a Trace,
    /// None for a pin.
    pub fault: Option<Fault<'a>>,
    pub server: Server,
    pub secrets: Secrets,
}
