//! What is known of one task.

use crate::wire::Exchange;
use serde_json::Value;

/// Requests are ordered against a task's life by their exchanges: one with a greater number than
/// `created_by` or `ended_by` was sent when we had already seen that happen.
pub struct Task {
    /// The index of the call that created it.
    pub creator: usize,
    pub created_at: Value,
    pub created_by: Exchange,
    /// Its terminal status, once we have seen one.
    pub end: Option<String>,
    pub ended_by: Option<Exchange>,
    /// Every time to live that it has reported was long, or unlimited.
    pub is_long_lived: bool,
    /// We have asked to cancel it, after which the server may delete it.
    pub may_be_cancelled: bool,
    /// An earlier task had the same id, so a report with that id may be about either.
    pub shares_its_id: bool,
}

impl Task {
    pub fn had_ended_before(&self, exchange: Exchange) -> bool {
        self.ended_by.is_some_and(|ended_by| ended_by < exchange)
    }

    pub fn may_be_deleted(&self) -> bool {
        !self.is_long_lived || self.may_be_cancelled || self.end.as_deref() == Some("cancelled")
    }
}
