//! What the fuzz targets do with their bytes. Each function panics on a finding.

mod events;
mod parsers;
mod servers;

pub use events::monitor;
pub use parsers::{framing, script, sse, transcript};
pub use servers::{rmcp, specimen};
