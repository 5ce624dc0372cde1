//! Runs one script against a server, and returns the judged trace.

pub mod answers;
mod deadlines;
mod event_log;
mod execution;
mod exits;
mod follow_up;
mod guide;
mod holes;
pub mod http;
mod link;
mod observer;
mod options;
mod shared;
mod source;
mod stdio;

pub use guide::Guide;
pub use options::{Client, RunOptions};

use crate::settings::Settings;
use crate::target::{Lease, Pool};
use execution::Execution;
use exits::exited_without_output;
use http::{HttpLink, HttpTarget};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_spec::Transport;
use observer::Observer;
use shared::Shared;
use std::sync::Arc;

#[derive(Clone)]
pub struct Runner {
    pool: Arc<Pool>,
    /// None for a server on stdio or in this process.
    http: Option<Arc<HttpTarget>>,
    shared: Arc<Shared>,
    transport: Transport,
    /// For the server to compare with. It is counted and shut down with this one.
    against: Option<Arc<Self>>,
}

/// Says which of the two servers a failure is about.
pub fn of_the_other_server(failure: Failure) -> Failure {
    failure.map(|text| format!("the server to compare with: {text}"))
}

impl Runner {
    /// Checks the settings. No server is started until the first script runs.
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let pool = Pool::new(settings)?;
        let http = pool.address().map(|address| HttpTarget::new(settings, address));
        let http = http.transpose()?.map(Arc::new);
        let against = settings.of_against().map(|it| Self::new(&it).map(Arc::new)).transpose();
        Ok(Self {
            against: against.map_err(of_the_other_server)?,
            transport: if http.is_some() { Transport::Http } else { Transport::Stdio },
            pool: Arc::new(pool),
            http,
            shared: Arc::new(Shared::new(settings.limits.clone())),
        })
    }

    /// Fails only if the server cannot be started or reached at all. Dropping the future ends the case.
    pub async fn run(&self, script: &Script, options: &RunOptions) -> Result<Trace, Failure> {
        self.run_steps(&Vec::from_iter(&script.steps), options).await
    }

    /// The same, for steps that are too many to copy into a script.
    pub async fn run_steps(&self, steps: &[&Step], options: &RunOptions) -> Result<Trace, Failure> {
        self.run_with_retries(steps, None, options).await
    }

    /// Runs the steps that `guide` chooses.
    pub async fn run_guided(
        &self,
        guide: &mut (dyn Guide + '_),
        options: &RunOptions,
    ) -> Result<Trace, Failure> {
        self.run_with_retries(&[], Some(guide), options).await
    }

    async fn run_with_retries(
        &self,
        steps: &[&Step],
        mut guide: Option<&mut (dyn Guide + '_)>,
        options: &RunOptions,
    ) -> Result<Trace, Failure> {
        let (pool, exits_on_close) = (&self.pool, &self.shared.exits_on_close);
        let (mut fresh, mut expects_crash) = (options.fresh, false);
        loop {
            let was_single = pool.is_single();
            let mut lease = pool.lease(fresh).await?;
            let opening = guide.as_mut().map(|guide| guide.begin());
            let opening = opening.as_ref().map(Vec::from_iter);
            let steps = opening.as_deref().unwrap_or(steps);
            // Boxed, so that callers' futures stay small.
            let execution = Box::pin(self.run_on(
                &mut lease,
                steps,
                guide.as_deref_mut(),
                options,
                expects_crash,
            ));
            match execution.await {
                // A reused server may have died of the previous script, so try a fresh one.
                Ok(trace) if lease.is_reused && exited_without_output(&trace.events) => {
                    fresh = true
                }
                Ok(trace) if !expects_crash && exits_on_close.may_hide_crash(&trace.events) => {
                    expects_crash = true;
                }
                Ok(trace) => {
                    if expects_crash {
                        exits_on_close.learn(&trace.events);
                    }
                    self.shared.banner.learn(&trace.events, || lease.server.stderr());
                    pool.release(lease);
                    return Ok(trace);
                }
                // The server may need a lock or a port that another copy of it holds.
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
        guide: Option<&mut (dyn Guide + '_)>,
        options: &RunOptions,
        expects_crash: bool,
    ) -> Result<Trace, Failure> {
        let (pipe, url) = (lease.server.pipe.take(), lease.server.url.clone());
        let mut observer = Observer::new(&self.shared, self.transport, options, &mut lease.server);
        observer.expects_crash = expects_crash;
        let mut trace = match (pipe, self.http.clone().zip(url)) {
            (Some(pipe), _) => Execution::new(steps, observer, pipe).run(guide).await?,
            (None, Some((target, url))) => {
                let link = HttpLink::new(target, url, self.transport, options.facts.clone(), steps);
                Execution::new(steps, observer, link).run(guide).await?
            }
            (None, None) => return Err(observer.server.untestable("has no input or output")),
        };
        trace.startup += lease.start_time;
        Ok(trace.without_fixture_path())
    }

    pub fn against(&self) -> Option<&Self> {
        self.against.as_deref()
    }

    pub fn transport(&self) -> Transport {
        self.transport
    }

    /// The same target, spoken to as an HTTP+SSE server.
    pub fn over_sse(&self) -> Self {
        let transport = if self.http.is_some() { Transport::Sse } else { self.transport };
        Self { transport, ..self.clone() }
    }

    /// Whether the target is remote, so that we limit the load on it: see [`Settings::remote`].
    pub fn is_remote(&self) -> bool {
        self.http.as_ref().is_some_and(|target| target.is_remote)
    }

    /// Keeps this many processes started ahead of need. None are by default.
    pub fn keep_ahead(&self, processes: usize) {
        self.pool.keep_ahead(processes);
        self.against().into_iter().for_each(|other| other.keep_ahead(processes));
    }

    pub fn server_starts(&self) -> u64 {
        self.pool.starts() + self.against().map_or(0, Self::server_starts)
    }

    /// Ends every process that was started, and removes their fixtures.
    pub async fn shutdown(&self) {
        if let Some(target) = &self.http {
            target.sessions_deleted().await;
        }
        self.pool.shutdown().await;
        if let Some(other) = self.against() {
            Box::pin(other.shutdown()).await;
        }
    }
}
