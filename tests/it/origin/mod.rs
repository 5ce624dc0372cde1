//! Whose bug a finding is, and the gate that follows from it. The real SDK here is rmcp.

mod gate;
mod init;
mod planted;
mod records;

use crate::support::*;
use serde_json::json;

/// A script that initializes twice, which every recorded SDK but Go's accepts.
fn twice() -> String {
    let client = json!({"name": "c", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    lines([request(1, "initialize", params.clone()), initialized, request(2, "initialize", params)])
}

/// The URL of a bare rmcp server, which serves until the runtime is dropped.
fn rmcp_over_http() -> (tokio::runtime::Runtime, String) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    runtime.spawn(rmcp_http::serve(rmcp_server::Server::default(), listener));
    (runtime, url)
}
