//! The `_meta` keys of 2026-07-28, and the name and version that the server reports.

use serde_json::{Value, json};

pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub fn server_info() -> Value {
    json!({"name": "specimen", "version": env!("CARGO_PKG_VERSION")})
}
