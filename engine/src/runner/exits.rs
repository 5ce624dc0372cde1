//! Uses earlier runs of a server to interpret an exit: how it usually exits when its input closes,
//! and what it always writes to stderr.

use mcp_lockstep_model::event::{CLEAN_EXIT, Event};
use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// The failure statuses and crash sites that this server shows whenever its input is closed.
#[derive(Default)]
pub struct ExitsOnClose(Mutex<HashSet<String>>);

impl ExitsOnClose {
    /// Whether an earlier message may have killed the server just as we closed its input.
    pub fn may_hide_crash(&self, events: &[Event]) -> bool {
        failure_on_closing(events).is_some_and(|failure| !self.failures().contains(&failure))
    }

    /// Learns from a run in which the server had time to crash before its input was closed.
    pub fn learn(&self, events: &[Event]) {
        self.failures().extend(failure_on_closing(events));
    }

    fn failures(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The status and the crash site of a server that failed after its input closed.
fn failure_on_closing(events: &[Event]) -> Option<String> {
    let Event::Exit { status, stderr } = events.last()? else {
        return None;
    };
    let is_failure = status != CLEAN_EXIT && events.contains(&Event::InputClosed);
    is_failure.then(|| format!("{status} {}", mcp_lockstep_model::crash_site(stderr)))
}

/// Whether the server exited without having sent anything.
pub fn exited_without_output(events: &[Event]) -> bool {
    let is_output = |event: &Event| matches!(event, Event::Head { .. } | Event::Received { .. });
    matches!(events.last(), Some(Event::Exit { .. })) && !events.iter().any(is_output)
}

/// What a healthy process of this server wrote to stderr. It says nothing of why another died.
#[derive(Default)]
pub struct StartupBanner(OnceLock<String>);

impl StartupBanner {
    pub fn learn(&self, events: &[Event], stderr: impl FnOnce() -> String) {
        let has_failed =
            |it: &Event| matches!(it, Event::Exit { status, .. } if status != CLEAN_EXIT);
        if self.0.get().is_none() && !events.iter().any(has_failed) {
            self.0.get_or_init(stderr);
        }
    }

    /// Removes the first lines that `stderr` shares with the banner. Digits are ignored, since
    /// times, ports and ids differ between processes.
    pub fn strip(&self, stderr: &str) -> String {
        let words = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "");
        let mut banner = self.0.get().into_iter().flat_map(|banner| banner.lines());
        let is_shared =
            |line: &&str| banner.next().is_some_and(|it| words(it) == words(line.trim_end()));
        stderr.split_inclusive('\n').skip_while(is_shared).collect()
    }
}
