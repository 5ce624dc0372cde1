//! The library API. Everything public here has to stay stable, so it wraps the engine's types.

mod checker;
mod fuzz_target;
mod outcome;
mod panics;
mod script;
mod strategy;

pub use checker::Checker;
pub use fuzz_target::{Clock, FuzzTarget};
pub use outcome::{Error, Finding, Report};
pub use script::Script;
