//! Our responses to requests from the server, such as sampling, elicitation and roots.

use mcp_lockstep_core::trace::parts;
use mcp_lockstep_model::Message;
use mcp_lockstep_model::names::METHOD_NOT_FOUND;
use serde_json::{Map, Value, json};
use url::Url;

const MOST_IN_A_BATCH: usize = 1024;
/// Bounds what a schema's `minLength` can make us write.
const LONGEST_TEXT: u64 = 4096;

#[derive(Default)]
pub struct Answers {
    /// The script's own results, by method.
    pub scripted: Map<String, Value>,
    pub fixture: Option<String>,
}

/// The requests in a message. The number is limited, since a batch could hold a hundred thousand.
pub fn requests_in(message: &Message) -> impl Iterator<Item = &Value> {
    let is_request = |part: &&Value| part.get("method").is_some() && !part["id"].is_null();
    let parts = message.json().into_iter().flat_map(parts);
    parts.filter(is_request).take(MOST_IN_A_BATCH)
}

impl Answers {
    pub fn response(&self, request: &Value) -> Value {
        let id = &request["id"];
        match self.result(request) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({
                "jsonrpc": "2.0",
                "id": id,
                "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"},
            }),
        }
    }

    /// None for a method that no client has.
    pub fn result(&self, request: &Value) -> Option<Value> {
        let method = request["method"].as_str()?;
        if let Some(result) = self.scripted.get(method) {
            return Some(result.clone());
        }
        match method {
            "ping" => Some(json!({})),
            "roots/list" => Some(self.roots()),
            "elicitation/create" => Some(elicited(&request["params"])),
            "sampling/createMessage" => Some(json!({
                "role": "assistant",
                "content": {"type": "text", "text": "An answer."},
                "model": "mcp-lockstep",
                "stopReason": "endTurn",
            })),
            _ => None,
        }
    }

    /// Offers only the fixture, since a server may take a root as permission to work there.
    fn roots(&self) -> Value {
        let uris = self.fixture.iter().flat_map(Url::from_file_path);
        let roots: Vec<_> =
            uris.map(|uri| json!({"uri": uri.as_str(), "name": "fixture"})).collect();
        json!({"roots": roots})
    }
}

/// Fills in an elicitation form. Declines a request to visit a URL, and a form with a required
/// field that we cannot fill in, such as one with a pattern.
fn elicited(params: &Value) -> Value {
    let schema = &params["requestedSchema"];
    let fields = schema["properties"].as_object().into_iter().flatten();
    let filled = fields.filter_map(|(name, field)| Some((name.clone(), fitting(field)?)));
    let content: Map<String, Value> = filled.collect();
    let mut required = schema["required"].as_array().into_iter().flatten();
    let is_filled = |name: &Value| name.as_str().is_some_and(|name| content.contains_key(name));
    if schema.is_object() && required.all(is_filled) {
        json!({"action": "accept", "content": content})
    } else {
        json!({"action": "decline"})
    }
}

fn fitting(field: &Value) -> Option<Value> {
    let default = field.get("default").filter(|default| !default.is_null());
    if let Some(given) = default.or_else(|| choices(field).next()) {
        return Some(given.clone());
    }
    match field["type"].as_str()? {
        "boolean" => Some(true.into()),
        "integer" | "number" => {
            let bound = field.get("minimum").or_else(|| field.get("maximum"));
            Some(bound.cloned().unwrap_or_else(|| 1.into()))
        }
        "string" if field.get("pattern").is_none() => Some(fitting_text(field).into()),
        "array" => {
            let count = field["minItems"].as_u64().unwrap_or(0).try_into().ok()?;
            Some(choices(&field["items"]).take(count).cloned().collect())
        }
        _ => None,
    }
}

fn choices(field: &Value) -> impl Iterator<Item = &Value> {
    let list = |key| field.get(key).and_then(Value::as_array).into_iter().flatten();
    let titled = list("oneOf").chain(list("anyOf"));
    list("enum").chain(titled.filter_map(|choice| choice.get("const")))
}

fn fitting_text(field: &Value) -> String {
    match field["format"].as_str() {
        Some("email") => "someone@example.invalid".to_owned(),
        Some("uri") => "https://example.invalid/".to_owned(),
        Some("date") => "2000-01-01".to_owned(),
        Some("date-time") => "2000-01-01T00:00:00Z".to_owned(),
        _ => {
            let shortest = field["minLength"].as_u64().unwrap_or(0).max(1);
            let longest = field["maxLength"].as_u64().unwrap_or(LONGEST_TEXT);
            (0..shortest.min(longest).min(LONGEST_TEXT)).map(|_| 'a').collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elicited_content_fits_the_requested_schema() {
        let schema = json!({"type": "object", "required": ["name", "age", "tags"], "properties": {
            "name": {"type": "string", "minLength": 3},
            "mail": {"type": "string", "format": "email"},
            "age": {"type": "integer", "minimum": 18, "maximum": 99},
            "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
            "tags": {"type": "array", "minItems": 2, "items": {"enum": ["a", "b", "c"]}},
        }});
        let result = elicited(&json!({"requestedSchema": schema}));
        assert_eq!(result["action"], "accept");
        assert!(jsonschema::is_valid(&schema, &result["content"]), "{result}");
    }

    #[test]
    fn what_cannot_be_filled_in_is_declined() {
        let code = json!({"required": ["code"], "properties": {"code": {"type": "string", "pattern": "^x"}}});
        for params in [json!({"requestedSchema": code}), json!({"mode": "url"}), json!(7)] {
            assert_eq!(elicited(&params), json!({"action": "decline"}));
        }
    }
}
