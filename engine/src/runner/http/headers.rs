//! The headers that a correct client would send with a message.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_model::names::{META_VERSION, SESSION_HEADER, VERSION_HEADER, target_member};
use mcp_lockstep_model::{Facts, tasks};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

pub type HeaderList = Vec<(String, String)>;

/// The session id and the revision that a handshake agreed on.
#[derive(Default)]
pub struct Negotiated {
    pub session_id: Option<String>,
    pub revision: Option<Revision>,
}

/// The tools' schemas, which say which arguments are mirrored into headers.
pub struct ToolHeaders {
    facts: Arc<Facts>,
    /// Listed in this case, and so newer than the facts.
    listed: HashMap<String, Value>,
}

pub fn header(name: &str, value: impl Into<String>) -> (String, String) {
    (name.to_owned(), value.into())
}

/// The headers that do not depend on the revision.
pub fn basic(method: &str) -> HeaderList {
    match method {
        "POST" => vec![
            header("accept", "application/json, text/event-stream"),
            header("content-type", "application/json"),
        ],
        "GET" => vec![header("accept", "text/event-stream")],
        _ => Vec::new(),
    }
}

/// The version that a message of the stateless era names for itself.
pub fn own_version(message: &Value) -> Option<&Value> {
    message.get("params")?.get("_meta")?.get(META_VERSION)
}

/// Whether a message belongs to the stateless era, if only by a part of its `_meta`.
pub fn is_modern(message: &Value) -> bool {
    let meta = &message["params"]["_meta"];
    own_version(message).is_some()
        || meta.get("io.modelcontextprotocol/clientCapabilities").is_some()
}

impl Negotiated {
    pub fn add_headers(&self, headers: &mut HeaderList) {
        headers.extend(self.session_id.as_ref().map(|id| header(SESSION_HEADER, id)));
        let named = self.revision.filter(|revision| *revision >= Revision::V2025_06_18);
        headers.extend(named.map(|revision| header(VERSION_HEADER, revision.as_str())));
    }
}

impl ToolHeaders {
    pub fn new(facts: Arc<Facts>) -> Self {
        let listed = HashMap::new();
        Self { facts, listed }
    }

    pub fn learn(&mut self, reply: &Value) {
        for tool in reply["result"]["tools"].as_array().into_iter().flatten() {
            if let Some(name) = tool["name"].as_str()
                && self.schema(name) != tool.get("inputSchema")
            {
                self.listed.insert(name.to_owned(), tool["inputSchema"].clone());
            }
        }
    }

    fn schema(&self, name: &str) -> Option<&Value> {
        self.listed.get(name).or_else(|| {
            let mut known = self.facts.offers.get(&Revision::MODERN)?.tools.iter();
            known.find(|tool| tool["name"] == name)?.get("inputSchema")
        })
    }

    /// Adds the headers that mirror a message of the stateless era.
    pub fn add_headers(&self, message: &Value, headers: &mut HeaderList) {
        let version = own_version(message).and_then(Value::as_str);
        headers.push(header(VERSION_HEADER, version.unwrap_or(Revision::MODERN.as_str())));
        let Some(method) = message["method"].as_str() else {
            return;
        };
        headers.push(header("mcp-method", method));
        let params = &message["params"];
        let name = target_member(method).and_then(|member| params[member].as_str());
        let routed = name.or(tasks::named_by(method, params));
        headers.extend(routed.map(|name| header("mcp-name", encoded(name))));
        if let Some(schema) =
            name.filter(|_| method == "tools/call").and_then(|name| self.schema(name))
        {
            mirror(schema, &params["arguments"], headers);
        }
    }
}

fn mirror(schema: &Value, arguments: &Value, headers: &mut HeaderList) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let value = &arguments[name];
        let text = match value {
            Value::String(text) => encoded(text),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            Value::Object(_) => {
                mirror(property, value, headers);
                continue;
            }
            _ => continue,
        };
        if let Some(suffix) = property["x-mcp-header"].as_str() {
            headers.push((format!("mcp-param-{}", suffix.to_ascii_lowercase()), text));
        }
    }
}

/// As it is if a header can carry it unchanged, and otherwise in the specification's Base64 form.
fn encoded(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    if is_plain {
        return text.to_owned();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}
