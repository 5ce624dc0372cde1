//! Methods that the server does not have, notifications, and messages of the wrong kind.

use super::operation::{Operation, is_legacy, is_modern};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::{MISSING_URI, NEVER_ISSUED, ROOTS_CHANGED, notification, remove};
use mcp_lockstep_model::names::META_CLIENT_INFO;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(8, unknown).in_every_revision(),
    Operation::legal(3, removed).when(is_modern),
    Operation::legal(8, notify).when(is_legacy).in_every_revision(),
    Operation::legal(3, notify_unknown),
    Operation::legal(8, with_extras),
    Operation::illegal(2, request_without_id),
    Operation::illegal(1, notification_with_id),
    Operation::illegal(2, unasked_response),
];

fn unknown(draft: &mut ScriptDraft<'_>) {
    let method =
        draft.variant_of(&["lockstep/unknown", "tools/lockstep-unknown", "Lockstep.Unknown"]);
    draft.send_request("method.unknown", method, Value::Null);
}

/// Methods of the handshake era that the modern era no longer has.
fn removed(draft: &mut ScriptDraft<'_>) {
    let (method, params) = match draft.variant(3) {
        0 => ("ping", Value::Null),
        1 => ("logging/setLevel", json!({"level": "debug"})),
        _ => ("resources/subscribe", json!({"uri": MISSING_URI})),
    };
    draft.send_request("method.removed", method, params);
}

fn notify(draft: &mut ScriptDraft<'_>) {
    let (tag, method, params) = match draft.variant(2) {
        0 => ("notify.roots", ROOTS_CHANGED, Value::Null),
        _ => {
            let params = json!({"progressToken": NEVER_ISSUED, "progress": 1});
            ("notify.progress", "notifications/progress", params)
        }
    };
    draft.send(tag, notification(method, params));
    draft.check_liveness();
}

fn notify_unknown(draft: &mut ScriptDraft<'_>) {
    let method = draft.variant_of(&["notifications/lockstep-unknown", "lockstep/unknown"]);
    draft.send("notify.unknown", notification(method, Value::Null));
    draft.check_liveness();
}

/// Members that any request may carry.
fn with_extras(draft: &mut ScriptDraft<'_>) {
    let mut request = draft.plain_request();
    let params = &mut request["params"];
    let tag = match draft.variant(4) {
        0 => {
            params["_meta"]["invalid.lockstep/extra"] = json!({"a": [null, 1.5, "\u{2028}"]});
            "extra.meta"
        }
        1 => {
            params["_meta"]["progressToken"] = json!(draft.next_serial());
            "extra.progress"
        }
        2 => {
            params["lockstep-extra"] = json!(1);
            "extra.param"
        }
        _ if draft.is_modern() => {
            params["_meta"][META_CLIENT_INFO] = draft.client_info();
            "extra.client"
        }
        _ => {
            *params = json!({});
            "extra.empty-params"
        }
    };
    draft.send(tag, request);
}

fn request_without_id(draft: &mut ScriptDraft<'_>) {
    let method = draft.variant_of(&["ping", "tools/list"]);
    let mut request = draft.request(method, Value::Null);
    remove(&mut request, "id");
    draft.send("kind.request-without-id", request);
}

fn notification_with_id(draft: &mut ScriptDraft<'_>) {
    draft.send_request("kind.notification-with-id", ROOTS_CHANGED, Value::Null);
}

fn unasked_response(draft: &mut ScriptDraft<'_>) {
    let mut response = json!({"jsonrpc": "2.0", "id": NEVER_ISSUED});
    match draft.variant(2) {
        0 => response["result"] = json!({}),
        _ => response["error"] = json!({"code": -32603, "message": "a"}),
    }
    draft.send("kind.response", response);
}
