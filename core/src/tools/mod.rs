//! What a server's tools are for and what they do, worked out from their listings and replies alone.

pub mod behaviour;
pub mod breach;
pub mod call;
mod call_records;
pub mod comparison;
pub mod experiments;
mod failed_read;
pub mod listing;
pub mod marker;
pub mod names;
pub mod observation;
pub mod reply;
mod state_change;

use comparison::Contract;
use mcp_lockstep_spec::Rule;

/// The rules that depend on what the server has stored.
pub fn rules_on_state() -> impl Iterator<Item = &'static Rule> {
    Contract::ALL.map(Contract::rule).into_iter().chain(behaviour::RULES_ON_STATE)
}
