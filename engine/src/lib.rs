//! Runs scripts against live servers: transports, targets, confirmation and whole campaigns.

pub mod baseline;
pub mod campaign;
pub mod platform;
pub mod probe;
pub mod reduce;
pub mod rehearsal;
pub mod runner;
pub mod secrets;
pub mod settings;
pub mod target;
pub mod transport;
pub mod triage;
pub mod witness;
