//! How much a run spends: cases at once, time to search, and runs to shrink.

use super::Mode;
use crate::probe::Probed;
use crate::reduce::Budget;
use crate::settings::Settings;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const SEARCH_TIME: Duration = Duration::from_secs(30);
const SHRINK_TIME: Duration = Duration::from_secs(30);
const SHRINK_RUNS: usize = 2000;
const CONFIRMATIONS: u32 = 3;
/// A case spends much of its time waiting, so it takes several to keep a core busy.
const JOBS_PER_CORE: usize = 3;
const MOST_JOBS: usize = 32;
const REMOTE_JOBS: usize = 2;
/// What `check` may spend in all on a server that is slow to start.
const QUICK_STARTS: usize = 30;

pub struct Effort {
    pub jobs: usize,
    /// None for a run that ends when its cases do.
    pub search_time: Option<Duration>,
    pub shrink_time: Duration,
    /// Findings share the server starts that the cases leave over.
    pub is_thrifty: bool,
    /// The run waits where going on would make its cases depend on timing.
    pub is_repeatable: bool,
}

impl Effort {
    pub fn of(settings: &Settings, mode: Mode, probed: &Probed) -> Self {
        let search = &settings.search;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let usual_jobs = if probed.runner.is_remote() {
            REMOTE_JOBS
        } else {
            (cores * JOBS_PER_CORE).min(MOST_JOBS)
        };
        let search_time = search
            .time
            .or(search.cases.is_none().then_some(SEARCH_TIME));
        Self {
            jobs: search.jobs.unwrap_or(usual_jobs).max(1),
            search_time: search_time.filter(|_| mode == Mode::Fuzz),
            shrink_time: search.shrink_time.unwrap_or(SHRINK_TIME),
            is_thrifty: mode == Mode::Check && probed.slow_to_start && search.shrink_time.is_none(),
            is_repeatable: search.cases.is_some(),
        }
    }

    pub fn budget(&self, stop: &CancellationToken) -> Budget {
        Budget {
            runs: SHRINK_RUNS,
            time: self.shrink_time,
            confirmations: CONFIRMATIONS,
            stop: stop.clone(),
        }
    }
}

/// An equal share for each of `causes`, of the starts that `check` has not `spent`.
pub fn share(budget: Budget, spent: u64, causes: usize) -> Budget {
    let left = QUICK_STARTS.saturating_sub(spent as usize);
    Budget {
        runs: (left / causes.max(1)).max(1),
        confirmations: 1,
        ..budget
    }
}
