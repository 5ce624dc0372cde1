//! Subscriptions of both eras, with tool calls in between that may change something.

use super::cancels;
use super::operation::{Operation, has_tools, is_legacy, is_modern};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::MISSING_URI;
use crate::generate::tool_calls::Pick;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(3, subscribe).needs("resources").when(is_legacy),
    Operation::legal(1, unsubscribe_unasked).needs("resources").when(is_legacy),
    Operation::legal(3, listen).when(is_modern),
    Operation::legal(1, listen_to_the_end).when(is_modern),
];

fn uri<'a>(draft: &mut ScriptDraft<'a>) -> &'a str {
    let listed = draft.choices.pick(&draft.inventory.known.uris);
    listed.copied().unwrap_or(MISSING_URI)
}

fn call_some_tool(draft: &mut ScriptDraft<'_>) {
    if has_tools(draft) {
        let request = draft.any_tool_call(Pick::Simplest);
        draft.send_and_wait("call.plain", request);
    }
}

fn subscribe(draft: &mut ScriptDraft<'_>) {
    let params = match draft.variant(2) {
        0 => json!({"uri": uri(draft)}),
        _ => json!({"uri": MISSING_URI}),
    };
    draft.send_request("subscribe", "resources/subscribe", params.clone()).wait = true;
    call_some_tool(draft);
    if !draft.choices.one_in(4) {
        draft.send_request("unsubscribe", "resources/unsubscribe", params).wait = true;
        call_some_tool(draft);
    }
}

fn unsubscribe_unasked(draft: &mut ScriptDraft<'_>) {
    let params = json!({"uri": uri(draft)});
    draft.send_request("unsubscribe.unasked", "resources/unsubscribe", params).wait = true;
}

fn listen_request(draft: &mut ScriptDraft<'_>, filter: Value) -> Value {
    draft.request("subscriptions/listen", json!({"notifications": filter}))
}

fn listen(draft: &mut ScriptDraft<'_>) {
    let filter = match draft.variant(6) {
        0 => json!({"toolsListChanged": true}),
        1 => json!({"promptsListChanged": true, "toolsListChanged": false}),
        2 => json!({"resourcesListChanged": true}),
        3 => json!({"resourceSubscriptions": [uri(draft)]}),
        4 => json!({}),
        _ => json!({
            "toolsListChanged": true,
            "promptsListChanged": true,
            "resourcesListChanged": true,
            "resourceSubscriptions": [uri(draft), MISSING_URI],
        }),
    };
    let mut request = listen_request(draft, filter);
    if draft.choices.one_in(3) {
        request["id"] = json!(request["id"].to_string());
    }
    cancels::send_and_cancel(draft, "listen", request, true, call_some_tool);
    draft.check_liveness();
}

/// Opens a subscription and leaves it open. This is done once in a case, so that streams do not
/// pile up.
fn listen_to_the_end(draft: &mut ScriptDraft<'_>) {
    if draft.is_first_use("open subscription") {
        let filter = json!({"toolsListChanged": true, "resourceSubscriptions": [uri(draft)]});
        let request = listen_request(draft, filter);
        draft.send_and_wait("listen.open", request);
    }
}
