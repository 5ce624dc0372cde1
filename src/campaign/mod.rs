//! A whole run: probe, corpus, tour, search, triage.

use crate::failure::Failure;
use crate::finding::{Finding, Report, Stats};
use crate::script::Script;
use crate::settings::Settings;
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

pub enum Job {
    Check,
    Fuzz,
    Replay(Vec<(PathBuf, Script)>),
}

pub enum News<'a> {
    Started {
        seed: u64,
        target: &'a str,
    },
    Progress {
        stats: &'a Stats,
        findings: usize,
        activity: &'a str,
    },
    /// Its repro is already on disk, and `so_far` includes it.
    Found {
        finding: &'a Finding,
        so_far: &'a Report,
    },
}

/// Writes repros, the corpus and the baseline; the reports are the caller's to write. After `stop`
/// it returns promptly with a complete report. No server outlives it.
pub async fn run(
    _settings: &Settings,
    _job: Job,
    _news: &mut (dyn FnMut(News<'_>) + Send),
    _stop: CancellationToken,
) -> Result<Report, Failure> {
    todo!()
}
