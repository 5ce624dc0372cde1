//! Turns a handler's answer into the result of the call.

use super::catalogue::Tool;
use super::context::{Answer, random};
use super::prose;
use crate::call::Call;
use crate::tool_result::{failure, text};
use serde_json::Value;

pub fn result(tool: &Tool, call: &Call, answer: Answer) -> Value {
    let forgets_flag = tool.name == "delete_note" && call.fault("tools.failure-as-success");
    let mut data = match answer {
        Ok(data) => data,
        Err(reason) if forgets_flag => return text(format!("Error: {reason}")),
        Err(reason) => return failure(reason),
    };
    if call.config.style("notes-any-order") {
        shuffle(&mut data);
    }
    if call.config.style("notes-prose") {
        return text(prose::describe(tool.name, &data));
    }
    let mut result = text(format!("{data:#}"));
    if tool.is_structured(call) {
        result["structuredContent"] = data;
    }
    result
}

/// Shuffles every list in the data.
fn shuffle(data: &mut Value) {
    match data {
        Value::Array(items) => items.sort_by_cached_key(|_| random()),
        Value::Object(members) => members.values_mut().for_each(shuffle),
        _ => {}
    }
}
