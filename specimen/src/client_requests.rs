//! The requests that the server has sent to the client, and the tool calls that wait for them.

use super::call::Call;
use super::tool_result::{failure, text};
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Default)]
pub struct ClientRequests {
    last_id: u64,
    waiting: Vec<(u64, Arc<Call>)>,
}

impl ClientRequests {
    /// The text of a new request. The client's answer to it completes `waiting`.
    pub fn request(&mut self, method: &str, params: Value, waiting: Option<&Arc<Call>>) -> String {
        if self.last_id == 0 || !waiting.is_some_and(|call| call.fault("jsonrpc.request-id")) {
            self.last_id += 1;
        }
        let id = self.last_id;
        self.waiting.extend(waiting.map(|call| (id, call.clone())));
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
    }

    pub fn answered(&mut self, id: &Value, result: Option<Value>) {
        for (_, call) in self.waiting.extract_if(.., |(asked, _)| id == asked) {
            call.reply(Ok(match result {
                Some(_) => text("The client answered."),
                None => failure("The client would not answer."),
            }));
        }
    }
}
