//! Log levels and log messages.

use super::call::Call;
use super::meta::LOG_LEVEL;
use super::session::Session;
use super::wire::RpcError;
use serde_json::{Value, json};

const LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// The level's place among the levels, from the least severe.
pub fn severity(call: &Call, level: &Value) -> Result<usize, RpcError> {
    let known = LEVELS.iter().position(|known| level == known);
    let fallback = call.fault("logging.invalid-level").then_some(LEVELS.len());
    known.or(fallback).ok_or_else(|| RpcError::invalid("unknown log level"))
}

impl Session {
    pub fn set_level(&mut self, call: &Call) -> Result<Value, RpcError> {
        self.log_level = Some(severity(call, &call.params["level"])?);
        Ok(json!({}))
    }

    /// Logs a line at a few levels. A client that has set no level gets none.
    pub fn log(&self, call: &Call) {
        let asked = match call.is_modern() {
            true => LEVELS.iter().position(|level| call.params["_meta"][LOG_LEVEL] == *level),
            false => self.log_level,
        };
        let unasked = call.fault("logging.capability") && !call.is_modern()
            || call.fault("logging.unrequested") && call.is_modern();
        let least = match asked {
            Some(_) if call.fault("logging.level-respected") => 0,
            Some(level) => level,
            None if unasked => LEVELS.len() - 1,
            None => return,
        };
        for level in LEVELS.iter().skip(least).step_by(3) {
            let params = json!({"level": level, "logger": "specimen", "data": "the log tool ran"});
            call.notify("notifications/message", params);
        }
    }
}
