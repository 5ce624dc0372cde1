//! How much a run spends: cases at once, time to search, and runs to shrink.

use super::job::Mode;
use crate::confirm::Budget;
use crate::probe::Probed;
use crate::runner::Runner;
use crate::settings::{Settings, Target};
use crate::triage::{CaseResult, Origin};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const SEARCH_TIME: Duration = Duration::from_secs(30);
const SHRINK_TIME: Duration = Duration::from_secs(30);
const SHRINK_RUNS: usize = 2000;
const CONFIRMATIONS: u32 = 3;
/// A case spends much of its time waiting, so it takes several to keep a core busy.
const JOBS_PER_CORE: usize = 3;
/// A quick server is done with a case in far less time than one wait for a deadline takes.
const JOBS_PER_CORE_IF_LIGHT: usize = 5;
/// One in our own process is quicker still. It has the runtime's threads, not the machine's cores.
const JOBS_PER_THREAD_IN_PROCESS: usize = 12;
const MOST_JOBS: usize = 32;
const REMOTE_JOBS: usize = 2;
/// What `check` may spend in all on a server that is slow to start.
const QUICK_STARTS: usize = 30;
/// Clearly below the time that a server on the TypeScript SDK takes, which is about 250 ms.
const SLOW_START: Duration = Duration::from_millis(200);

pub struct Effort {
    pub jobs: usize,
    jobs_if_light: usize,
    /// Investigations at once, when they only wait for hangs.
    pub waiting_jobs: usize,
    /// None for a run that ends when its cases do.
    pub search_time: Option<Duration>,
    pub shrink_time: Duration,
    /// Findings share the server starts that the cases leave over.
    pub limits_server_starts: bool,
    /// The run waits where going on would make its cases depend on timing.
    pub is_repeatable: bool,
    /// Unlike variants of one cause are investigated side by side.
    pub overlaps_variants: bool,
    /// The runs that each finding gets when server starts are limited; fixed at the first.
    share: Option<usize>,
    /// The starts that went into testing the tools. They come on top of [`QUICK_STARTS`].
    starts_for_tools: usize,
}

impl Effort {
    pub fn of(settings: &Settings, mode: Mode, probed: &Probed) -> Self {
        let search = &settings.search;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = || tokio::runtime::Handle::current().metrics().num_workers();
        let jobs = |usual: usize| match search.jobs {
            Some(jobs) => jobs.max(1),
            None if probed.runner.is_remote() => REMOTE_JOBS,
            None if probed.runner.against().is_some_and(Runner::is_remote) => REMOTE_JOBS,
            // Each case runs on two servers at once.
            None if probed.against.is_some() => usual.div_ceil(2).min(MOST_JOBS),
            None => usual.min(MOST_JOBS),
        };
        let usual_if_light = match settings.target {
            Target::Http { .. } => cores * JOBS_PER_CORE,
            Target::Stdio(_) => cores * JOBS_PER_CORE_IF_LIGHT,
            Target::InProcess(_) => threads() * JOBS_PER_THREAD_IN_PROCESS,
        };
        let search_time = search.time.or(search.cases.is_none().then_some(SEARCH_TIME));
        Self {
            jobs: jobs(cores * JOBS_PER_CORE),
            jobs_if_light: jobs(usual_if_light),
            waiting_jobs: jobs(MOST_JOBS),
            search_time: search_time.filter(|_| mode == Mode::Fuzz),
            shrink_time: search.shrink_time.unwrap_or(SHRINK_TIME),
            limits_server_starts: mode == Mode::Check
                && probed.profile.costly_starts
                && search.shrink_time.is_none(),
            overlaps_variants: mode == Mode::Fuzz
                && search.cases.is_none()
                && probed.profile.costly_starts,
            share: None,
            starts_for_tools: 0,
            is_repeatable: search.cases.is_some(),
        }
    }

    /// One quick start shows that the others were slow only because the machine was busy.
    pub fn observe(&mut self, case: &CaseResult) {
        if case.origin == Origin::Exploration {
            self.starts_for_tools += case.outcome.traces.len();
        }
        let is_quick = case.trace().startup <= SLOW_START;
        self.limits_server_starts &= !is_quick;
        // Later cases may get a process that was started ahead of need.
        if is_quick && case.origin == Origin::Probe {
            self.jobs = self.jobs_if_light;
            self.overlaps_variants = false;
        }
    }

    /// For one finding, when `causes` await their first look and `starts` have been spent. A
    /// finding in the author's own tools is worth more starts than `check` otherwise allows.
    pub fn budget(
        &mut self,
        is_about_a_tool: bool,
        causes: usize,
        starts: u64,
        stop: &CancellationToken,
    ) -> Budget {
        let runs = if self.limits_server_starts && !is_about_a_tool {
            let left = (QUICK_STARTS + self.starts_for_tools).saturating_sub(starts as usize);
            *self.share.get_or_insert((left / causes.max(1)).max(1))
        } else {
            SHRINK_RUNS
        };
        Budget {
            runs,
            time: self.shrink_time,
            // Of few runs, most are better spent on shrinking.
            confirmations: (runs as u32 / 4).clamp(1, CONFIRMATIONS),
            stop: stop.clone(),
        }
    }
}
