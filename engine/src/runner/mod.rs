//! One script in, one trace out.

pub mod answers;
mod case;
mod clock;
mod exits;
mod follow;
mod holes;
pub mod http;
mod journal;
mod link;
mod stdio;
mod watch;

use crate::settings::{Limits, Settings};
use crate::target::{Lease, Pool};
use case::Case;
use exits::{Banner, UsualExits, died_unheard};
use http::{HttpLink, Site};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::Transport;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::Semaphore;
use watch::Watch;

#[derive(Clone)]
pub struct Runner {
    shared: Arc<Shared>,
    transport: Transport,
}

/// What all the cases of one run have in common.
struct Shared {
    pool: Pool,
    site: Option<Arc<Site>>,
    limits: Limits,
    /// Lets one case at a time hold a great deal, so that memory does not grow with `--jobs`.
    bulk: Semaphore,
    usual_exits: UsualExits,
    banner: Banner,
    /// How long the first process on stdio took to answer.
    first_answer: OnceLock<Duration>,
}

#[derive(Clone, Debug)]
pub struct RunOptions {
    pub facts: Arc<Facts>,
    /// For an answer, counted from when the server is up.
    pub timeout: Duration,
    /// For a tool call, a prompt or a resource, which do the server's real work.
    pub call_timeout: Duration,
    /// How long a patient client waits for a tool call, a prompt or a resource.
    pub hang_timeout: Duration,
    /// For a server on stdio to begin reading.
    pub startup: Duration,
    /// Insists on a process that no other case has used, where we start the server.
    pub fresh: bool,
    /// Waits a moment after each malformed message on stdio, so that an error with no id is known
    /// to be that message's. A script does so anyway up to the last error that it expects.
    pub hears_refusals: bool,
    pub client: Client,
}

/// How the client goes about a script. The default is as fast as the server allows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Client {
    /// Waits `hang_timeout` for the author's code, where it would wait `call_timeout`.
    pub is_patient: bool,
    /// Ends the case when a tool call, a prompt or a resource misses its deadline.
    pub stops_at_hang: bool,
    /// Unless it is zero, sends one step at a time and pauses this long before each.
    pub pace: Duration,
    /// Unless it is zero, waits for every answer and then this long before the last step.
    pub pause_before_last: Duration,
    /// Keeps stdin open this long after the last answer, for a server that dies just after it.
    pub pause_before_closing: Duration,
    /// May cut short the long strings in answers that have been judged, to make room for more.
    pub may_abridge: bool,
}

impl Client {
    /// The next pace to try on a server that limits its load at this one.
    pub fn pace_below(too_fast: Duration) -> Option<Duration> {
        [25, 250].map(Duration::from_millis).into_iter().find(|pace| *pace > too_fast)
    }
}

impl Runner {
    /// Starts nothing yet.
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let pool = Pool::new(settings)?;
        let site = pool.address().map(|address| Site::new(settings, address));
        let site = site.transpose()?.map(Arc::new);
        Ok(Self {
            transport: site.as_ref().map_or(Transport::Stdio, |_| Transport::Http),
            shared: Arc::new(Shared {
                pool,
                site,
                limits: settings.limits.clone(),
                bulk: Semaphore::new(1),
                usual_exits: UsualExits::default(),
                banner: Banner::default(),
                first_answer: OnceLock::new(),
            }),
        })
    }

    /// Fails only if the server cannot be started or reached at all. Dropping the future ends the case.
    pub async fn run(&self, script: &Script, options: &RunOptions) -> Result<Trace, Failure> {
        self.run_steps(&Vec::from_iter(&script.steps), options).await
    }

    /// The same, for steps that are too many to copy into a script.
    pub async fn run_steps(&self, steps: &[&Step], options: &RunOptions) -> Result<Trace, Failure> {
        let (pool, usual_exits) = (&self.shared.pool, &self.shared.usual_exits);
        let (mut fresh, mut expects_crash) = (options.fresh, false);
        loop {
            let was_single = pool.is_single();
            let mut lease = pool.lease(fresh).await?;
            // Boxed, so that callers' futures stay small.
            let case = Box::pin(self.run_on(&mut lease, steps, options, expects_crash));
            match case.await {
                // It may have died of the case before.
                Ok(trace) if lease.is_reused && died_unheard(&trace.events) => fresh = true,
                Ok(trace) if !expects_crash && usual_exits.may_hide_crash(&trace.events) => {
                    expects_crash = true;
                }
                Ok(trace) => {
                    if expects_crash {
                        usual_exits.learn(&trace.events);
                    }
                    self.shared.banner.learn(&trace.events, || lease.server.stderr());
                    pool.restore(lease);
                    return Ok(trace);
                }
                // It may need a lock or a port that another of its kind holds.
                Err(_) if !was_single && pool.starts() > 1 && lease.server.has_ended() => {
                    pool.make_single();
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn run_on(
        &self,
        lease: &mut Lease,
        steps: &[&Step],
        options: &RunOptions,
        expects_crash: bool,
    ) -> Result<Trace, Failure> {
        let (pipe, url) = (lease.server.pipe.take(), lease.server.url.clone());
        let mut watch = Watch::new(&self.shared, self.transport, options, &mut lease.server);
        watch.expects_crash = expects_crash;
        let mut trace = match (pipe, self.shared.site.clone().zip(url)) {
            (Some(pipe), _) => Case::new(steps, watch, pipe).run().await?,
            (None, Some((site, url))) => {
                let link = HttpLink::new(site, url, self.transport, options.facts.clone(), steps);
                Case::new(steps, watch, link).run().await?
            }
            (None, None) => return Err(watch.server.untestable("has no input or output")),
        };
        trace.startup += lease.start_time;
        Ok(trace.without_fixture_path())
    }

    pub fn transport(&self) -> Transport {
        self.transport
    }

    /// The same target, spoken to as an HTTP+SSE server.
    pub fn over_sse(&self) -> Self {
        let site = self.shared.site.as_ref();
        Self {
            shared: self.shared.clone(),
            transport: site.map_or(self.transport, |_| Transport::Sse),
        }
    }

    /// Whether the target is spared load: see [`Settings::remote`].
    pub fn is_remote(&self) -> bool {
        self.shared.site.as_ref().is_some_and(|site| site.is_remote)
    }

    /// Keeps this many processes started ahead of need. None are by default.
    pub fn keep_ahead(&self, processes: usize) {
        self.shared.pool.keep_ahead(processes);
    }

    pub fn server_starts(&self) -> u64 {
        self.shared.pool.starts()
    }

    /// Ends every process that was started, and removes their fixtures.
    pub async fn shutdown(&self) {
        if let Some(site) = &self.shared.site {
            site.sessions_deleted().await;
        }
        self.shared.pool.shutdown().await;
    }
}
