//! Lifecycle inputs in the middle of a session, which must leave it as it was.

use super::operation::{Operation, is_legacy, is_modern};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::remove;
use crate::generate::opening::is_allowed;
use mcp_lockstep_model::lifecycle::Input;
use mcp_lockstep_model::names::META_VERSION;
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::illegal(5, malformed_modern).when(is_modern),
    Operation::illegal(2, without_meta).when(is_modern),
    Operation::illegal(1, legacy_version_inline).when(is_modern),
    // The tour has these in cases of their own.
    Operation::illegal(2, handshake_again).when(is_legacy).search_only(),
    Operation::illegal(1, other_era).search_only(),
];

fn malformed_modern(draft: &mut ScriptDraft<'_>) {
    draft.input(Input::ModernMalformed);
}

fn without_meta(draft: &mut ScriptDraft<'_>) {
    let list = draft.inventory.served_list();
    let method = draft.variant_of(&[list, "server/discover"]);
    let mut request = draft.request(method, Value::Null);
    if draft.choices.one_in(2) {
        request["params"]["_meta"] = json!({});
    } else {
        remove(&mut request, "params");
    }
    draft.send("lifecycle.no-meta", request);
}

fn legacy_version_inline(draft: &mut ScriptDraft<'_>) {
    let mut request = draft.request(draft.inventory.served_list(), Value::Null);
    let version = draft.choices.one_of([Revision::LATEST_LEGACY, Revision::V2024_11_05]);
    request["params"]["_meta"][META_VERSION] = json!(version);
    draft.send("lifecycle.legacy-version", request);
}

fn handshake_again(draft: &mut ScriptDraft<'_>) {
    use Input::{Initialize, InitializeMalformed, InitializeUnknown, Initialized};
    draft.check_serving();
    let input =
        draft.variant_of(&[Initialize, InitializeUnknown, InitializeMalformed, Initialized]);
    draft.input(input);
    draft.check_serving();
}

fn other_era(draft: &mut ScriptDraft<'_>) {
    let input = if draft.is_modern() {
        draft.variant_of(&[Input::Initialize, Input::Ping])
    } else {
        draft.variant_of(&[Input::Modern, Input::ModernMalformed])
    };
    if is_allowed(draft.profile, input) {
        draft.input(input);
        draft.check_serving();
    }
}
