//! JSON that is not a JSON-RPC message.

use super::operation::Operation;
use super::params;
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::remove;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::illegal(5, broken_member),
    Operation::illegal(2, not_an_object),
    Operation::illegal(1, duplicate_member),
];

fn broken_member(draft: &mut ScriptDraft<'_>) {
    type Break = fn(&mut ScriptDraft<'_>, &mut Value);
    const BREAKS: [(&str, Break); 8] = [
        ("envelope.old-version", |_, m| m["jsonrpc"] = json!("1.0")),
        ("envelope.no-version", |_, m| remove(m, "jsonrpc")),
        ("envelope.version-type", |draft, m| {
            m["jsonrpc"] = params::other_than(draft, &m["jsonrpc"])
        }),
        ("envelope.no-method", |_, m| remove(m, "method")),
        ("envelope.method-type", |draft, m| m["method"] = params::other_than(draft, &m["method"])),
        ("envelope.empty-method", |_, m| m["method"] = json!("")),
        ("envelope.with-result", |_, m| m["result"] = json!({})),
        ("envelope.extra-member", |_, m| m["lockstep-extra"] = json!(1)),
    ];
    let (tag, damage) = draft.variant_of(&BREAKS);
    let mut request = draft.plain_request();
    damage(draft, &mut request);
    draft.send(tag, request);
}

fn not_an_object(draft: &mut ScriptDraft<'_>) {
    let text = draft.variant_of(&["{}", "null", "1", "\"a\"", "true"]);
    draft.send_raw("envelope.not-a-message", text);
}

fn duplicate_member(draft: &mut ScriptDraft<'_>) {
    let request = draft.plain_request();
    let member = draft.variant_of(&["id", "method"]);
    let repeated = format!("{{\"{member}\":{},", request[member]);
    let text = request.to_string().replacen('{', &repeated, 1);
    draft.send_raw("envelope.duplicate-member", text);
}
