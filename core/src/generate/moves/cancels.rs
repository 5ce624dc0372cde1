//! Cancellation before, during and after a request.

use super::{Move, calls, has_tools};
use crate::generate::case::{Case, notification};
use crate::script::Action;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(3, during).when(has_tools),
    Move::legal(2, plain_request),
    Move::illegal(2, after).when(has_notification),
    Move::illegal(2, never_sent).when(has_notification).everywhere(),
    Move::illegal(1, before).when(has_notification),
];

/// In the modern era, HTTP cancels by closing the request's stream.
fn has_notification(case: &Case<'_>) -> bool {
    case.is_stdio() || !case.is_modern()
}

fn notify(case: &mut Case<'_>, tag: &'static str, id: Value) {
    let mut params = json!({"requestId": id});
    if case.dice.one_in(4) {
        params["reason"] = json!("a");
    }
    case.send(tag, notification("notifications/cancelled", params));
}

/// Sends a request, plays `meanwhile`, and cancels the request as the transport and era prescribe.
pub fn send_and_cancel(
    case: &mut Case<'_>,
    tag: &'static str,
    request: Value,
    wait: bool,
    meanwhile: impl FnOnce(&mut Case<'_>),
) {
    let id = request["id"].clone();
    case.send(tag, request).wait = wait;
    let stream = (!has_notification(case)).then(|| case.label());
    meanwhile(case);
    match stream {
        Some(label) => case.push(tag, Action::Close(label)).wait = true,
        None => notify(case, tag, id),
    }
}

/// Cancels each tool at once, and after a round trip that lets it begin.
fn during(case: &mut Case<'_>) {
    let variant = case.variant(2 * case.stock.tools.len());
    let slow = case.stock.tools.iter().position(|tool| tool.is_slow);
    let tool = slow.filter(|_| case.dice.one_in(2)).unwrap_or(variant / 2);
    let arguments = case.stock.arguments(tool).lasting();
    let mut request = calls::request(case, tool, arguments);
    if case.dice.one_in(3) {
        request["params"]["_meta"]["progressToken"] = json!(case.next_serial());
    }
    send_and_cancel(case, "cancel.call", request, false, |case| {
        if variant % 2 == 1 {
            case.check_liveness();
        }
    });
    case.check_liveness();
}

fn plain_request(case: &mut Case<'_>) {
    let request = case.plain_request();
    send_and_cancel(case, "cancel.plain", request, false, |_| {});
    case.check_liveness();
}

fn after(case: &mut Case<'_>) {
    let request = case.plain_request();
    send_and_cancel(case, "cancel.answered", request, true, |_| {});
}

fn never_sent(case: &mut Case<'_>) {
    let id = match case.variant(2) {
        0 => json!(case.next_serial()),
        _ => json!("lockstep-never-issued"),
    };
    notify(case, "cancel.unknown", id);
}

fn before(case: &mut Case<'_>) {
    let request = case.plain_request();
    notify(case, "cancel.early", request["id"].clone());
    case.send("cancel.early", request).wait = false;
}
