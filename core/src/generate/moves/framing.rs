//! How a message is spelled and written: split, padded, large, deep, or not JSON at all.

use super::Move;
use crate::generate::arguments::repeated;
use crate::generate::case::Case;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(1, split),
    Move::legal(3, crlf).when(|case| case.is_stdio()),
    Move::legal(5, respelled),
    Move::legal(1, sizeable),
    Move::illegal(5, unparseable).everywhere(),
    Move::illegal(4, bad_text),
    Move::illegal(2, corrupted).untoured(),
    Move::illegal(1, bottomless).when(is_oversized).untoured(),
    Move::risky(2, large).when(is_oversized),
    Move::risky(2, deep).when(is_oversized),
];

const PLACEHOLDER: &str = "lockstep-text";

fn is_oversized(case: &Case<'_>) -> bool {
    case.profile.oversized
}

/// The plain request, with any value in a place where any is legal.
fn carrying(case: &mut Case<'_>, value: Value) -> Value {
    let mut request = case.plain_request();
    request["params"]["_meta"]["a"] = value;
    request
}

/// The plain request, with any bytes inside one of its strings.
fn carrying_bytes(case: &mut Case<'_>, bytes: &[u8]) -> Vec<u8> {
    let text = carrying(case, json!(PLACEHOLDER)).to_string();
    let (before, after) = text.rsplit_once(PLACEHOLDER).unwrap_or_default();
    [before.as_bytes(), bytes, after.as_bytes()].concat()
}

fn split(case: &mut Case<'_>) {
    let variant = case.variant(3);
    let request = carrying(case, json!("\u{1f980}"));
    let text = request.to_string();
    let cuts = match variant {
        0 => vec![case.dice.within(10..=text.len() - 1)],
        1 => Vec::from_iter(text.find('\u{1f980}').map(|start| start + 2)),
        _ => vec![1, text.len() - 1],
    };
    case.send("frame.split", request).frame.split = cuts;
}

fn crlf(case: &mut Case<'_>) {
    let request = case.plain_request();
    case.send("frame.crlf", request).frame.crlf = true;
}

fn respelled(case: &mut Case<'_>) {
    let request = case.plain_request();
    let text = request.to_string();
    match case.variant(5) {
        0 => case.raw("frame.padded", format!(" \t{} ", text.replace("\":", "\" : "))),
        1 => case.raw("frame.escaped", text.replacen("\"method\"", "\"\\u006dethod\"", 1)),
        2 => {
            let members = request.as_object().into_iter().flatten().rev();
            let reversed = members.map(|(name, value)| (name.clone(), value.clone()));
            case.send("frame.reordered", reversed.collect())
        }
        3 => {
            let request = carrying(case, json!("\u{2028}\u{2029}\u{85}\n\u{0}"));
            case.send("frame.line-separators", request)
        }
        _ => {
            let request = carrying(case, json!([1e300, -0.0, u64::MAX, i64::MIN]));
            case.send("frame.numbers", request)
        }
    };
}

/// Beyond a pipe's buffer and a naive recursion, but within what every SDK takes.
fn sizeable(case: &mut Case<'_>) {
    let (tag, value) = match case.variant(2) {
        0 => ("frame.nested", json!({"$nest": 40})),
        _ if is_oversized(case) => ("frame.long", repeated("a", 70_000)),
        _ => ("frame.long", repeated("a", 5000)),
    };
    let request = carrying(case, value);
    send_bulky(case, tag, request);
}

/// HTTP has a status to refuse it with, after which the server has to serve again.
fn send_bulky(case: &mut Case<'_>, tag: &'static str, request: Value) {
    if case.is_stdio() {
        case.send(tag, request);
    } else {
        case.send_and_wait(tag, request);
        case.check_liveness();
    }
}

fn bad_text(case: &mut Case<'_>) {
    let (tag, bytes) = case.vary::<(_, &[u8])>(&[
        ("frame.invalid-utf8", b"\xff"),
        ("frame.invalid-utf8", b"\xf0\x9f"),
        ("frame.control-byte", b"\x00"),
        ("frame.lone-surrogate", b"\\ud800"),
        ("frame.bad-escape", b"\\x"),
    ]);
    let message = carrying_bytes(case, bytes);
    case.raw(tag, message);
}

fn unparseable(case: &mut Case<'_>) {
    let text = case.plain_request().to_string();
    match case.variant(7) {
        0 => case.raw("frame.not-json", "x"),
        1 => case.raw("frame.truncated", text.strip_suffix('}').unwrap_or_default()),
        2 => case.raw("frame.blank", ""),
        3 => case.raw("frame.blank", " "),
        4 => case.raw("frame.invalid-utf8", *b"\xff"),
        5 => case.raw("frame.byte-order-mark", format!("\u{feff}{text}")),
        _ => {
            let second = case.plain_request();
            case.raw("frame.two-in-one", format!("{text}{second}"))
        }
    };
}

/// One byte, anywhere, that JSON allows nowhere.
fn corrupted(case: &mut Case<'_>) {
    let mut bytes = case.plain_request().to_string().into_bytes();
    let at = case.dice.below(bytes.len());
    bytes[at] = case.dice.of([0x00, 0x1b, 0x80, 0xff]);
    case.raw("frame.corrupted", bytes);
}

fn bottomless(case: &mut Case<'_>) {
    case.raw("frame.bottomless", "[".repeat(300));
}

fn large(case: &mut Case<'_>) {
    let length = case.dice.of([1_100_000, 300_000, 2_000_000]);
    let request = carrying(case, repeated("a", length));
    send_bulky(case, "frame.large", request);
}

fn deep(case: &mut Case<'_>) {
    let depth = case.dice.of([280, 110, 150]);
    let request = carrying(case, json!({"$nest": depth}));
    case.send("frame.deep", request);
}
