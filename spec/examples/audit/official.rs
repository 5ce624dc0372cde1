//! The official schemas and examples, cut into the pieces that our shapes describe.

use crate::{Fallible, read};
use mcp_lockstep_spec::Revision;
use mcp_lockstep_spec::shapes::{self, Definition, Shape};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// One thing that both the official schema and ours describe.
pub struct Pair {
    pub name: String,
    /// Has no `$ref`s.
    pub official: Value,
    pub ours: Option<Value>,
}

pub struct Official {
    definitions: BTreeMap<Revision, Map<String, Value>>,
    pub examples: Vec<Value>,
}

impl Official {
    pub fn load(folder: &Path) -> Fallible<Self> {
        let mut definitions = BTreeMap::new();
        for revision in Revision::ALL {
            let path = folder.join(revision.as_str()).join("schema.json");
            let schema: Value = serde_json::from_str(&read(&path)?)?;
            let found = schema["$defs"].as_object().or(schema["definitions"].as_object());
            let mut found = found.ok_or(format!("{}: no definitions", path.display()))?.clone();
            // See the erratum of `shape.result`. This is also the only recursive definition.
            found.entry("JSONValue").and_modify(|value| *value = json!({}));
            definitions.insert(revision, found);
        }
        let examples = examples(&folder.join(Revision::MODERN.as_str()).join("examples"))?;
        Ok(Self { definitions, examples })
    }

    pub fn definition_names(&self) -> BTreeSet<(Revision, String)> {
        let all = self.definitions.iter();
        all.flat_map(|(revision, found)| found.keys().map(|name| (*revision, name.clone())))
            .collect()
    }

    /// Everything that the revision lets either side send.
    pub fn pairs(&self, revision: Revision) -> Vec<Pair> {
        let schema = Schema(&self.definitions[&revision]);
        let mut pairs = Vec::new();
        let mut add = |name, official, ours: Option<&Definition>| {
            pairs.push(Pair { name, official, ours: ours.map(|it| it.schema.clone()) })
        };
        let ours = |shape: Shape<'_>| shapes::of_server(revision, shape);
        for kind in ["Request", "Notification"] {
            for message in schema.messages("Client", kind) {
                let method = message.method.as_str();
                add(
                    format!("client {method}"),
                    message.params,
                    shapes::of_client(revision, method),
                );
                if kind == "Request" {
                    add(
                        format!("result {method}"),
                        schema.result_of(&message.name),
                        ours(Shape::Result(method)),
                    );
                }
            }
            for message in schema.messages("Server", kind) {
                let shape = match kind {
                    "Request" => Shape::Request(&message.method),
                    _ => Shape::Notification(&message.method),
                };
                let required = Vec::from_iter(message.needs_params.then_some("params"));
                let official = json!({"type": "object", "properties": {"params": message.params}, "required": required});
                add(format!("server {}", message.method), official, ours(shape));
            }
        }
        if let Some(official) = schema.get("InputRequiredResult") {
            add("input_required".into(), official, ours(Shape::InputRequired));
        }
        for (code, data) in schema.error_data() {
            add(format!("error {code}"), data, ours(Shape::ErrorData(code)));
        }
        pairs
    }
}

fn examples(folder: &Path) -> Fallible<Vec<Value>> {
    let mut paths = BTreeSet::new();
    for kind in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        for file in fs::read_dir(kind?.path())? {
            paths.insert(file?.path());
        }
    }
    paths.iter().map(|path| Ok(serde_json::from_str(&read(path)?)?)).collect()
}

struct Message {
    name: String,
    method: String,
    params: Value,
    needs_params: bool,
}

struct Schema<'a>(&'a Map<String, Value>);

impl Schema<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name).map(|schema| self.inline(schema))
    }

    fn inline(&self, schema: &Value) -> Value {
        match (schema, target(schema)) {
            (_, Some(name)) => self.get(name).unwrap_or_default(),
            (Value::Object(members), _) => {
                members.iter().map(|(key, it)| (key, self.inline(it))).collect()
            }
            (Value::Array(items), _) => items.iter().map(|it| self.inline(it)).collect(),
            _ => schema.clone(),
        }
    }

    /// The members of a union such as `ClientRequest`, which may be a single message or absent.
    fn messages(&self, sender: &str, kind: &str) -> Vec<Message> {
        let union = format!("{sender}{kind}");
        let names = match self.0.get(&union).map(|it| it["anyOf"].as_array()) {
            Some(Some(members)) => members.iter().filter_map(target).collect(),
            Some(None) => vec![union.as_str()],
            None => Vec::new(),
        };
        // The older revisions describe `_meta` only on the envelope.
        let envelope = self.get(&format!("JSONRPC{kind}")).unwrap_or_default();
        let message = |name: &str| {
            let schema = self.get(name)?;
            Some(Message {
                name: name.to_owned(),
                method: schema["properties"]["method"]["const"].as_str()?.to_owned(),
                params: json!({"allOf": [envelope["properties"]["params"], schema["properties"]["params"]]}),
                needs_params: schema["required"].as_array()?.contains(&json!("params")),
            })
        };
        names.into_iter().filter_map(message).collect()
    }

    fn result_of(&self, request: &str) -> Value {
        let own = self.get(&request.replace("Request", "Result"));
        own.or_else(|| self.get("EmptyResult")).unwrap_or_default()
    }

    fn error_data(&self) -> impl Iterator<Item = (i64, Value)> {
        self.0.values().filter_map(|schema| {
            let own = schema.pointer("/properties/error/allOf/1/properties")?;
            Some((own["code"]["const"].as_i64()?, self.inline(own.get("data")?)))
        })
    }
}

fn target(schema: &Value) -> Option<&str> {
    schema.get("$ref")?.as_str()?.rsplit('/').next()
}
