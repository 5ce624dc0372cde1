//! Tool calls.

use super::operation::{Operation, has_tools, is_legacy, is_modern};
use crate::generate::arguments::SampleKind;
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::{MISSING, NEVER_ISSUED, remove};
use crate::generate::opening::all_capabilities;
use crate::generate::tool_calls::Pick;
use mcp_lockstep_model::names::{LOG_LEVELS, META_CAPABILITIES, META_LOG_LEVEL};
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(50, drawn).when(has_tools).search_only(),
    Operation::legal(70, sampled).when(has_tools).search_only(),
    Operation::legal(16, with_progress).when(has_tools).search_only(),
    Operation::legal(8, with_log_level).when(has_modern_tools).search_only(),
    Operation::legal(8, with_capabilities).when(has_modern_tools).search_only(),
    Operation::legal(3, without_arguments).when(has_tools),
    Operation::legal(2, with_odd_answers)
        .when(|draft| has_tools(draft) && is_legacy(draft))
        .search_only(),
    Operation::illegal(1, unasked_input).when(has_modern_tools),
    Operation::legal(4, unknown_tool).needs("tools").in_every_revision(),
];

/// The most samples that the tour sends in one revision, to one tool, and to all tools together.
const TOURED_PER_TOOL: usize = 96;
const TOURED: usize = 1024;

fn has_modern_tools(draft: &ScriptDraft<'_>) -> bool {
    has_tools(draft) && is_modern(draft)
}

/// Sends each tool's samples of the wanted kinds, as far as they are within its share.
pub fn tour_samples(draft: &mut ScriptDraft<'_>, is_wanted: impl Fn(SampleKind) -> bool) {
    let tools = draft.inventory.tools.len();
    for tool in 0..tools {
        let count = draft.inventory.arguments(tool).samples.len();
        for index in 0..count.min(TOURED_PER_TOOL).min(TOURED / tools) {
            if is_wanted(draft.inventory.arguments(tool).samples[index].0) {
                draft.send_sample(tool, index);
            }
        }
    }
}

/// Sends each tool's simplest call, with one more member in its `_meta`.
pub fn tour_with_meta(
    draft: &mut ScriptDraft<'_>,
    key: &str,
    value: fn(&mut ScriptDraft<'_>) -> Value,
) {
    for tool in 0..draft.inventory.tools.len() {
        let mut request = draft.tool_call(tool, Pick::Simplest);
        request["params"]["_meta"][key] = value(draft);
        draft.send_with_rounds("call.meta", request);
    }
}

fn drawn(draft: &mut ScriptDraft<'_>) {
    let request = draft.any_tool_call(Pick::Random);
    draft.send_with_rounds("call.drawn", request);
}

fn sampled(draft: &mut ScriptDraft<'_>) {
    let tool = draft.pick_tool();
    let weight = |kind| match kind {
        SampleKind::Huge => draft.profile.oversized.into(),
        SampleKind::Long | SampleKind::Wide => 2,
        _ => 8,
    };
    let samples = &draft.inventory.arguments(tool).samples;
    let indices: Vec<_> = (0..samples.len()).collect();
    if let Some(index) = draft.choices.weighted(&indices, |index| weight(samples[*index].0)) {
        draft.send_sample(tool, *index);
    }
}

fn with_meta(draft: &mut ScriptDraft<'_>, tag: &'static str, key: &str, value: Value) {
    let mut request = draft.any_tool_call(Pick::Random);
    request["params"]["_meta"][key] = value;
    draft.send_with_rounds(tag, request);
}

fn with_progress(draft: &mut ScriptDraft<'_>) {
    let serial = draft.next_serial();
    let token = match draft.choices.below(4) {
        0 => json!(serial),
        1 => json!(serial.to_string()),
        2 => json!(format!("\u{1f980}{serial}")),
        _ if draft.is_first_use("progress token 0") => json!(0),
        _ => json!(format!("p{serial}")),
    };
    with_meta(draft, "call.progress", "progressToken", token);
}

fn with_log_level(draft: &mut ScriptDraft<'_>) {
    let level = draft.choices.one_of(LOG_LEVELS);
    with_meta(draft, "call.log-level", META_LOG_LEVEL, json!(level));
}

/// A modern server may rely only on what this very request declares.
fn with_capabilities(draft: &mut ScriptDraft<'_>) {
    let mut capabilities = all_capabilities(draft.revision);
    for capability in ["roots", "sampling", "elicitation"] {
        if draft.choices.one_in(2) {
            remove(&mut capabilities, capability);
        }
    }
    with_meta(draft, "call.capabilities", META_CAPABILITIES, capabilities);
}

fn without_arguments(draft: &mut ScriptDraft<'_>) {
    let tools = 0..draft.inventory.tools.len();
    // With no arguments a tool falls back on its defaults, and those may be long sleeps.
    let is_safe = |tool: &usize| draft.inventory.arguments(*tool).simplest() == json!({});
    let safe: Vec<_> = tools.filter(is_safe).collect();
    if let Some(tool) = safe.get(draft.variant(safe.len())) {
        let mut request = draft.tool_call(*tool, Pick::Simplest);
        remove(&mut request["params"], "arguments");
        draft.send("call.no-arguments", request);
    }
}

/// Changes how the client answers the server's own requests, from this call on.
fn with_odd_answers(draft: &mut ScriptDraft<'_>) {
    let image = json!({"type": "image", "data": "", "mimeType": "image/png"});
    let (method, result) = match draft.choices.below(5) {
        0 => ("elicitation/create", json!({"action": "decline"})),
        1 => ("elicitation/create", json!({"action": "cancel"})),
        2 => ("elicitation/create", json!({"action": "accept"})),
        3 => ("roots/list", json!({"roots": []})),
        _ => {
            ("sampling/createMessage", json!({"role": "assistant", "model": "m", "content": image}))
        }
    };
    let request = draft.any_tool_call(Pick::Random);
    let step = draft.send_with_rounds("call.answers", request);
    step.answers.insert(method.to_owned(), result);
}

/// Answers a round of input that the server never asked for.
fn unasked_input(draft: &mut ScriptDraft<'_>) {
    let mut request = draft.any_tool_call(Pick::Random);
    let params = &mut request["params"];
    match draft.variant(2) {
        0 => params["requestState"] = json!(NEVER_ISSUED),
        _ => params["inputResponses"] = json!({MISSING: {"action": "decline"}}),
    }
    draft.send("call.unasked-input", request);
}

fn unknown_tool(draft: &mut ScriptDraft<'_>) {
    let params = json!({"name": MISSING, "arguments": {}});
    draft.send_request("call.unknown", "tools/call", params);
}
