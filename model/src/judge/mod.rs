//! The judges, one for each part of the specification.

mod arguments;
mod cancellation;
mod changes;
mod corners;
pub mod crash_stderr;
pub mod death;
pub mod declined;
mod errors;
mod events;
mod handshake;
pub mod http;
pub mod http_body;
pub mod http_end;
mod http_refusal;
pub mod incoming;
pub mod limits;
pub mod listings;
mod lists;
mod lost_era;
mod lost_replies;
mod lost_session;
mod meta_keys;
mod modern;
mod modern_results;
mod naming;
mod negotiation;
mod notifications;
mod questions;
pub mod recovery;
mod refusals;
pub mod reply;
mod resources;
mod results;
mod server_requests;
mod service;
mod sessions;
pub mod silence;
pub mod split_lines;
pub mod strays;
mod subscriptions;
mod tools;

use crate::id::Id;
use crate::tool_schema::ToolSchemas;
use fnv::{FnvHashMap, FnvHashSet};
use std::sync::Arc;

/// What the judges keep about one channel.
#[derive(Default)]
pub struct Memory {
    strays: Vec<strays::Stray>,
    losses: Vec<lost_replies::Loss>,
    health: lost_session::Health,
    era: lost_era::Evidence,
    pages: lists::Pages,
    listings: listings::Listings,
    declined: declined::History,
    refusals: refusals::Refusals,
    uncancelled_failures: cancellation::Failures,
    /// Tools as this channel listed them; none for one that it never listed.
    tools: FnvHashMap<String, Option<Arc<ToolSchemas>>>,
    /// Digests of the pages of tools that have been judged.
    tool_pages: FnvHashSet<u64>,
    /// A digest of the order of each page's names, by a digest of their set and their number.
    tool_orders: FnvHashMap<(u64, usize), u64>,
    lists_changed: bool,
    pub changes: changes::Changes,
    /// The ids of the URL elicitations that the server has sent.
    elicitations: FnvHashSet<String>,
    server_request_ids: FnvHashSet<Id>,
    event_ids: FnvHashSet<String>,
    log_severity: Option<usize>,
    /// The last thing that the server did was to refuse a step of the lifecycle.
    refused_last: bool,
    /// The first call that was sent after the server last let a deadline pass.
    silent_before: Option<usize>,
    /// Deadlines passed in a row, each on a call sent after the one before.
    silences: usize,
    accused_of_silence: bool,
    pub has_listened: bool,
}
