//! Request ids of every kind. Each is new to its session, unless repeating it is the point.

use super::{Move, calls, has_tools, lists};
use crate::generate::case::Case;
use crate::script::Step;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(30, unusual),
    Move::legal(4, twins),
    Move::legal(2, escaped),
    Move::legal(3, burst),
    Move::illegal(2, repeated),
    Move::illegal(3, invalid),
    Move::risky(3, beyond_doubles),
    Move::risky(1, beyond_64_bits).untoured(),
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

fn make(case: &mut Case<'_>, id: Id) -> Value {
    id(i64::try_from(case.next_serial()).unwrap_or_default())
}

/// Mostly the plain request, since errors and real work may handle ids in other code.
pub fn carrier(case: &mut Case<'_>) -> Value {
    match case.dice.below(8) {
        6 => case.request("lockstep/unknown", Value::Null),
        7 if has_tools(case) => {
            let tool = calls::pick_tool(case);
            calls::plain_request(case, tool)
        }
        _ => case.plain_request(),
    }
}

fn send_with_id<'c>(case: &'c mut Case<'_>, tag: &'static str, id: Value) -> &'c mut Step {
    let mut request = carrier(case);
    request["id"] = id;
    case.send(tag, request)
}

/// For ids that JSON values cannot spell.
fn send_with_id_text(case: &mut Case<'_>, tag: &'static str, id: &str) {
    let mut request = case.plain_request();
    request["id"] = Value::Null;
    let text = request.to_string();
    case.raw(tag, text.replacen("\"id\":null", &format!("\"id\":{id}"), 1));
}

fn unusual(case: &mut Case<'_>) {
    let (tag, id) = case.vary(&UNUSUAL);
    let id = make(case, id);
    if case.first_time(&id.to_string()) {
        send_with_id(case, tag, id);
    }
}

/// `7` and `"7"` in flight together.
fn twins(case: &mut Case<'_>) {
    let serial = case.next_serial();
    send_with_id(case, "id.twins", json!(serial)).wait = false;
    send_with_id(case, "id.twins", json!(serial.to_string()));
}

fn escaped(case: &mut Case<'_>) {
    let id = format!(r#""\u00e9\ud83e\udd80\/{}""#, case.next_serial());
    send_with_id_text(case, "id.escaped", &id);
}

/// Many requests in flight at once.
fn burst(case: &mut Case<'_>) {
    let length = if case.is_stdio() { case.dice.of([8, 40, 150]) } else { 8 };
    for _ in 0..length {
        let request = carrier(case);
        case.send("id.burst", request).wait = false;
    }
    case.check_liveness();
}

/// One id twice, in flight together or one after the other.
fn repeated(case: &mut Case<'_>) {
    let wait = case.vary(&[false, true]);
    let id = json!(case.next_serial());
    let mut first = case.request(lists::served_method(case), Value::Null);
    first["id"] = id.clone();
    case.send("id.repeated", first).wait = wait;
    send_with_id(case, "id.repeated", id).wait = wait;
}

fn invalid(case: &mut Case<'_>) {
    const INVALID: [(&str, Id); 5] = [
        ("id.null", |_| Value::Null),
        ("id.fraction", |n| json!(n as f64 + 0.5)),
        ("id.boolean", |_| json!(true)),
        ("id.object", |_| json!({})),
        ("id.array", |n| json!([n])),
    ];
    let (tag, id) = case.vary(&INVALID);
    let id = make(case, id);
    send_with_id(case, tag, id);
}

/// An odd integer that a double rounds to its neighbour.
fn beyond_doubles(case: &mut Case<'_>) {
    let id = make(case, |n| json!((1 << 53) + 2 * n + 1));
    send_with_id(case, "id.beyond-doubles", id);
}

fn beyond_64_bits(case: &mut Case<'_>) {
    let id = (1u128 << case.vary(&[63, 64])) + u128::from(case.next_serial());
    send_with_id_text(case, "id.beyond-64-bits", &id.to_string());
}
