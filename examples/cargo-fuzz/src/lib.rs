//! An MCP server on the official Rust SDK, with one planted bug for the fuzz target to find.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use tokio::io::{AsyncRead, AsyncWrite};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Text {
    text: String,
}

#[derive(Clone)]
struct Server;

/// Serves one connection until it closes.
pub async fn serve(stream: impl AsyncRead + AsyncWrite + Send + 'static) {
    if let Ok(running) = Server.serve(tokio::io::split(stream)).await {
        running.waiting().await.ok();
    }
}

#[tool_router]
impl Server {
    /// Makes the first letter a capital.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn capitalize(&self, Parameters(Text { text }): Parameters<Text>) -> String {
        // The bug: this counts bytes, so it panics unless the first character is ASCII.
        let (first, rest) = text.split_at(text.len().min(1));
        first.to_uppercase() + rest
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}
