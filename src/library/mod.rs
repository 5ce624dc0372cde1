//! The library API. All that is public here is a promise, so it wraps the engine's types.

mod checker;
mod outcome;
mod script;
mod strategy;

pub use checker::Checker;
pub use outcome::{Error, Finding, Report};
pub use script::Script;
