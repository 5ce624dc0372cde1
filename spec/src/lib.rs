//! What the MCP specification asks of a server, as data.

pub mod coverage;
pub mod errata;
mod revision;
mod rule;
pub mod rules;
pub mod sdk;
pub mod shapes;

pub use revision::Revision;
pub use rule::{Binds, Citation, Level, Rule, SDKS, SdkBehaviour, Transport};
