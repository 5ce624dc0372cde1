//! Batches, which only 2025-03-26 has.

use super::ids;
use super::operation::Operation;
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::{ROOTS_CHANGED, notification};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::risky(8, batch).when(has_batches).in_every_revision(),
    Operation::illegal(2, batch).when(|draft| !has_batches(draft)).in_every_revision(),
    Operation::illegal(1, invalid),
];

fn has_batches(draft: &ScriptDraft<'_>) -> bool {
    draft.revision == Revision::V2025_03_26
}

fn batch(draft: &mut ScriptDraft<'_>) {
    let (requests, notifications) = draft.variant_of(&[(2, 0), (1, 0), (1, 1), (0, 1), (12, 0)]);
    let changed = notification(ROOTS_CHANGED, Value::Null);
    let mut members = vec![changed; notifications];
    members.extend((0..requests).map(|_| ids::any_request(draft)));
    draft.send("batch", Value::Array(members));
}

fn invalid(draft: &mut ScriptDraft<'_>) {
    let batch = match draft.variant(4) {
        0 => json!([]),
        1 => json!([1]),
        2 => json!([draft.plain_request(), null]),
        _ => json!([[draft.plain_request()]]),
    };
    draft.send("batch.invalid", batch);
}
