//! Log levels, set for a session or for one request.

use super::Move;
use crate::generate::case::Case;
use mcp_lockstep_model::names::{LOG_LEVELS, META_LOG_LEVEL};
use serde_json::json;

pub const MOVES: &[Move] = &[Move::legal(6, valid).needs("logging"), Move::illegal(2, invalid)];

fn set_level(case: &mut Case<'_>, tag: &'static str, level: &str) {
    if case.is_modern() {
        let mut request = case.plain_request();
        request["params"]["_meta"][META_LOG_LEVEL] = json!(level);
        case.send(tag, request);
    } else {
        case.ask(tag, "logging/setLevel", json!({"level": level})).wait = true;
    }
}

fn valid(case: &mut Case<'_>) {
    let level = case.vary(&LOG_LEVELS);
    set_level(case, "log.level", level);
}

fn invalid(case: &mut Case<'_>) {
    let level = case.vary(&["x", "", "DEBUG"]);
    set_level(case, "log.invalid-level", level);
}
