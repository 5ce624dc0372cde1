//! JSON that is not a JSON-RPC message.

use super::{Move, params};
use crate::generate::case::Case;
use crate::generate::opening::remove;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::illegal(5, broken_member),
    Move::illegal(2, not_an_object),
    Move::illegal(1, duplicate_member),
];

fn broken_member(case: &mut Case<'_>) {
    type Break = fn(&mut Case<'_>, &mut Value);
    const BREAKS: [(&str, Break); 8] = [
        ("envelope.old-version", |_, m| m["jsonrpc"] = json!("1.0")),
        ("envelope.no-version", |_, m| remove(m, "jsonrpc")),
        ("envelope.version-type", |case, m| m["jsonrpc"] = params::other_than(case, &m["jsonrpc"])),
        ("envelope.no-method", |_, m| remove(m, "method")),
        ("envelope.method-type", |case, m| m["method"] = params::other_than(case, &m["method"])),
        ("envelope.empty-method", |_, m| m["method"] = json!("")),
        ("envelope.with-result", |_, m| m["result"] = json!({})),
        ("envelope.extra-member", |_, m| m["lockstep-extra"] = json!(1)),
    ];
    let (tag, damage) = case.vary(&BREAKS);
    let mut request = case.plain_request();
    damage(case, &mut request);
    case.send(tag, request);
}

fn not_an_object(case: &mut Case<'_>) {
    let text = case.vary(&["{}", "null", "1", "\"a\"", "true"]);
    case.raw("envelope.not-a-message", text);
}

fn duplicate_member(case: &mut Case<'_>) {
    let request = case.plain_request();
    let member = case.vary(&["id", "method"]);
    let repeated = format!("{{\"{member}\":{},", request[member]);
    let text = request.to_string().replacen('{', &repeated, 1);
    case.raw("envelope.duplicate-member", text);
}
