//! A script that has run, and why it was run.

use crate::property::{Outcome, Property};
use crate::runner::Client;
use mcp_lockstep_core::links::Links;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_core::unfinished::Unfinished;
use mcp_lockstep_model::{Event, Violation};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Why a case is run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Probe,
    /// The repro of the baseline entry with this id.
    Baseline(String),
    /// A script of the user's, to replay.
    File(PathBuf),
    /// A script of the user's, to shrink.
    FileToShrink(PathBuf),
    Tour,
    /// A case of the tour that did not get past its opening the first time.
    TourAgain,
    /// The tour's calls of a tool that missed its deadline, sent again with a long wait.
    SlowCalls,
    /// The tour's exploration of the tools, or an experiment that was made from it.
    Exploration,
    /// A sequence that an earlier run kept in the corpus.
    Kept,
    Generated,
}

pub struct CaseResult {
    pub origin: Origin,
    pub script: Arc<Script>,
    pub property: Arc<dyn Property>,
    pub outcome: Outcome,
    /// Why part of the script was not judged, if it was not.
    pub unfinished: Option<Unfinished>,
    /// How the client behaved.
    pub client: Client,
    /// Shrinking repeats calls with other arguments. Writing a call in a script does not allow that.
    pub may_shrink: bool,
    /// What the case taught about making calls succeed.
    pub links: Links,
}

impl Origin {
    /// The search made the case, and can make another like it.
    pub fn is_generated(&self) -> bool {
        matches!(self, Self::Kept | Self::Generated)
    }

    /// The case's steps were chosen to show something, and are replayed by a patient client.
    pub fn is_replayed(&self) -> bool {
        matches!(self, Self::File(_) | Self::Baseline(_))
    }

    pub fn is_tour(&self) -> bool {
        matches!(self, Self::Tour | Self::TourAgain)
    }

    /// The user's file, if the script is theirs. Only then do its expectations count.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::FileToShrink(path) => Some(path),
            _ => None,
        }
    }
}

impl CaseResult {
    pub fn trace(&self) -> &Trace {
        self.outcome.trace()
    }

    /// What messages call the case.
    pub fn name(&self) -> String {
        match &self.origin {
            Origin::File(path) | Origin::FileToShrink(path) => path.display().to_string(),
            Origin::Baseline(id) => format!("the repro of {id} in the baseline"),
            Origin::Tour | Origin::TourAgain | Origin::SlowCalls => "a case of the tour".to_owned(),
            Origin::Probe | Origin::Exploration | Origin::Kept | Origin::Generated => {
                "a case".to_owned()
            }
        }
    }

    /// Whether this violation of the case is a hang, a flood of output or the server's end.
    pub fn is_fatal(&self, violation: &Violation) -> bool {
        let shown_by = self.trace().events.get(violation.event);
        violation.timed_out || matches!(shown_by, Some(Event::Exit { .. } | Event::Overflow { .. }))
    }

    /// The violations that this script was written to show.
    pub fn divergences(&self) -> impl Iterator<Item = &Violation> {
        self.outcome.violations.iter().filter(|it| self.script.header.names(it))
    }
}
