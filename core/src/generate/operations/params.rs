//! Well-formed requests whose params are broken in one place.

use super::operation::{Operation, has_tools};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::{MISSING, NEVER_ISSUED, notification, remove};
use crate::generate::tool_calls::Pick;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::illegal(8, wrong_type),
    Operation::illegal(4, missing_member),
    Operation::illegal(3, not_an_object),
    Operation::illegal(2, wrong_meta),
];

/// A valid message of each method that takes params, with the tag for its broken forms.
fn template(draft: &mut ScriptDraft<'_>) -> (&'static str, Value) {
    let (prompt, uri) = (draft.inventory.some_prompt(), json!({"uri": draft.inventory.some_uri()}));
    let is_modern = draft.is_modern();
    let (tag, method, params) = match draft.variant(if is_modern { 7 } else { 8 }) {
        0 if has_tools(draft) => return ("params.call", draft.any_tool_call(Pick::Simplest)),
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
            let params = json!({"requestId": NEVER_ISSUED, "reason": "a"});
            return ("params.cancel", notification("notifications/cancelled", params));
        }
        6 if is_modern => ("params.listen", "subscriptions/listen", json!({"notifications": {}})),
        6 => ("params.level", "logging/setLevel", json!({"level": "emergency"})),
        _ => ("params.subscribe", "resources/subscribe", uri),
    };
    (tag, draft.request(method, params))
}

/// A value of another type. Never a string that could name a tool or lead anywhere.
pub fn other_than(draft: &mut ScriptDraft<'_>, value: &Value) -> Value {
    let mut others = vec![json!(1), Value::Null, json!([]), json!({}), json!(true), json!(MISSING)];
    others.retain(|other| std::mem::discriminant(other) != std::mem::discriminant(value));
    others.swap_remove(draft.choices.below(others.len()))
}

/// Walks down from `object` to some member at any depth; gives its parent and its name.
fn pick_member<'v>(
    draft: &mut ScriptDraft<'_>,
    object: &'v mut Value,
) -> Option<(&'v mut Value, String)> {
    let members = object.as_object()?;
    let (name, value) = members.iter().nth(draft.choices.below(members.len()))?;
    let has_members = value.as_object().is_some_and(|inner| !inner.is_empty());
    let name = name.clone();
    if has_members && draft.choices.one_in(2) {
        return pick_member(draft, &mut object[&name]);
    }
    Some((object, name))
}

fn wrong_type(draft: &mut ScriptDraft<'_>) {
    let (tag, mut message) = template(draft);
    if let Some((parent, name)) = pick_member(draft, &mut message["params"]) {
        parent[&name] = other_than(draft, &parent[&name]);
    }
    draft.send(tag, message);
}

fn missing_member(draft: &mut ScriptDraft<'_>) {
    let (tag, mut message) = template(draft);
    if draft.choices.one_in(4) {
        remove(&mut message, "params");
    } else if let Some((parent, name)) = pick_member(draft, &mut message["params"]) {
        remove(parent, &name);
    }
    draft.send(tag, message);
}

fn not_an_object(draft: &mut ScriptDraft<'_>) {
    let params = match draft.variant(4) {
        0 => json!([]),
        1 => Value::Null,
        2 => json!(1),
        _ => json!(MISSING),
    };
    let mut message =
        if draft.choices.one_in(2) { template(draft).1 } else { draft.plain_request() };
    message["params"] = params;
    draft.send("params.not-an-object", message);
}

fn wrong_meta(draft: &mut ScriptDraft<'_>) {
    let mut request = draft.plain_request();
    let meta = &mut request["params"]["_meta"];
    match draft.variant(2) {
        0 => *meta = other_than(draft, &json!({})),
        _ => meta["progressToken"] = json!({}),
    }
    draft.send("params.meta", request);
}
