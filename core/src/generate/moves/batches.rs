//! Batches, which only 2025-03-26 has.

use super::{Move, ids};
use crate::generate::case::{Case, notification};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::risky(8, batch).when(has_batches).everywhere(),
    Move::illegal(2, batch).when(|case| !has_batches(case)).everywhere(),
    Move::illegal(1, invalid),
];

fn has_batches(case: &Case<'_>) -> bool {
    case.revision == Revision::V2025_03_26
}

fn batch(case: &mut Case<'_>) {
    let (requests, notifications) = case.vary(&[(2, 0), (1, 0), (1, 1), (0, 1), (12, 0)]);
    let changed = notification("notifications/roots/list_changed", Value::Null);
    let mut members = vec![changed; notifications];
    members.extend((0..requests).map(|_| ids::carrier(case)));
    case.send("batch", Value::Array(members));
}

fn invalid(case: &mut Case<'_>) {
    let batch = match case.variant(4) {
        0 => json!([]),
        1 => json!([1]),
        2 => json!([case.plain_request(), null]),
        _ => json!([[case.plain_request()]]),
    };
    case.send("batch.invalid", batch);
}
