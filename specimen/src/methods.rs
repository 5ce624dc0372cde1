//! Which handler serves which method.

use super::call::{Call, Outcome};
use super::session::Session;
use super::wire::{INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, RpcError};
use super::{modern, prompts, resources, tools};
use serde_json::{Value, json};
use std::sync::Arc;

const WARM_UP_TRIES: u32 = 3;

impl Session {
    pub fn serve(&mut self, call: &Arc<Call>) -> Outcome {
        if is_lost(call) {
            return Ok(None);
        }
        self.check_available(call)?;
        if let Some(outcome) = self.serve_tasks(call) {
            return outcome;
        }
        let result = match (call.method.as_str(), call.is_modern()) {
            ("initialize", false) => self.initialize(call)?,
            ("ping", false) if call.fault("ping.answered:not-empty") => json!({"status": "pong"}),
            ("ping", false) => json!({}),
            ("logging/setLevel", false) => self.set_level(call)?,
            ("resources/subscribe", false) => self.subscribe(call)?,
            ("resources/unsubscribe", false) => self.unsubscribe(call)?,
            ("server/discover", true) => modern::discover(call),
            ("subscriptions/listen", true) => return modern::listen(call),
            ("tools/list", _) => tools::list(call, &self.history)?,
            ("tools/call", _) => return self.call_tool(call),
            ("resources/list", _) => resources::list(call)?,
            ("resources/templates/list", _) => resources::templates(call)?,
            ("resources/read", _) => resources::read(call)?,
            ("prompts/list", _) => prompts::list(call, self.history.served("prompts/list"))?,
            ("prompts/get", _) => prompts::get(call)?,
            ("completion/complete", _) => prompts::complete(call)?,
            ("vendor/warm-up", _) => self.warm_up()?,
            _ if call.fault("jsonrpc.method-not-found")
                || call.is_modern() && call.fault("http.method-not-found") =>
            {
                return Err(RpcError::new(INVALID_PARAMS, "invalid request parameters"));
            }
            _ => return Err(not_found()),
        };
        Ok(Some(result))
    }

    fn check_available(&self, call: &Call) -> Result<(), RpcError> {
        let feature = call.method.split('/').next().unwrap_or_default();
        let optional = ["tools", "resources", "prompts", "completion", "logging"];
        let missing = call.config.style("no-capabilities") && optional.contains(&feature)
            || call.fault("tools.embedded-capability") && feature == "resources"
            || call.fault_in("ping", "ping.answered") && self.revision.is_some()
            || call.fault_in("server/discover", "discover.implemented")
            || call.fault_in("logging/setLevel", "capability.declared-unserved");
        let broken = match call.is_modern() {
            true => call.fault_in("prompts/list", "modern.request-served"),
            false => self.store_closed && call.method.ends_with("/list"),
        };
        if missing {
            Err(not_found())
        } else if broken && call.params.get("cursor").is_none() {
            let code = if call.is_modern() { INVALID_REQUEST } else { INTERNAL_ERROR };
            Err(RpcError::new(code, "the store is closed"))
        } else {
            Ok(())
        }
    }

    fn warm_up(&mut self) -> Result<Value, RpcError> {
        self.warm_up_tries = self.warm_up_tries.saturating_add(1);
        match self.warm_up_tries < WARM_UP_TRIES {
            true => Err(RpcError::new(INTERNAL_ERROR, "still warming up")),
            false => Ok(json!({"warm": true})),
        }
    }
}

fn not_found() -> RpcError {
    RpcError::new(METHOD_NOT_FOUND, "method not found")
}

/// The faults that leave a request unanswered for good.
fn is_lost(call: &Call) -> bool {
    call.fault_in("completion/complete", "jsonrpc.reply")
        || call.fault("jsonrpc.reply:id-zero") && call.id.0 == "0"
        || call.fault("jsonrpc.reply:large") && call.params.to_string().len() > 1 << 16
}
