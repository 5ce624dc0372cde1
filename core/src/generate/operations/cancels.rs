//! Cancellation before, during and after a request.

use super::operation::{Operation, has_tools};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::{NEVER_ISSUED, notification};
use crate::generate::tool_calls::Pick;
use crate::script::Action;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(3, during).when(has_tools),
    Operation::legal(2, plain_request),
    Operation::illegal(2, after).when(has_notification),
    Operation::illegal(2, never_sent).when(has_notification).in_every_revision(),
    Operation::illegal(1, before).when(has_notification),
];

/// Whether a notification cancels a request. On modern HTTP, closing its stream does so instead.
fn has_notification(draft: &ScriptDraft<'_>) -> bool {
    draft.is_stdio() || !draft.is_modern()
}

fn notify(draft: &mut ScriptDraft<'_>, tag: &'static str, id: Value) {
    let mut params = json!({"requestId": id});
    if draft.choices.one_in(4) {
        params["reason"] = json!("a");
    }
    draft.send(tag, notification("notifications/cancelled", params));
}

/// Sends a request, plays `meanwhile`, and cancels the request as the transport and era prescribe.
pub fn send_and_cancel(
    draft: &mut ScriptDraft<'_>,
    tag: &'static str,
    request: Value,
    wait: bool,
    meanwhile: impl FnOnce(&mut ScriptDraft<'_>),
) {
    let id = request["id"].clone();
    draft.send(tag, request).wait = wait;
    let stream = (!has_notification(draft)).then(|| draft.label_last_step());
    meanwhile(draft);
    match stream {
        Some(label) => draft.push(tag, Action::Close(label)).wait = true,
        None => notify(draft, tag, id),
    }
}

/// Cancels each tool at once, and after a round trip that lets it begin.
fn during(draft: &mut ScriptDraft<'_>) {
    let variant = draft.variant(2 * draft.inventory.tools.len());
    let slow = draft.inventory.tools.iter().position(|tool| tool.is_slow);
    let tool = slow.filter(|_| draft.choices.one_in(2)).unwrap_or(variant / 2);
    let mut request = draft.tool_call(tool, Pick::Cancellable);
    if draft.choices.one_in(3) {
        request["params"]["_meta"]["progressToken"] = json!(draft.next_serial());
    }
    send_and_cancel(draft, "cancel.call", request, false, |draft| {
        if variant % 2 == 1 {
            draft.check_liveness();
        }
    });
    draft.check_liveness();
}

fn plain_request(draft: &mut ScriptDraft<'_>) {
    let request = draft.plain_request();
    send_and_cancel(draft, "cancel.plain", request, false, |_| {});
    draft.check_liveness();
}

fn after(draft: &mut ScriptDraft<'_>) {
    let request = draft.plain_request();
    send_and_cancel(draft, "cancel.answered", request, true, |_| {});
}

fn never_sent(draft: &mut ScriptDraft<'_>) {
    let variant = draft.variant(2);
    if has_tools(draft) && draft.choices.one_in(2) {
        return look_alike(draft);
    }
    let id = match variant {
        0 => json!(draft.next_serial()),
        _ => json!(NEVER_ISSUED),
    };
    notify(draft, "cancel.unknown", id);
}

/// Cancels `"07"` while the call `7` is in flight. The tour leaves this out, since it costs a whole
/// time-out on a server that confuses the two.
fn look_alike(draft: &mut ScriptDraft<'_>) {
    let request = draft.lasting_call();
    draft.send("cancel.look-alike", request.clone()).wait = false;
    if !draft.is_stdio() {
        // Otherwise the cancellation may overtake the call.
        draft.check_liveness();
    }
    notify(draft, "cancel.look-alike", json!(format!("0{}", request["id"])));
    draft.outlast(&request);
}

fn before(draft: &mut ScriptDraft<'_>) {
    let request = draft.plain_request();
    notify(draft, "cancel.early", request["id"].clone());
    draft.send("cancel.early", request).wait = false;
}
