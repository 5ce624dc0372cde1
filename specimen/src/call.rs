//! One request being served, and the channel for its reply.

use super::Config;
use super::meta::{SERVER_INFO, server_info};
use super::wire::{self, INTERNAL_ERROR, Id, Request, RpcError};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tokio::sync::mpsc::UnboundedSender;

const TTL_MS: u64 = 60_000;

/// What the server writes, before a transport frames it.
pub enum Output {
    /// A notification or a request.
    Message(String),
    /// A response, with its error code if it has one.
    Reply(String, Option<i64>),
    EndlessLine,
}

pub type OutputSender = UnboundedSender<Output>;

/// A result, or none when the reply comes later.
pub type Outcome = Result<Option<Value>, RpcError>;

pub struct Call {
    pub id: Id,
    pub method: String,
    pub params: Value,
    pub revision: Revision,
    pub config: Config,
    /// None once the call is answered or cancelled, so that nothing more is sent for it.
    sender: Mutex<Option<OutputSender>>,
}

/// Drops the output if the client has gone.
pub fn emit(sender: &OutputSender, output: Output) {
    sender.send(output).ok();
}

impl Call {
    pub fn new(request: Request, revision: Revision, config: Config, sender: OutputSender) -> Self {
        Self {
            id: request.id,
            method: request.method,
            params: request.params,
            revision,
            config,
            sender: Mutex::new(Some(sender)),
        }
    }

    pub fn fault(&self, name: &str) -> bool {
        self.config.fault(name)
    }

    /// Whether the fault is on, and this is the method that it affects.
    pub fn fault_in(&self, method: &str, name: &str) -> bool {
        self.fault(name) && self.method == method
    }

    pub fn is_modern(&self) -> bool {
        self.revision.is_modern()
    }

    /// The string that the params must have at this JSON pointer.
    pub fn text(&self, pointer: &str) -> Result<&str, RpcError> {
        let text = self.params.pointer(pointer).and_then(Value::as_str);
        text.ok_or_else(|| self.malformed(pointer, "a string"))
    }

    /// The error for params that break the method's schema.
    pub fn malformed(&self, pointer: &str, kind: &str) -> RpcError {
        let mut refusal = RpcError::invalid(format!("params{pointer} must be {kind}"));
        if self.fault_in("tools/call", "jsonrpc.invalid-params") {
            refusal.code = INTERNAL_ERROR;
        }
        refusal
    }

    pub fn is_open(&self) -> bool {
        self.sender().as_ref().is_some_and(|out| !out.is_closed())
    }

    /// Ends the call without a reply.
    pub fn abandon(&self) {
        self.sender().take();
    }

    pub fn send(&self, output: Output) {
        if let Some(sender) = &*self.sender() {
            emit(sender, output);
        }
    }

    pub fn notify(&self, method: &str, params: impl std::fmt::Display) {
        self.send(Output::Message(wire::notification(method, params)));
    }

    pub fn reply(&self, answer: Result<Value, RpcError>) {
        let id = self.reply_id();
        let (text, code) = match answer {
            Ok(result) => (self.response(&id, self.finish(result)), None),
            Err(error) => (error.response(Some(&id), &self.config), Some(error.code)),
        };
        let Some(sender) = self.sender().take() else {
            return;
        };
        if code.is_none() && self.fault_in("prompts/get", "jsonrpc.single-reply") {
            emit(&sender, Output::Reply(text.clone(), code));
        }
        emit(&sender, Output::Reply(text, code));
    }

    fn sender(&self) -> MutexGuard<'_, Option<OutputSender>> {
        self.sender.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reply_id(&self) -> Id {
        let Id(text) = &self.id;
        if self.fault("jsonrpc.reply-id")
            && let Ok(number) = text.trim_matches('"').parse::<i64>()
        {
            return Id(number.to_string());
        }
        if self.fault("jsonrpc.reply-id:rounded")
            && let Ok(double) = text.parse::<f64>()
        {
            return Id(format!("{double:.0}"));
        }
        self.id.clone()
    }

    fn finish(&self, mut result: Value) -> Value {
        if self.is_modern() {
            add_modern_members(self, &mut result);
        }
        if self.config.style("extra-members") && self.method != "ping" {
            result["vendorNote"] = json!({"servedBy": "specimen"});
        }
        if self.fault_in("prompts/list", "meta.key-format") {
            result["_meta"]["-served by-"] = json!("specimen");
        }
        result
    }

    fn response(&self, Id(id): &Id, result: Value) -> String {
        if self.fault_in("resources/list", "jsonrpc.envelope") {
            format!(r#"{{"id":{id},"result":{result}}}"#)
        } else if self.fault_in("resources/list", "jsonrpc.envelope:both") {
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result},"error":null}}"#)
        } else if self.fault("mrtr.unique-keys") && result["inputRequests"].is_object() {
            // A `Value` cannot hold a key twice, so the text is changed.
            let once = result["inputRequests"].to_string();
            let twice = format!("{},{}", &once[..once.len() - 1], &once[1..]);
            let result = result.to_string().replace(&once, &twice);
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
        } else {
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
        }
    }
}

/// Adds the members that every result of 2026-07-28 carries.
fn add_modern_members(call: &Call, result: &mut Value) {
    let complete = result.get("resultType").is_none();
    if complete && !call.fault_in("prompts/list", "result.type") {
        result["resultType"] = json!("complete");
    }
    if !call.fault_in("prompts/list", "meta.server-info") {
        result["_meta"][SERVER_INFO] = server_info();
    }
    let method = call.method.as_str();
    let cacheable =
        method.ends_with("/list") || matches!(method, "server/discover" | "resources/read");
    if cacheable && !call.fault_in("resources/read", "cache.hints") {
        let stale = call.fault_in("server/discover", "cache.discover-ttl");
        let later_page = call.params["cursor"].is_string();
        let private = later_page && call.fault_in("tools/list", "cache.scope-consistent");
        result["ttlMs"] = json!(if stale { 0 } else { TTL_MS });
        result["cacheScope"] = json!(if private { "private" } else { "public" });
    }
}
