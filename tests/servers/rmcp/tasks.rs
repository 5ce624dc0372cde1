//! The tasks extension on the official Rust SDK, with the SDK's own task manager.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelTaskParams, ContentBlock,
    CreateTaskResult, ErrorData, GetTaskParams, GetTaskResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, UpdateTaskParams,
};
use rmcp::service::RequestContext;
use rmcp::task_manager::{TaskContext, TaskExit, TaskManager, TaskOptions};
use rmcp::{RoleServer, ServerHandler};
use serde_json::json;

type Context = RequestContext<RoleServer>;

/// Runs the tools of the plain server as tasks, for a client that declares the extension.
#[derive(Clone, Default)]
pub struct Server {
    plain: crate::server::Server,
    tasks: TaskManager,
}

async fn confirm(task: &TaskContext) -> Result<(), TaskExit> {
    let params =
        json!({"message": "Go on?", "requestedSchema": {"type": "object", "properties": {}}});
    let request = serde_json::from_value(json!({"method": "elicitation/create", "params": params}))
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    task.request_input("go-on", request).await.map(drop)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tasks().build())
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        self.plain.list_tools(page, context).await
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(client) = context.client_capabilities().filter(|it| it.supports_tasks()) else {
            return self.plain.call_tool(request, context).await;
        };
        let asks = request.name == "echo" && client.elicitation.is_some();
        let plain = self.plain.clone();
        let task = self.tasks.spawn(TaskOptions::new(), move |task| {
            Box::pin(async move {
                if asks {
                    confirm(&task).await?;
                }
                tokio::select! {
                    () = task.cancelled() => Err(TaskExit::Cancelled),
                    response = plain.call_tool(request, context) => match response? {
                        CallToolResponse::Complete(result) => Ok(result),
                        _ => Ok(CallToolResult::error(vec![ContentBlock::text("no result")])),
                    },
                }
            })
        });
        Ok(CallToolResponse::Task(CreateTaskResult::new(task)))
    }

    async fn get_task(&self, asked: GetTaskParams, _: Context) -> Result<GetTaskResult, ErrorData> {
        self.tasks.get_task(&asked.task_id).map(GetTaskResult::new)
    }

    async fn update_task(&self, asked: UpdateTaskParams, _: Context) -> Result<(), ErrorData> {
        self.tasks.update_task(&asked.task_id, asked.input_responses)
    }

    async fn cancel_task(&self, asked: CancelTaskParams, _: Context) -> Result<(), ErrorData> {
        self.tasks.cancel_task(&asked.task_id)
    }
}
