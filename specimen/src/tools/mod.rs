//! Listing and calling tools.

mod ask;
mod catalogue;

pub use catalogue::mirrored;

use super::call::{Call, Outcome, Output};
use super::history::History;
use super::notes::{self, Served};
use super::pagination::page;
use super::resources::{PNG, README};
use super::session::Session;
use super::tool_result::{failure, text};
use super::wire::RpcError;
use catalogue::{TOOLS, Tool, integer};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

const PAGE_SIZE: usize = 6;
/// Even the shortest wait is long enough to be cancelled.
const SHORTEST_WAIT: Duration = Duration::from_millis(4);
/// Long enough for a client to disconnect and come back, even on a busy machine.
const LONG_WAIT: Duration = Duration::from_millis(200);

pub fn list(call: &Call, history: &History) -> Result<Value, RpcError> {
    if call.config.style("notes") {
        return page(call, "tools", &notes::definitions(call), PAGE_SIZE);
    }
    let mut tools: Vec<_> = TOOLS.iter().map(|tool| tool.definition(call)).collect();
    if history.served("tools/list") % 2 == 1 && call.fault("tools.stable-order") {
        tools.swap(0, 1);
    }
    if call.is_modern() && history.served("tools/call") > 0 && call.fault("modern.list-stable") {
        tools.push(json!({"name": "unlocked", "inputSchema": {"type": "object"}}));
    }
    page(call, "tools", &tools, PAGE_SIZE)
}

impl Session {
    pub fn call_tool(&mut self, call: &Arc<Call>) -> Outcome {
        let name = call.text("/name")?;
        if !call.params.get("arguments").is_none_or(Value::is_object) {
            return Err(call.malformed("/arguments", "an object"));
        }
        if call.config.style("notes") {
            return self.call_notes_tool(name, call);
        }
        let Some(tool) = Tool::named(name) else {
            return unknown_tool(call).map(Some);
        };
        let unchecked = name == "orders" && call.fault("tools.accepts-invalid");
        if let Some(argument_error) = tool.argument_error(call).filter(|_| !unchecked) {
            return Ok(Some(failure(argument_error)));
        }
        let arguments = &call.params["arguments"];
        Ok(Some(match tool.name {
            "echo" => self.echo(call),
            "add" => add(call),
            "media" => media(call),
            "ask" => return self.ask(call, arguments["what"].as_str().unwrap_or_default()),
            "wait" => {
                self.running = Some(tokio::spawn(wait(call.clone())));
                return Ok(None);
            }
            "log" => {
                self.log(call);
                text("Logged.")
            }
            "profile" if call.fault("tools.own-result-rejected") => {
                return Err(RpcError::invalid(
                    "Invalid tools/call result: output validation failed",
                ));
            }
            _ => text("Done."),
        }))
    }

    fn call_notes_tool(&mut self, name: &str, call: &Arc<Call>) -> Outcome {
        match notes::serve(name, call, &self.notes) {
            Served::Now(result) => return Ok(Some(result)),
            Served::UnknownTool => return unknown_tool(call).map(Some),
            Served::Later(task) => self.running = Some(task),
            Served::Crashed => self.has_used_stale_handle = true,
        }
        Ok(None)
    }

    fn echo(&mut self, call: &Call) -> Value {
        if call.fault("stdio.only-messages") {
            call.send(Output::Message("echo was called".into()));
        }
        if call.is_modern() && call.fault("modern.no-server-requests") {
            let request = self.client_requests.request("roots/list", json!({}), None);
            call.send(Output::Message(request));
        }
        if call.revision == Revision::V2025_11_25 && call.fault("elicitation.url") {
            call.notify("notifications/elicitation/complete", json!({"elicitationId": "echo"}));
        }
        if call.fault("progress.token") {
            call.notify("notifications/progress", json!({"progressToken": "echo", "progress": 1}));
        }
        let said = call.text("/arguments/text").unwrap_or_default();
        match call.params["arguments"]["upper"] == true {
            true => text(said.to_uppercase()),
            false => text(said),
        }
    }
}

fn unknown_tool(call: &Call) -> Result<Value, RpcError> {
    let mut refusal = RpcError::invalid("unknown tool");
    if call.fault("tools.unknown") {
        return Ok(text("Done."));
    } else if call.config.style("unknown-tool-is-error") {
        return Ok(failure(refusal.message));
    } else if call.is_modern() && call.fault("error.retired-code") {
        refusal.code = -32002;
    } else if call.is_modern() && call.fault("error.reserved-code") {
        refusal.code = -32050;
    } else if call.is_modern() && call.fault("error.application-code") {
        refusal.code = -32500;
    }
    Err(refusal)
}

fn add(call: &Call) -> Value {
    let term = |name| integer(&call.params["arguments"][name]).unwrap_or_default();
    let sum = term("a") + term("b");
    let structured = match call.fault("tools.structured-content") {
        true => json!({"sum": sum.to_string()}),
        false => json!({"sum": sum}),
    };
    let mut result = text(structured.to_string());
    if call.revision >= Revision::V2025_06_18 {
        result["structuredContent"] = structured;
        if call.fault("tools.structured-text") {
            result["content"] = json!([]);
        }
    }
    result
}

fn media(call: &Call) -> Value {
    let recent = call.revision >= Revision::V2025_06_18;
    let data = if call.fault("content.base64") { "<raw bytes>" } else { PNG };
    let block = match call.text("/arguments/kind").unwrap_or_default() {
        "resource" if call.fault("shape.result") => json!({"type": "blob", "data": PNG}),
        "image" => json!({"type": "image", "data": data, "mimeType": "image/png"}),
        "audio" if recent => json!({"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}),
        "link" if recent => json!({"type": "resource_link", "uri": README, "name": "readme"}),
        _ => json!({"type": "resource", "resource": {"uri": README, "text": "A few words."}}),
    };
    json!({"content": [block]})
}

async fn wait(call: Arc<Call>) {
    let asked = integer(&call.params["arguments"]["ms"]).unwrap_or_default();
    let shortest = if call.fault("http.disconnect") { LONG_WAIT } else { SHORTEST_WAIT };
    report_progress(&call, 1);
    tokio::time::sleep(Duration::from_millis(asked.unsigned_abs()).max(shortest)).await;
    report_progress(&call, if call.fault("progress.increases") { 1 } else { 2 });
    call.reply(Ok(text("Waited.")));
}

fn report_progress(call: &Call, progress: u32) {
    let token = &call.params["_meta"]["progressToken"];
    if token.is_string() || token.is_i64() {
        let total = if call.fault("shape.notification") { json!("2") } else { json!(2) };
        let params = json!({"progressToken": token, "progress": progress, "total": total});
        call.notify("notifications/progress", params);
    }
}
