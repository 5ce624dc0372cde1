//! Log levels, set for a session or for one request.

use super::operation::Operation;
use crate::generate::draft::ScriptDraft;
use mcp_lockstep_model::names::{LOG_LEVELS, META_LOG_LEVEL};
use serde_json::json;

pub const OPERATIONS: &[Operation] =
    &[Operation::legal(6, valid).needs("logging"), Operation::illegal(2, invalid)];

fn set_level(draft: &mut ScriptDraft<'_>, tag: &'static str, level: &str) {
    if draft.is_modern() {
        let mut request = draft.plain_request();
        request["params"]["_meta"][META_LOG_LEVEL] = json!(level);
        draft.send(tag, request);
    } else {
        draft.send_request(tag, "logging/setLevel", json!({"level": level})).wait = true;
    }
}

fn valid(draft: &mut ScriptDraft<'_>) {
    let level = draft.variant_of(&LOG_LEVELS);
    set_level(draft, "log.level", level);
}

fn invalid(draft: &mut ScriptDraft<'_>) {
    let level = draft.variant_of(&["x", "", "DEBUG"]);
    set_level(draft, "log.invalid-level", level);
}
