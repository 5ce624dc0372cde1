//! The complete listings of one channel, and what may have changed them since.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Listings {
    /// The latest complete listing, by method.
    pub complete: BTreeMap<&'static str, Listing>,
    /// Listings whose pages are being followed, each with the cursor of its next page.
    pub partial: BTreeMap<&'static str, (Listing, String)>,
    pub activity: Activity,
}

impl Listings {
    /// Whether the server has announced a change to any of its lists.
    pub fn have_changed(&self) -> bool {
        self.activity.announcements > 0
    }
}

pub struct Listing {
    /// The name or URI of each item.
    pub keys: BTreeSet<String>,
    /// What a 2026-07-28 request said of its client. A list may depend on that.
    pub client: [Value; 2],
    /// As it was when the first page came.
    pub activity: Activity,
}

/// Counts of what may have changed a list.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// Answered requests that do more than list or describe.
    pub requests: usize,
    /// Successful calls of tools that do not claim to be read-only.
    pub writes: usize,
    /// Any call of such a tool has been answered. Its effect may come late, or despite an error.
    pub may_have_written: bool,
    pub announcements: usize,
}
