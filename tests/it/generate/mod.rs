//! The generator, on profiles made by hand.

mod arguments;
mod bytes;
mod search;
mod tour;

use mcp_lockstep_core::generate;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_model::{Facts, Offer};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};
use std::sync::Arc;

/// The one tool of each profile that may not be called.
const FORBIDDEN: &str = "erase";

fn tool(name: &str, schema: Value) -> Value {
    json!({"name": name, "inputSchema": schema})
}

/// A stdio server of every revision, with these tools.
fn profile_with(mut tools: Vec<Value>) -> Profile {
    let names = tools.iter().filter_map(|tool| tool["name"].as_str());
    let callable = names.map(str::to_owned).collect();
    tools.insert(0, tool(FORBIDDEN, json!({"type": "object"})));
    let capabilities = ["tools", "prompts", "resources", "logging", "completions"];
    let listed = Offer {
        capabilities: capabilities.map(|name| (name, json!({}))).into_iter().collect(),
        tools: tools.into(),
        prompts: vec![json!({"name": "greet", "arguments": [{"name": "who", "required": true}]})]
            .into(),
        resources: vec![json!({"uri": "note://a", "name": "a"})].into(),
        templates: vec![json!({"uriTemplate": "https://{host}/{page}", "name": "t"})].into(),
        listed: ["tools/list".to_owned()].into(),
        ..Offer::default()
    };
    let mut facts = Facts::default();
    facts.offers.extend(Revision::ALL.map(|revision| (revision, Offer::default())));
    facts.offers.insert(Revision::MODERN, listed);
    Profile { facts: Arc::new(facts), callable, ..Profile::generic() }
}

fn profile() -> Profile {
    let text = json!({"properties": {"text": {"type": "string"}}, "required": ["text"]});
    let pause = json!({"properties": {"ms": {"type": "integer"}}, "required": ["ms"]});
    profile_with(vec![tool("echo", text), tool("wait", pause)])
}

fn cases(profile: &Profile, count: u64) -> Vec<Script> {
    (0..count).map(|index| generate::case(1, index, profile)).collect()
}

fn steps(scripts: &[Script]) -> impl Iterator<Item = &Step> {
    scripts.iter().flat_map(|script| &script.steps)
}

fn messages(scripts: &[Script]) -> impl Iterator<Item = &Value> {
    steps(scripts).filter_map(Step::message)
}
