//! Starts servers, and leases one to each execution of a script.

mod address;
mod fixture;
mod launch;
mod process;
mod readiness;
mod resources;
mod sandbox;
mod server;

pub use address::Address;
pub use fixture::FIXTURE_HOLE;
pub use fixture::files_in;
pub use sandbox::run_if_init as run_if_sandbox_init;
pub use server::{Exit, Server, stderr_ending};

use crate::settings::Settings;
use launch::Launcher;
use mcp_lockstep_core::failure::Failure;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;

/// An HTTP server is used again and again, so spare ones are needed only after a crash.
const MAX_HTTP_SPARES: usize = 2;
const PERMITS: u32 = 1 << 20;

pub struct Pool {
    launcher: Arc<Launcher>,
    ahead: AtomicUsize,
    idle: Mutex<IdleServers>,
    /// Only one server can run at a time.
    is_single: AtomicBool,
    /// A lease holds one permit, or all of them if only one server can run at a time.
    permits: Arc<Semaphore>,
}

#[derive(Default)]
struct IdleServers {
    /// Started ahead of need, and never used.
    spares: VecDeque<JoinHandle<Result<Server, Failure>>>,
    /// HTTP servers that earlier cases left in good health.
    used: Vec<Server>,
}

/// One execution's exclusive use of a server. Dropping it ends the server, if we started it.
pub struct Lease {
    pub server: Server,
    pub is_reused: bool,
    /// How long we waited for it to start.
    pub start_time: Duration,
    _permits: Option<OwnedSemaphorePermit>,
}

impl Pool {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let launcher = Launcher::new(settings)?;
        Ok(Self {
            is_single: launcher.has_fixed_port().into(),
            permits: Semaphore::new(PERMITS as usize).into(),
            launcher: Arc::new(launcher),
            ahead: AtomicUsize::new(0),
            idle: Mutex::default(),
        })
    }

    pub fn address(&self) -> Option<&Address> {
        self.launcher.address()
    }

    pub fn starts(&self) -> u64 {
        self.launcher.starts()
    }

    pub fn keep_ahead(&self, processes: usize) {
        let most = match (self.launcher.starts_processes(), self.address()) {
            (true, None) => usize::MAX,
            (true, Some(_)) => MAX_HTTP_SPARES,
            (false, _) => 0,
        };
        self.ahead.store(processes.min(most), Ordering::Relaxed);
    }

    pub fn is_single(&self) -> bool {
        self.is_single.load(Ordering::Relaxed)
    }

    /// From now on no two servers run at once.
    pub fn make_single(&self) {
        self.is_single.store(true, Ordering::Relaxed);
    }

    /// A server that no other case is using. With `fresh`, one that none has used.
    pub async fn lease(&self, fresh: bool) -> Result<Lease, Failure> {
        let is_alone = self.is_single();
        let wanted = if is_alone { PERMITS } else { 1 };
        let permits = self.permits.clone().acquire_many_owned(wanted).await.ok();
        // An unsuitable server is dropped, so that its replacement does not add to their number.
        let mut used = self.idle().used.pop();
        used.take_if(|server| fresh || server.has_ended());
        let (is_reused, began) = (used.is_some(), Instant::now());
        let server = match used {
            Some(server) => server,
            None if is_alone => self.start_alone().await?,
            None => self.spare_or_new().await?,
        };
        let was_started = self.launcher.starts_processes() && !is_reused;
        Ok(Lease {
            start_time: if was_started { began.elapsed() } else { Duration::ZERO },
            server,
            is_reused,
            _permits: permits,
        })
    }

    /// Keeps the server for another case, if it is on HTTP and came through this one well.
    pub fn release(&self, lease: Lease) {
        let server = &lease.server;
        if server.is_ours() && server.url.is_some() && !server.is_suspect {
            self.idle().used.push(lease.server);
        }
    }

    pub async fn shutdown(&self) {
        self.keep_ahead(0);
        self.drop_idle().await;
        self.launcher.end_all().await;
    }

    async fn drop_idle(&self) {
        let IdleServers { spares, used } = std::mem::take(&mut *self.idle());
        drop(used);
        for spare in spares {
            spare.abort();
            let _ = spare.await;
        }
    }

    async fn start_alone(&self) -> Result<Server, Failure> {
        self.drop_idle().await;
        self.launcher.all_ended().await;
        self.launcher.start().await
    }

    async fn spare_or_new(&self) -> Result<Server, Failure> {
        if let Some(spare) = self.take_spare()
            && let Ok(Ok(mut server)) = spare.await
            && !server.has_ended()
        {
            return Ok(server);
        }
        self.launcher.start().await
    }

    fn take_spare(&self) -> Option<JoinHandle<Result<Server, Failure>>> {
        let spares = &mut self.idle().spares;
        let oldest = spares.pop_front();
        while spares.len() < self.ahead.load(Ordering::Relaxed) {
            let launcher = self.launcher.clone();
            spares.push_back(tokio::spawn(async move { launcher.start().await }));
        }
        oldest
    }

    fn idle(&self) -> MutexGuard<'_, IdleServers> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
