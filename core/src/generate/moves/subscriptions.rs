//! Subscriptions of both eras, with tool calls in between that may change something.

use super::resources::MISSING_URI;
use super::{Move, calls, cancels, has_tools, is_legacy, is_modern};
use crate::generate::case::Case;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(3, subscribe).needs("resources").when(is_legacy),
    Move::legal(1, unsubscribe_unasked).needs("resources").when(is_legacy),
    Move::legal(3, listen).when(is_modern),
    Move::legal(1, listen_to_the_end).when(is_modern),
];

fn uri<'a>(case: &mut Case<'a>) -> &'a str {
    let listed = case.dice.pick(&case.stock.around.uris);
    listed.copied().unwrap_or(MISSING_URI)
}

fn stir(case: &mut Case<'_>) {
    if has_tools(case) {
        let tool = calls::pick_tool(case);
        let request = calls::plain_request(case, tool);
        case.send_and_wait("call.plain", request);
    }
}

fn subscribe(case: &mut Case<'_>) {
    let params = match case.variant(2) {
        0 => json!({"uri": uri(case)}),
        _ => json!({"uri": MISSING_URI}),
    };
    case.ask("subscribe", "resources/subscribe", params.clone()).wait = true;
    stir(case);
    if !case.dice.one_in(4) {
        case.ask("unsubscribe", "resources/unsubscribe", params).wait = true;
        stir(case);
    }
}

fn unsubscribe_unasked(case: &mut Case<'_>) {
    let params = json!({"uri": uri(case)});
    case.ask("unsubscribe.unasked", "resources/unsubscribe", params).wait = true;
}

fn listen_request(case: &mut Case<'_>, filter: Value) -> Value {
    case.request("subscriptions/listen", json!({"notifications": filter}))
}

fn listen(case: &mut Case<'_>) {
    let filter = match case.variant(6) {
        0 => json!({"toolsListChanged": true}),
        1 => json!({"promptsListChanged": true, "toolsListChanged": false}),
        2 => json!({"resourcesListChanged": true}),
        3 => json!({"resourceSubscriptions": [uri(case)]}),
        4 => json!({}),
        _ => json!({
            "toolsListChanged": true,
            "promptsListChanged": true,
            "resourcesListChanged": true,
            "resourceSubscriptions": [uri(case), MISSING_URI],
        }),
    };
    let mut request = listen_request(case, filter);
    if case.dice.one_in(3) {
        request["id"] = json!(request["id"].to_string());
    }
    cancels::send_and_cancel(case, "listen", request, true, stir);
    case.check_liveness();
}

/// Once in a case, so that open streams do not pile up.
fn listen_to_the_end(case: &mut Case<'_>) {
    if case.first_time("open subscription") {
        let filter = json!({"toolsListChanged": true, "resourceSubscriptions": [uri(case)]});
        let request = listen_request(case, filter);
        case.send_and_wait("listen.open", request);
    }
}
