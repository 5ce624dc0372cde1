//! What a server's tools are for and what they do, worked out from their listings and replies alone.

pub mod behaviour;
pub mod breach;
pub mod call;
pub mod comparison;
pub mod experiments;
pub mod listing;
pub mod marker;
pub mod names;
pub mod observation;
pub mod reply;
mod state_change;
