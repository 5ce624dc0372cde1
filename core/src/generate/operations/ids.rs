//! Request ids of every kind. Each is new to its session, unless repeating it is the point.

use super::operation::{Operation, has_tools};
use crate::generate::draft::ScriptDraft;
use crate::generate::tool_calls::Pick;
use crate::script::Step;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(30, unusual),
    Operation::legal(4, number_and_string),
    Operation::legal(2, escaped),
    Operation::legal(3, burst),
    Operation::illegal(2, repeated),
    Operation::illegal(3, invalid),
    Operation::risky(3, beyond_doubles),
    Operation::risky(1, beyond_64_bits).search_only(),
];

/// Makes an id from a serial number.
type Id = fn(i64) -> Value;

const UNUSUAL: [(&str, Id); 11] = [
    ("id.digits", |n| json!(n.to_string())),
    ("id.zero", |_| json!(0)),
    ("id.empty", |_| json!("")),
    ("id.negative", |n| json!(-n)),
    ("id.text", |n| json!(format!("a{n}"))),
    ("id.padded-digits", |n| json!(format!("0{n}"))),
    ("id.astral", |n| json!(format!("\u{e9}\u{1f980}{n}"))),
    ("id.quoted", |n| json!(format!(" \"\\\n{n}"))),
    ("id.long", |n| json!(format!("{}{n}", "a".repeat(300)))),
    ("id.beyond-32-bits", |n| json!((1 << 32) + n)),
    ("id.largest-exact", |n| json!((1 << 53) - n)),
];

fn make(draft: &mut ScriptDraft<'_>, id: Id) -> Value {
    id(i64::try_from(draft.next_serial()).unwrap_or_default())
}

/// Mostly the plain request, but sometimes one that fails or calls a tool, since a server may handle
/// their ids in other code.
pub fn any_request(draft: &mut ScriptDraft<'_>) -> Value {
    match draft.choices.below(8) {
        6 => draft.request("lockstep/unknown", Value::Null),
        7 if has_tools(draft) => draft.any_tool_call(Pick::Simplest),
        _ => draft.plain_request(),
    }
}

fn send_with_id<'c>(draft: &'c mut ScriptDraft<'_>, tag: &'static str, id: Value) -> &'c mut Step {
    let mut request = any_request(draft);
    request["id"] = id;
    draft.send(tag, request)
}

/// Sends an id exactly as it is spelled here, which a `Value` could not preserve.
fn send_with_id_text(draft: &mut ScriptDraft<'_>, tag: &'static str, id: &str) {
    let mut request = draft.plain_request();
    request["id"] = Value::Null;
    let text = request.to_string();
    draft.send_raw(tag, text.replacen("\"id\":null", &format!("\"id\":{id}"), 1));
}

fn unusual(draft: &mut ScriptDraft<'_>) {
    let (tag, id) = draft.variant_of(&UNUSUAL);
    let id = make(draft, id);
    if draft.is_first_use(&id.to_string()) {
        send_with_id(draft, tag, id);
    }
}

/// `7` and `"7"` in flight together.
fn number_and_string(draft: &mut ScriptDraft<'_>) {
    let serial = draft.next_serial();
    send_with_id(draft, "id.twins", json!(serial)).wait = false;
    send_with_id(draft, "id.twins", json!(serial.to_string()));
}

fn escaped(draft: &mut ScriptDraft<'_>) {
    let id = format!(r#""\u00e9\ud83e\udd80\/{}""#, draft.next_serial());
    send_with_id_text(draft, "id.escaped", &id);
}

/// Many requests in flight at once.
fn burst(draft: &mut ScriptDraft<'_>) {
    let length = if draft.is_stdio() { draft.choices.one_of([8, 40, 150]) } else { 8 };
    for _ in 0..length {
        let request = any_request(draft);
        draft.send("id.burst", request).wait = false;
    }
    draft.check_liveness();
}

/// One id twice, in flight together or one after the other.
fn repeated(draft: &mut ScriptDraft<'_>) {
    let wait = draft.variant_of(&[false, true]);
    let id = json!(draft.next_serial());
    let mut first = draft.request(draft.inventory.served_list(), Value::Null);
    first["id"] = id.clone();
    draft.send("id.repeated", first).wait = wait;
    send_with_id(draft, "id.repeated", id).wait = wait;
}

fn invalid(draft: &mut ScriptDraft<'_>) {
    const INVALID: [(&str, Id); 5] = [
        ("id.null", |_| Value::Null),
        ("id.fraction", |n| json!(n as f64 + 0.5)),
        ("id.boolean", |_| json!(true)),
        ("id.object", |_| json!({})),
        ("id.array", |n| json!([n])),
    ];
    let (tag, id) = draft.variant_of(&INVALID);
    let id = make(draft, id);
    send_with_id(draft, tag, id);
}

/// An odd integer that a double rounds to its neighbour.
fn beyond_doubles(draft: &mut ScriptDraft<'_>) {
    let id = make(draft, |n| json!((1 << 53) + 2 * n + 1));
    send_with_id(draft, "id.beyond-doubles", id);
}

fn beyond_64_bits(draft: &mut ScriptDraft<'_>) {
    let id = (1u128 << draft.variant_of(&[63, 64])) + u128::from(draft.next_serial());
    send_with_id_text(draft, "id.beyond-64-bits", &id.to_string());
}
