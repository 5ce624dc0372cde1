//! An MCP server on the official Rust SDK, with one planted bug for the fuzz target to find.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use tokio::io::{AsyncRead, AsyncWrite};

const PREVIEW_LENGTH: usize = 5;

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
    /// Returns the start of the text.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn preview(&self, Parameters(Text { text }): Parameters<Text>) -> String {
        // The bug: this counts bytes, so it panics if the cut falls inside a character.
        text[..text.len().min(PREVIEW_LENGTH)].to_owned()
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}
