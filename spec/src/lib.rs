//! What the MCP specification asks of a server, as data.

mod revision;
mod rule;

pub use revision::Revision;
pub use rule::{Binds, Citation, Level, Rule, Transport};
