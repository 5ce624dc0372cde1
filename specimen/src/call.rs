//! One request being served, and the way back to whoever sent it.

use super::wire::{self, INTERNAL_ERROR, Id, Refusal, Request};
use super::{Config, modern};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tokio::sync::mpsc::UnboundedSender;

/// What the server writes, before a transport frames it.
pub enum Output {
    /// A notification or a request.
    Message(String),
    /// A response, with its error code if it has one.
    Reply(String, Option<i64>),
    EndlessLine,
}

pub type Outlet = UnboundedSender<Output>;

/// A result, or none when the reply comes later.
pub type Outcome = Result<Option<Value>, Refusal>;

pub struct Call {
    pub id: Id,
    pub method: String,
    pub params: Value,
    pub revision: Revision,
    pub config: Config,
    /// Gone once the call is answered or cancelled, so that nothing can follow.
    outlet: Mutex<Option<Outlet>>,
}

/// A client that has left is no error of ours.
pub fn emit(outlet: &Outlet, output: Output) {
    outlet.send(output).ok();
}

impl Call {
    pub fn new(request: Request, revision: Revision, config: Config, outlet: Outlet) -> Self {
        Self {
            id: request.id,
            method: request.method,
            params: request.params,
            revision,
            config,
            outlet: Mutex::new(Some(outlet)),
        }
    }

    pub fn fault(&self, name: &str) -> bool {
        self.config.fault(name)
    }

    /// Whether the fault is on, and this is the method that it afflicts.
    pub fn fault_in(&self, method: &str, name: &str) -> bool {
        self.fault(name) && self.method == method
    }

    pub fn is_modern(&self) -> bool {
        self.revision.is_modern()
    }

    /// The string that the params must have at this JSON pointer.
    pub fn text(&self, pointer: &str) -> Result<&str, Refusal> {
        let text = self.params.pointer(pointer).and_then(Value::as_str);
        text.ok_or_else(|| self.malformed(pointer, "a string"))
    }

    /// The refusal of params that break the method's schema.
    pub fn malformed(&self, pointer: &str, kind: &str) -> Refusal {
        let mut refusal = Refusal::invalid(format!("params{pointer} must be {kind}"));
        if self.fault_in("tools/call", "jsonrpc.invalid-params") {
            refusal.code = INTERNAL_ERROR;
        }
        refusal
    }

    pub fn is_open(&self) -> bool {
        self.outlet().as_ref().is_some_and(|out| !out.is_closed())
    }

    /// Ends the call without a reply.
    pub fn abandon(&self) {
        self.outlet().take();
    }

    pub fn send(&self, output: Output) {
        if let Some(outlet) = &*self.outlet() {
            emit(outlet, output);
        }
    }

    pub fn notify(&self, method: &str, params: impl std::fmt::Display) {
        self.send(Output::Message(wire::notification(method, params)));
    }

    pub fn reply(&self, answer: Result<Value, Refusal>) {
        let id = self.reply_id();
        let (text, code) = match answer {
            Ok(result) => (self.response(&id, self.finish(result)), None),
            Err(error) => (error.response(Some(&id), &self.config), Some(error.code)),
        };
        let Some(outlet) = self.outlet().take() else {
            return;
        };
        if code.is_none() && self.fault_in("prompts/get", "jsonrpc.single-reply") {
            emit(&outlet, Output::Reply(text.clone(), code));
        }
        emit(&outlet, Output::Reply(text, code));
    }

    fn outlet(&self) -> MutexGuard<'_, Option<Outlet>> {
        self.outlet.lock().unwrap_or_else(PoisonError::into_inner)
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
            modern::label(self, &mut result);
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
