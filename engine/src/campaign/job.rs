//! What a campaign is asked to do, and what it tells its caller on the way.

use mcp_lockstep_core::finding::{Finding, Report, Stats};
use mcp_lockstep_core::script::Script;
use std::path::PathBuf;

/// The reason that a report gives when the user stopped the run.
pub(super) const INTERRUPTED: &str = "the run was interrupted";

pub enum Job {
    Check,
    Fuzz,
    Replay(Vec<(PathBuf, Script)>),
}

/// A [`Job`] without its scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Check,
    Fuzz,
    Replay,
}

pub enum RunEvent<'a> {
    Started {
        seed: u64,
        target: &'a str,
    },
    Progress {
        stats: &'a Stats,
        findings: usize,
        activity: &'a str,
    },
    /// A case broke this rule. That has yet to be confirmed.
    Suspected {
        rule: &'a str,
    },
    /// The finding's repro is already on disk, and `so_far` includes the finding.
    Found {
        finding: &'a Finding,
        so_far: &'a Report,
        /// It is not fully shrunk, so a plainer form of it may yet take its place.
        provisional: bool,
    },
}

pub(super) type Listener<'a> = &'a mut (dyn FnMut(RunEvent<'_>) + Send);
