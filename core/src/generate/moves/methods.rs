//! Methods that the server does not have, notifications, and messages of the wrong kind.

use super::{Move, is_legacy, is_modern};
use crate::generate::case::{Case, notification};
use crate::generate::opening::remove;
use mcp_lockstep_model::names::META_CLIENT_INFO;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(8, unknown).everywhere(),
    Move::legal(3, removed).when(is_modern),
    Move::legal(8, notify).when(is_legacy).everywhere(),
    Move::legal(3, notify_unknown),
    Move::legal(8, with_extras),
    Move::illegal(2, request_without_id),
    Move::illegal(1, notification_with_id),
    Move::illegal(2, unasked_response),
];

fn unknown(case: &mut Case<'_>) {
    let method = case.vary(&["lockstep/unknown", "tools/lockstep-unknown", "Lockstep.Unknown"]);
    case.ask("method.unknown", method, Value::Null);
}

/// Methods of the handshake era.
fn removed(case: &mut Case<'_>) {
    let (method, params) = match case.variant(3) {
        0 => ("ping", Value::Null),
        1 => ("logging/setLevel", json!({"level": "debug"})),
        _ => ("resources/subscribe", json!({"uri": super::resources::MISSING_URI})),
    };
    case.ask("method.removed", method, params);
}

fn notify(case: &mut Case<'_>) {
    let (tag, method, params) = match case.variant(2) {
        0 => ("notify.roots", "notifications/roots/list_changed", Value::Null),

        _ => {
            let params = json!({"progressToken": "lockstep-never-issued", "progress": 1});
            ("notify.progress", "notifications/progress", params)
        }
    };
    case.send(tag, notification(method, params));
    case.check_liveness();
}

fn notify_unknown(case: &mut Case<'_>) {
    let method = case.vary(&["notifications/lockstep-unknown", "lockstep/unknown"]);
    case.send("notify.unknown", notification(method, Value::Null));
    case.check_liveness();
}

/// Members that any request may carry.
fn with_extras(case: &mut Case<'_>) {
    let mut request = case.plain_request();
    let params = &mut request["params"];
    let tag = match case.variant(4) {
        0 => {
            params["_meta"]["invalid.lockstep/extra"] = json!({"a": [null, 1.5, "\u{2028}"]});
            "extra.meta"
        }
        1 => {
            params["_meta"]["progressToken"] = json!(case.next_serial());
            "extra.progress"
        }
        2 => {
            params["lockstep-extra"] = json!(1);
            "extra.param"
        }
        _ if case.is_modern() => {
            params["_meta"][META_CLIENT_INFO] = case.client_info();
            "extra.client"
        }
        _ => {
            *params = json!({});
            "extra.empty-params"
        }
    };
    case.send(tag, request);
}

fn request_without_id(case: &mut Case<'_>) {
    let method = case.vary(&["ping", "tools/list"]);
    let mut request = case.request(method, Value::Null);
    remove(&mut request, "id");
    case.send("kind.request-without-id", request);
}

fn notification_with_id(case: &mut Case<'_>) {
    let method = "notifications/roots/list_changed";
    case.ask("kind.notification-with-id", method, Value::Null);
}

fn unasked_response(case: &mut Case<'_>) {
    let mut response = json!({"jsonrpc": "2.0", "id": "lockstep-never-issued"});
    match case.variant(2) {
        0 => response["result"] = json!({}),
        _ => response["error"] = json!({"code": -32603, "message": "a"}),
    }
    case.send("kind.response", response);
}
