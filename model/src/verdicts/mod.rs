//! What the model says of a trace, and the means by which features say it.

mod breach;
mod collector;
mod excuse;
pub mod judgement;
mod keys;
mod tool_use;

pub use crate::wire::quote;
pub use breach::Breach;
pub use collector::{Collector, Subject, Verdicts};
pub use excuse::Excuse;
pub use judgement::{Judgement, METHOD_TRAIT, Ruling, Service, Violation};
pub(crate) use judgement::{PLAIN_TRAIT, SPLIT_TRAIT, UNDECODABLE_TRAIT, UNPARSEABLE_TRAIT};
pub(crate) use keys::frozen_keys;
pub use keys::{FrozenKey, SharedCause};
pub use tool_use::ToolUse;
