//! The `ask` tool, which needs something from the client. In the legacy revisions it sends a request
//! of its own, and in 2026-07-28 it returns `input_required`.

use crate::call::{Call, Outcome, Output};
use crate::meta::CAPABILITIES;
use crate::session::{Phase, Session};
use crate::tool_result::{failure, text};
use crate::wire::{MISSING_CAPABILITY, RpcError};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};
use std::sync::Arc;

impl Session {
    /// Asks for what the client's `capability` offers, if it has declared it.
    pub fn ask(&mut self, call: &Arc<Call>, capability: &str) -> Outcome {
        let (method, params) = question(call, capability);
        if call.is_modern() {
            return ask_in_result(call, capability, method, params).map(Some);
        }
        let recent = call.revision >= Revision::V2025_06_18;
        let unchecked =
            call.fault(if recent { "capability.client" } else { "capability.negotiated" });
        let exists = recent || capability != "elicitation";
        let offered = offers(&self.client_capabilities, capability) || unchecked;
        if self.phase != Phase::Ready || !exists || !offered {
            return Ok(Some(failure("The client cannot be asked that.")));
        }
        let request = self.client_requests.request(method, params, Some(call));
        call.send(Output::Message(request));
        Ok(None)
    }
}

fn offers(capabilities: &Value, name: &str) -> bool {
    let declared = &capabilities[name];
    let url_mode_only = declared.get("url").is_some() && declared.get("form").is_none();
    declared.is_object() && !url_mode_only
}

fn ask_in_result(
    call: &Call,
    capability: &str,
    method: &str,
    params: Value,
) -> Result<Value, RpcError> {
    if call.params["inputResponses"][capability].is_object() {
        return Ok(text("The client answered."));
    }
    if !offers(&call.params["_meta"][CAPABILITIES], capability) && !call.fault("mrtr.capability") {
        let required = match call.fault("shape.error") {
            true => json!([capability]),
            false => json!({capability: {}}),
        };
        let refusal = RpcError::new(MISSING_CAPABILITY, "a client capability is missing");
        return Err(refusal.with(json!({"requiredCapabilities": required})));
    }
    let mut result = json!({"resultType": "input_required"});
    if !call.fault("mrtr.input-required") {
        result["inputRequests"] = json!({capability: {"method": method, "params": params}});
        result["requestState"] = json!("asked");
    }
    Ok(result)
}

fn question(call: &Call, capability: &str) -> (&'static str, Value) {
    match capability {
        "sampling" => {
            let message =
                json!({"role": "user", "content": {"type": "text", "text": "Say hello."}});
            let mut params = json!({"messages": [message]});
            if call.is_modern() || !call.fault("shape.request") {
                params["maxTokens"] = json!(16);
            }
            if call.revision >= Revision::V2025_11_25 && call.fault("sampling.context") {
                params["includeContext"] = json!("thisServer");
            }
            if call.revision >= Revision::V2025_11_25 && call.fault("sampling.tool-results") {
                let tool_use = json!({"type": "tool_use", "id": "1", "name": "clock", "input": {}});
                params["messages"] = json!([{"role": "assistant", "content": tool_use}, message]);
            }
            ("sampling/createMessage", params)
        }
        "elicitation" => {
            let properties = json!({"name": {"type": "string"}});
            let schema = json!({"type": "object", "properties": properties, "required": ["name"]});
            ("elicitation/create", json!({"message": "Who is there?", "requestedSchema": schema}))
        }
        _ => ("roots/list", json!({})),
    }
}
