//! Runs a tool for a task, and turns what the tool sends into the task's state.

use crate::call::{Call, Output, OutputSender, emit};
use crate::session::Session;
use crate::task_store::{RELATED, Task, Tasks};
use crate::wire::{Request, RpcError, notification};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

/// Even the quickest task can be seen at work.
const SHORTEST_WORK: Duration = Duration::from_millis(5);
/// How long the fault lets a task stay `input_required` after it has its answer.
const STUCK: Duration = Duration::from_secs(3);

/// A copy of the call with these params, whose output the task reads.
fn work_for(call: &Call, params: Value) -> (Arc<Call>, UnboundedReceiver<Output>) {
    let (sender, outputs) = unbounded_channel();
    let request = Request { id: call.id.clone(), method: "tools/call".into(), params };
    (Arc::new(Call::new(request, call.revision, call.config.clone(), sender)), outputs)
}

impl Session {
    /// Gives the result that hands the task to the client.
    pub(super) fn create_task(&mut self, call: &Call) -> Value {
        let (work, outputs) = work_for(call, call.params.clone());
        let task = Task::new(work.clone(), self.tasks.next_number());
        let (number, mut report) = (task.number, task.report());
        self.tasks.live().push(task);
        self.run_tool(number, &work, outputs);
        if !call.is_modern() {
            return json!({"task": report});
        }
        report["resultType"] = json!("task");
        report
    }

    /// In the extension, calls the tool again with the input that it asked for.
    pub(super) fn continue_task(&mut self, number: u64, earlier: &Call, responses: &Value) {
        let mut params = earlier.params.clone();
        params["inputResponses"] = responses.clone();
        let (work, outputs) = work_for(earlier, params);
        self.tasks.update(number, |task| {
            task.work = work.clone();
            task.set_status("working");
        });
        self.run_tool(number, &work, outputs);
    }

    fn run_tool(&mut self, number: u64, work: &Arc<Call>, outputs: UnboundedReceiver<Output>) {
        if let Some(answer) = self.call_tool(work).transpose() {
            work.reply(answer);
        }
        // The extension has no notifications from a task's tool.
        let client = self.server_stream.clone().filter(|_| !work.is_modern());
        let is_stuck = work.fault("tasks.input-required:stuck") && work.params["name"] == "ask";
        tokio::spawn(follow(self.tasks.clone(), number, outputs, client, is_stuck));
    }
}

async fn follow(
    tasks: Arc<Tasks>,
    number: u64,
    mut outputs: UnboundedReceiver<Output>,
    client: Option<OutputSender>,
    is_stuck: bool,
) {
    tokio::time::sleep(SHORTEST_WORK).await;
    while let Some(Output::Message(text) | Output::Reply(text, _)) = outputs.recv().await {
        let message: Value = serde_json::from_str(&text).unwrap_or_default();
        if is_stuck && message.get("method").is_none() {
            tokio::time::sleep(STUCK).await;
        }
        tasks.update(number, |task| {
            let before = task.status;
            match (message.get("method"), message.get("id")) {
                (Some(_), Some(_)) => task.ask(message),
                (Some(_), None) => task.pass_on(message, client.as_ref()),
                (None, _) => task.finish(&message),
            }
            if let Some(client) = client.as_ref().filter(|_| task.status != before) {
                emit(
                    client,
                    Output::Message(notification("notifications/tasks/status", task.report())),
                );
            }
        });
    }
}

impl Task {
    fn ask(&mut self, mut request: Value) {
        if self.outcome.is_some() {
            return;
        }
        if !self.work.fault("tasks.related:request") {
            request["params"]["_meta"][RELATED] = json!({"taskId": self.id});
        }
        if self.work.fault("tasks.client-capability") {
            request["params"]["task"] = json!({});
        }
        if !self.work.fault("tasks.input-required") {
            self.set_status("input_required");
        }
        self.queued.push(request.to_string());
        self.deliver();
    }

    fn pass_on(&self, mut notice: Value, client: Option<&OutputSender>) {
        notice["params"]["_meta"][RELATED] = json!({"taskId": self.id});
        if let Some(client) =
            client.filter(|_| self.outcome.is_none() || self.work.fault("progress.token:task"))
        {
            emit(client, Output::Message(notice.to_string()));
        }
    }

    fn finish(&mut self, response: &Value) {
        let is_modern = self.work.is_modern();
        let overwrites =
            self.work.fault(if is_modern { "tasks.status-kept" } else { "tasks.status-final" });
        let asks_for_input = response["result"]["resultType"] == "input_required";
        if self.outcome.is_some() && (!overwrites || asks_for_input) {
            return;
        }
        match response.get("result") {
            Some(result) if asks_for_input => {
                self.input_requests = result["inputRequests"].clone();
                self.set_status("input_required");
            }
            Some(_) if self.work.fault("tasks.input-keys") && self.input_requests.is_object() => {
                let requests =
                    self.input_requests.as_object_mut().into_iter().flat_map(|it| it.values_mut());
                requests.for_each(|request| *request = json!({"method": "roots/list"}));
                self.set_status("input_required");
            }
            // The extension keeps `failed` for JSON-RPC errors.
            Some(result) if result["isError"] == true && !is_modern => {
                self.end("failed", Ok(result.clone()))
            }
            Some(result) => self.end("completed", Ok(result.clone())),
            None => {
                let error = &response["error"];
                let (code, message) = (error["code"].as_i64(), error["message"].as_str());
                let error = RpcError::new(code.unwrap_or_default(), message.unwrap_or_default());
                self.end(
                    "failed",
                    Err(RpcError { data: response["error"].get("data").cloned(), ..error }),
                );
            }
        }
    }
}
