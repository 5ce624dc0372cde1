//! A small server on the official Rust SDK: two tools, a resource and a prompt.

use rmcp::handler::server::router::{prompt::PromptRouter, tool::ToolRouter};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    ErrorData, ListResourcesResult, PaginatedRequestParams, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, Role, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt, schemars};
use rmcp::{prompt, prompt_handler, prompt_router, tool, tool_handler, tool_router};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};

const GREETING: &str = "note://greeting";
const LONGEST_WAIT_MS: u64 = 2000;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Text {
    text: String,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pause {
    ms: u64,
}

#[derive(Clone)]
pub struct Server {
    tools: ToolRouter<Self>,
    prompts: PromptRouter<Self>,
}

impl Default for Server {
    fn default() -> Self {
        Self { tools: Self::tool_router(), prompts: Self::prompt_router() }
    }
}

/// Serves one connection until it closes, or until the SDK gives up on it.
pub async fn serve(stream: impl AsyncRead + AsyncWrite + Send + 'static) {
    match Server::default().serve(tokio::io::split(stream)).await {
        Ok(running) => drop(running.waiting().await),
        Err(refusal) => eprintln!("{refusal}"),
    }
}

#[tool_router]
impl Server {
    /// Returns the text.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn echo(&self, Parameters(Text { text }): Parameters<Text>) -> String {
        text
    }

    /// Sleeps, for two seconds at most.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn wait(&self, Parameters(Pause { ms }): Parameters<Pause>) -> String {
        tokio::time::sleep(Duration::from_millis(ms.min(LONGEST_WAIT_MS))).await;
        "done".into()
    }
}

#[prompt_router]
impl Server {
    /// Asks for a summary of the text.
    #[prompt]
    async fn summarise(&self, Parameters(Text { text }): Parameters<Text>) -> Vec<PromptMessage> {
        let request = format!("Summarise: {text}");
        vec![PromptMessage::new_text(Role::User, request)]
    }
}

#[tool_handler(router = self.tools)]
#[prompt_handler(router = self.prompts)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let offer = ServerCapabilities::builder().enable_tools();
        ServerConfig::new(offer.enable_prompts().enable_resources().build())
    }

    async fn list_resources(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let greeting = Resource::new(GREETING, "greeting");
        Ok(ListResourcesResult::with_all_items(vec![greeting]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != GREETING {
            return Err(ErrorData::resource_not_found("no such resource", None));
        }
        let contents = ResourceContents::text("hello", GREETING);
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
