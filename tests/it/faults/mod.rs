//! The whole product against the specimen: every fault is found, and no legal style is accused.

mod command;
mod found;
mod legal;
mod links;
mod lists;
mod notes;
pub mod rig;
mod snapshot;
