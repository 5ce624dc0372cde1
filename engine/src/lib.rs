//! Runs scripts against live servers: transports, targets, confirmation and whole campaigns.

pub mod baseline;
pub mod campaign;
pub mod confirm;
pub mod platform;
pub mod probe;
pub mod property;
pub mod runner;
pub mod saved_trace;
pub mod secrets;
pub mod settings;
pub mod target;
pub mod transport;
pub mod triage;
pub mod witness;
