//! Lifecycle inputs in the middle of a session, which must leave it as it was.

use super::{Move, is_legacy, is_modern, lists};
use crate::generate::case::Case;
use crate::generate::opening::{is_allowed, remove};
use mcp_lockstep_model::lifecycle::Input;
use mcp_lockstep_model::names::META_VERSION;
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::illegal(5, malformed_modern).when(is_modern),
    Move::illegal(2, without_meta).when(is_modern),
    Move::illegal(1, legacy_version_inline).when(is_modern),
    // The tour has these in cases of their own.
    Move::illegal(2, handshake_again).when(is_legacy).untoured(),
    Move::illegal(1, other_era).untoured(),
];

fn malformed_modern(case: &mut Case<'_>) {
    case.input(Input::ModernMalformed);
}

fn without_meta(case: &mut Case<'_>) {
    let list = lists::served_method(case);
    let method = case.vary(&[list, "server/discover"]);
    let mut request = case.request(method, Value::Null);
    if case.dice.one_in(2) {
        request["params"]["_meta"] = json!({});
    } else {
        remove(&mut request, "params");
    }
    case.send("lifecycle.no-meta", request);
}

fn legacy_version_inline(case: &mut Case<'_>) {
    let mut request = case.request(lists::served_method(case), Value::Null);
    let version = case.dice.of([Revision::LATEST_LEGACY, Revision::V2024_11_05]);
    request["params"]["_meta"][META_VERSION] = json!(version);
    case.send("lifecycle.legacy-version", request);
}

fn handshake_again(case: &mut Case<'_>) {
    use Input::{Initialize, InitializeMalformed, InitializeUnknown, Initialized};
    lists::witness(case);
    let input = case.vary(&[Initialize, InitializeUnknown, InitializeMalformed, Initialized]);
    case.input(input);
    lists::witness(case);
}

fn other_era(case: &mut Case<'_>) {
    let input = if case.is_modern() {
        case.vary(&[Input::Initialize, Input::Ping])
    } else {
        case.vary(&[Input::Modern, Input::ModernMalformed])
    };
    if is_allowed(case.profile, input) {
        case.input(input);
        lists::witness(case);
    }
}
