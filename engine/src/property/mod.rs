//! Properties: claims about a server that are decided by running a script once or several times.
//!
//! A property says which runs it needs and judges their traces together. Confirming, shrinking,
//! repros and reports are the same for every property.

mod agreement;
mod conformance;
mod definition;
mod evaluator;
mod tools;

pub use agreement::{Agreement, Reference};
pub use conformance::Conformance;
pub use definition::{Outcome, Property, Run};
pub use evaluator::Evaluator;
pub use tools::{KeepsContract, Rigour, ToolBehaviour, for_script};
