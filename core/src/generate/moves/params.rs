//! Well-formed requests whose params are broken in one place.

use super::resources::MISSING_URI;
use super::{MISSING, Move, calls, has_tools};
use crate::generate::case::{Case, notification};
use crate::generate::opening::remove;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::illegal(8, wrong_type),
    Move::illegal(4, missing_member),
    Move::illegal(3, not_an_object),
    Move::illegal(2, wrong_meta),
];

/// A valid message of each method that takes params, with the tag for its broken forms.
fn template(case: &mut Case<'_>) -> (&'static str, Value) {
    let uri = case.stock.around.uris.first().unwrap_or(&MISSING_URI);
    let prompt = case.stock.prompts.first();
    let prompt = prompt.map_or(json!(MISSING), |prompt| prompt["name"].clone());
    let (uri, is_modern) = (json!({"uri": uri}), case.is_modern());
    let (tag, method, params) = match case.variant(if is_modern { 7 } else { 8 }) {
        0 if has_tools(case) => {
            let tool = calls::pick_tool(case);
            return ("params.call", calls::plain_request(case, tool));
        }
        0 => ("params.call", "tools/call", json!({"name": MISSING, "arguments": {}})),
        1 => ("params.list", "tools/list", json!({"cursor": "lockstep-bad-cursor"})),
        2 => ("params.read", "resources/read", uri),
        3 => ("params.prompt", "prompts/get", json!({"name": prompt, "arguments": {"a": "a"}})),
        4 => {
            let reference = json!({"type": "ref/prompt", "name": prompt});
            let params = json!({"ref": reference, "argument": {"name": "a", "value": ""}});
            ("params.complete", "completion/complete", params)
        }
        5 => {
            let params = json!({"requestId": "lockstep-never-issued", "reason": "a"});
            return ("params.cancel", notification("notifications/cancelled", params));
        }
        6 if is_modern => ("params.listen", "subscriptions/listen", json!({"notifications": {}})),
        6 => ("params.level", "logging/setLevel", json!({"level": "emergency"})),
        _ => ("params.subscribe", "resources/subscribe", uri),
    };
    (tag, case.request(method, params))
}

/// A value of another type. Never a string that could name a tool or lead anywhere.
pub fn other_than(case: &mut Case<'_>, value: &Value) -> Value {
    let mut others = vec![json!(1), Value::Null, json!([]), json!({}), json!(true), json!(MISSING)];
    others.retain(|other| std::mem::discriminant(other) != std::mem::discriminant(value));
    others.swap_remove(case.dice.below(others.len()))
}

/// Walks down from `object` to some member at any depth; gives its parent and its name.
fn pick_member<'v>(case: &mut Case<'_>, object: &'v mut Value) -> Option<(&'v mut Value, String)> {
    let members = object.as_object()?;
    let (name, value) = members.iter().nth(case.dice.below(members.len()))?;
    let has_members = value.as_object().is_some_and(|inner| !inner.is_empty());
    let name = name.clone();
    if has_members && case.dice.one_in(2) {
        return pick_member(case, &mut object[&name]);
    }
    Some((object, name))
}

fn wrong_type(case: &mut Case<'_>) {
    let (tag, mut message) = template(case);
    if let Some((parent, name)) = pick_member(case, &mut message["params"]) {
        parent[&name] = other_than(case, &parent[&name]);
    }
    case.send(tag, message);
}

fn missing_member(case: &mut Case<'_>) {
    let (tag, mut message) = template(case);
    if case.dice.one_in(4) {
        remove(&mut message, "params");
    } else if let Some((parent, name)) = pick_member(case, &mut message["params"]) {
        remove(parent, &name);
    }
    case.send(tag, message);
}

fn not_an_object(case: &mut Case<'_>) {
    let params = match case.variant(4) {
        0 => json!([]),
        1 => Value::Null,
        2 => json!(1),
        _ => json!(MISSING),
    };
    let mut message = if case.dice.one_in(2) { template(case).1 } else { case.plain_request() };
    message["params"] = params;
    case.send("params.not-an-object", message);
}

fn wrong_meta(case: &mut Case<'_>) {
    let mut request = case.plain_request();
    let meta = &mut request["params"]["_meta"];
    match case.variant(2) {
        0 => *meta = other_than(case, &json!({})),
        _ => meta["progressToken"] = json!({}),
    }
    case.send("params.meta", request);
}
