//! The stored form of a script.

use super::pattern::NOT;
use super::{Action, Expect, FORMAT, Frame, Header, STDIN, Script, Step};
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_model::Credential;
use serde_json::{Map, Value, json};

impl Script {
    /// The stored form: JSON Lines, the same bytes for the same script.
    pub fn to_jsonl(&self) -> String {
        let steps = self.steps.iter().map(Step::to_line);
        std::iter::once(self.header.to_line()).chain(steps).collect()
    }
}

impl Header {
    /// The stored form, with its line ending.
    pub fn to_line(&self) -> String {
        let header = object([
            ("lockstep", Some(json!(FORMAT))),
            ("kind", self.kind.map(|kind| json!(kind))),
            ("rule", text(&self.rule)),
            ("finding", text(&self.finding)),
            ("transport", self.transport.map(|named| json!(named))),
            ("why", text(&self.why)),
            ("cites", list(&self.cites)),
        ]);
        line(&Value::Object(header))
    }
}

impl Step {
    /// The stored form, with its line ending.
    pub fn to_line(&self) -> String {
        let options = self.options();
        match self.message() {
            Some(message) if options.is_empty() && can_stand_bare(message) => line(message),
            _ => {
                let mut step = self.action.members();
                step.extend(options);
                line(&Value::Object(step))
            }
        }
    }

    fn options(&self) -> Map<String, Value> {
        let token = (self.token != Credential::Configured).then(|| json!(self.token));
        object([
            ("label", text(&self.label)),
            ("wait", (!self.wait).then_some(json!(false))),
            ("session", text(&self.session)),
            ("headers", non_empty(self.headers.clone())),
            ("token", token),
            ("frame", non_empty(self.frame.members())),
            ("follow", flag(self.follow)),
            ("until", flag(self.until)),
            ("poll", flag(self.poll)),
            ("observe", flag(self.observe)),
            ("answers", non_empty(self.answers.clone())),
            ("expect", self.expect.as_ref().map(Expect::to_json)),
            ("why", text(&self.why)),
            ("cites", list(&self.cites)),
        ])
    }
}

fn line(json: &Value) -> String {
    serde_json::to_string(json).unwrap_or_default() + "\n"
}

impl Action {
    fn members(&self) -> Map<String, Value> {
        let only = |key, value| object([(key, Some(value))]);
        match self {
            Self::Send(message) => only("send", message.clone()),
            Self::Raw(bytes) => match std::str::from_utf8(bytes) {
                Ok(text) => only("raw", json!(text)),
                Err(_) => only("raw_base64", json!(BASE64_STANDARD.encode(bytes))),
            },
            Self::Http { method, url } => {
                object([("http", Some(json!(method))), ("url", text(url))])
            }
            Self::Await(label) => only("await", json!(label)),
            Self::Close(label) => only("close", json!(label)),
            Self::CloseInput => only("close", json!(STDIN)),
        }
    }
}

impl Frame {
    fn members(&self) -> Map<String, Value> {
        object([("split", list(&self.split)), ("crlf", flag(self.crlf))])
    }
}

impl Expect {
    /// The form in which a script stores it.
    pub fn to_json(&self) -> Value {
        let forbidden_status = self.forbidden_status.map(|status| json!({NOT: status}));
        Value::Object(object([
            ("result", self.result.clone()),
            ("error", self.error.clone()),
            ("status", self.status.map(Value::from).or(forbidden_status)),
            ("headers", non_empty(self.headers.clone())),
        ]))
    }
}

/// Whether it can be stored without `{"send": ...}`, and not be read back as a step, a header or a
/// server's reply.
fn can_stand_bare(message: &Value) -> bool {
    let is_call = |message: &Value| {
        message.as_object().is_some_and(|members| {
            let is_usual = |key: &String| matches!(&**key, "jsonrpc" | "id" | "method" | "params");
            members.contains_key("jsonrpc")
                && members.contains_key("method")
                && members.keys().all(is_usual)
        })
    };
    match message {
        Value::Array(batch) => !batch.is_empty() && batch.iter().all(is_call),
        single => is_call(single),
    }
}

fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> Map<String, Value> {
    let present = |(key, value): (&str, Option<Value>)| value.map(|value| (key.to_owned(), value));
    members.into_iter().filter_map(present).collect()
}

fn text(text: &Option<String>) -> Option<Value> {
    text.as_deref().map(Value::from)
}

fn flag(set: bool) -> Option<Value> {
    set.then_some(Value::Bool(true))
}

fn list<T: Clone + Into<Value>>(items: &[T]) -> Option<Value> {
    (!items.is_empty()).then(|| items.into())
}

fn non_empty(members: Map<String, Value>) -> Option<Value> {
    (!members.is_empty()).then_some(Value::Object(members))
}
