//! Exits that a trace leaves in doubt, and that one more run can explain.

use mcp_lockstep_model::event::{CLEAN_EXIT, Event};
use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The failing statuses with which this server is known to answer the end of its input.
#[derive(Default)]
pub struct UsualExits(Mutex<HashSet<String>>);

impl UsualExits {
    /// Whether the last message may have killed the server just as we closed its input.
    pub fn may_hide_crash(&self, events: &[Event]) -> bool {
        failure_on_closing(events).is_some_and(|status| !self.statuses().contains(status))
    }

    /// From a run in which the server had time to die before its input closed.
    pub fn learn(&self, events: &[Event]) {
        self.statuses().extend(failure_on_closing(events).map(str::to_owned));
    }

    fn statuses(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The failing status of a server whose input closed right after a message that it did not answer.
fn failure_on_closing(events: &[Event]) -> Option<&str> {
    let Event::Exit { status, .. } = events.last()? else {
        return None;
    };
    let closing = events.iter().rposition(|event| *event == Event::InputClosed)?;
    let follows_message = matches!(events[..closing].last()?, Event::Sent { .. });
    (follows_message && status != CLEAN_EXIT).then_some(status)
}

/// Whether the server ended without a word.
pub fn died_unheard(events: &[Event]) -> bool {
    let is_word = |event: &Event| matches!(event, Event::Head { .. } | Event::Received { .. });
    matches!(events.last(), Some(Event::Exit { .. })) && !events.iter().any(is_word)
}
