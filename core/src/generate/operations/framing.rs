//! How a message is spelled and written: split, padded, large, deep, or not JSON at all.

use super::operation::Operation;
use crate::generate::arguments::repeated;
use crate::generate::draft::ScriptDraft;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(1, split),
    Operation::legal(3, crlf).when(|draft| draft.is_stdio()),
    Operation::legal(5, respelled),
    Operation::legal(1, moderately_large),
    Operation::illegal(5, unparseable).in_every_revision(),
    Operation::illegal(4, bad_text),
    Operation::illegal(2, corrupted).search_only(),
    Operation::illegal(1, unclosed_nesting).when(is_oversized).search_only(),
    Operation::risky(2, large).when(is_oversized),
    Operation::risky(2, deep).when(is_oversized),
];

const PLACEHOLDER: &str = "lockstep-text";

fn is_oversized(draft: &ScriptDraft<'_>) -> bool {
    draft.profile.oversized
}

/// The plain request, with any value in a place where any is legal.
fn request_holding(draft: &mut ScriptDraft<'_>, value: Value) -> Value {
    let mut request = draft.plain_request();
    request["params"]["_meta"]["a"] = value;
    request
}

/// The plain request, with any bytes inside one of its strings.
fn request_holding_bytes(draft: &mut ScriptDraft<'_>, bytes: &[u8]) -> Vec<u8> {
    let text = request_holding(draft, json!(PLACEHOLDER)).to_string();
    let (before, after) = text.rsplit_once(PLACEHOLDER).unwrap_or_default();
    [before.as_bytes(), bytes, after.as_bytes()].concat()
}

fn split(draft: &mut ScriptDraft<'_>) {
    let variant = draft.variant(3);
    let request = request_holding(draft, json!("\u{1f980}"));
    let text = request.to_string();
    let cuts = match variant {
        0 => vec![draft.choices.within(10..=text.len() - 1)],
        1 => Vec::from_iter(text.find('\u{1f980}').map(|start| start + 2)),
        _ => vec![1, text.len() - 1],
    };
    draft.send("frame.split", request).frame.split = cuts;
}

fn crlf(draft: &mut ScriptDraft<'_>) {
    let request = draft.plain_request();
    draft.send("frame.crlf", request).frame.crlf = true;
}

fn respelled(draft: &mut ScriptDraft<'_>) {
    let request = draft.plain_request();
    let text = request.to_string();
    match draft.variant(5) {
        0 => draft.send_raw("frame.padded", format!(" \t{} ", text.replace("\":", "\" : "))),
        1 => draft.send_raw("frame.escaped", text.replacen("\"method\"", "\"\\u006dethod\"", 1)),
        2 => {
            let members = request.as_object().into_iter().flatten().rev();
            let reversed = members.map(|(name, value)| (name.clone(), value.clone()));
            draft.send("frame.reordered", reversed.collect())
        }
        3 => {
            let request = request_holding(draft, json!("\u{2028}\u{2029}\u{85}\n\u{0}"));
            draft.send("frame.line-separators", request)
        }
        _ => {
            let request = request_holding(draft, json!([1e300, -0.0, u64::MAX, i64::MIN]));
            draft.send("frame.numbers", request)
        }
    };
}

/// Longer than a pipe's buffer, or deep enough for naive recursion, but within every SDK's limits.
fn moderately_large(draft: &mut ScriptDraft<'_>) {
    let (tag, value) = match draft.variant(2) {
        0 => ("frame.nested", json!({"$nest": 40})),
        _ if is_oversized(draft) => ("frame.long", repeated("a", 70_000)),
        _ => ("frame.long", repeated("a", 5000)),
    };
    let request = request_holding(draft, value);
    send_bulky(draft, tag, request);
}

/// On HTTP the server may refuse a large request with a status, but must then go on serving.
fn send_bulky(draft: &mut ScriptDraft<'_>, tag: &'static str, request: Value) {
    if draft.is_stdio() {
        draft.send(tag, request);
    } else {
        draft.send_and_wait(tag, request);
        draft.check_liveness();
    }
}

fn bad_text(draft: &mut ScriptDraft<'_>) {
    let (tag, bytes) = draft.variant_of::<(_, &[u8])>(&[
        ("frame.invalid-utf8", b"\xff"),
        ("frame.invalid-utf8", b"\xf0\x9f"),
        ("frame.control-byte", b"\x00"),
        ("frame.lone-surrogate", b"\\ud800"),
        ("frame.bad-escape", b"\\x"),
    ]);
    let message = request_holding_bytes(draft, bytes);
    draft.send_raw(tag, message);
}

fn unparseable(draft: &mut ScriptDraft<'_>) {
    let text = draft.plain_request().to_string();
    match draft.variant(7) {
        0 => draft.send_raw("frame.not-json", "x"),
        1 => draft.send_raw("frame.truncated", text.strip_suffix('}').unwrap_or_default()),
        2 => draft.send_raw("frame.blank", ""),
        3 => draft.send_raw("frame.blank", " "),
        4 => draft.send_raw("frame.invalid-utf8", *b"\xff"),
        5 => draft.send_raw("frame.byte-order-mark", format!("\u{feff}{text}")),
        _ => {
            let second = draft.plain_request();
            draft.send_raw("frame.two-in-one", format!("{text}{second}"))
        }
    };
}

/// Overwrites any one byte with a byte that JSON allows nowhere.
fn corrupted(draft: &mut ScriptDraft<'_>) {
    let mut bytes = draft.plain_request().to_string().into_bytes();
    let at = draft.choices.below(bytes.len());
    bytes[at] = draft.choices.one_of([0x00, 0x1b, 0x80, 0xff]);
    draft.send_raw("frame.corrupted", bytes);
}

fn unclosed_nesting(draft: &mut ScriptDraft<'_>) {
    draft.send_raw("frame.bottomless", "[".repeat(300));
}

fn large(draft: &mut ScriptDraft<'_>) {
    let length = draft.choices.one_of([1_100_000, 300_000, 2_000_000]);
    let request = request_holding(draft, repeated("a", length));
    send_bulky(draft, "frame.large", request);
}

fn deep(draft: &mut ScriptDraft<'_>) {
    let depth = draft.choices.one_of([280, 110, 150]);
    let request = request_holding(draft, json!({"$nest": depth}));
    draft.send("frame.deep", request);
}
