//! The `tasks/` methods.

use super::negotiation::{are_served, is_task, require_extension};
use crate::call::{Call, Outcome};
use crate::session::Session;
use crate::task_store::{RELATED, Task};
use crate::tool_result::text;
use crate::wire::{INTERNAL_ERROR, INVALID_REQUEST, RpcError};
use serde_json::{Value, json};
use std::sync::Arc;

const PAGE_SIZE: usize = 8;

impl Session {
    /// None for a request that has nothing to do with tasks.
    pub fn serve_tasks(&mut self, call: &Arc<Call>) -> Option<Outcome> {
        if !are_served(&call.config, call.revision) {
            return None;
        }
        Some(match (call.method.as_str(), call.is_modern()) {
            // The ordinary handler refuses malformed params.
            ("tools/call", _) if !is_well_formed(&call.params) => return None,
            ("tools/call", _) => match is_task(call) {
                Ok(is_task) => Ok(Some(is_task.then(|| self.create_task(call))?)),
                Err(refusal) => Err(refusal),
            },
            ("tasks/list", false) => self.list_tasks(call).map(Some),
            ("tasks/get" | "tasks/cancel", _)
            | ("tasks/result", false)
            | ("tasks/update", true) => self.serve_one_task(call),
            _ if call.params.get("task").is_some() && call.fault("tasks.undeclared") => {
                Err(RpcError::new(INVALID_REQUEST, "this request cannot be a task"))
            }
            _ => return None,
        })
    }

    fn serve_one_task(&mut self, call: &Arc<Call>) -> Outcome {
        if call.is_modern() && !call.fault("tasks.capability:methods") {
            require_extension(call)?;
        }
        let related = call.params["_meta"][RELATED]["taskId"].as_str();
        let id = related.filter(|_| call.fault("tasks.same-task")).unwrap_or(call.text("/taskId")?);
        let tasks = self.tasks.clone();
        let mut all = tasks.live();
        let Some(index) =
            all.iter().rposition(|it| it.id == id && it.work.revision == call.revision)
        else {
            return unknown(call).map(Some);
        };
        let task = &mut all[index];
        let is_wait = task.work.params["name"] == "wait";
        Ok(Some(match call.method.as_str() {
            "tasks/get" => {
                let report = task.report();
                let report =
                    if call.fault("tasks.related-omitted") { task.related(report) } else { report };
                if task.outcome.is_some() && call.is_modern() && call.fault("tasks.retained") {
                    all.remove(index);
                }
                report
            }
            "tasks/result" if task.outcome.is_none() && is_wait && call.fault("tasks.result") => {
                task.related(text("Not ready."))
            }
            "tasks/result" => {
                task.waiting.push(call.clone());
                task.deliver();
                return Ok(None);
            }
            "tasks/cancel" => cancel(task, call)?,
            _ => {
                let responses = &call.params["inputResponses"];
                let mut asked =
                    task.input_requests.as_object().into_iter().flat_map(|it| it.keys());
                if task.status == "input_required" && asked.all(|key| responses[key].is_object()) {
                    let (number, work) = (task.number, task.work.clone());
                    drop(all);
                    self.continue_task(number, &work, responses);
                }
                json!({})
            }
        }))
    }

    /// A cursor names the number of the next task, so it stays valid when others are deleted.
    fn list_tasks(&self, call: &Call) -> Result<Value, RpcError> {
        let first = match call.params.get("cursor") {
            Some(_) => {
                call.text("/cursor")?.strip_prefix("tasks-from-").and_then(|it| it.parse().ok())
            }
            None => Some(0),
        };
        let first: u64 = first.ok_or_else(|| RpcError::invalid("invalid cursor"))?;
        let all = self.tasks.live();
        let is_hidden = |task: &Task| task.outcome.is_some() && call.fault("tasks.listed");
        let mut listed =
            all.iter().filter(|it| it.number >= first && !it.work.is_modern() && !is_hidden(it));
        let mut page =
            json!({"tasks": Value::from_iter(listed.by_ref().take(PAGE_SIZE).map(Task::report))});
        if let Some(next) = listed.next() {
            page["nextCursor"] = json!(format!("tasks-from-{}", next.number));
        }
        Ok(page)
    }
}

fn is_well_formed(params: &Value) -> bool {
    params["name"].is_string()
        && ["arguments", "task"].iter().all(|it| params.get(it).is_none_or(Value::is_object))
}

fn unknown(call: &Call) -> Result<Value, RpcError> {
    if call.is_modern() && call.fault_in("tasks/cancel", "tasks.unknown-ack") {
        Ok(json!({}))
    } else if call.fault_in("tasks/get", "tasks.unknown") {
        Err(RpcError::new(INTERNAL_ERROR, "no such key"))
    } else {
        Err(RpcError::invalid("unknown task"))
    }
}

fn cancel(task: &mut Task, call: &Call) -> Result<Value, RpcError> {
    if task.outcome.is_none() {
        task.cancel();
    } else if !call.is_modern() && !call.fault("tasks.cancel") {
        return Err(RpcError::invalid("the task has ended"));
    }
    Ok(if call.is_modern() { json!({}) } else { task.report() })
}
