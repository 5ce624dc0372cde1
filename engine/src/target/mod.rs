//! Where each case gets its server from.

mod address;
mod fixture;
mod grounds;
mod launch;
mod process;
mod readiness;
mod server;

pub use address::Address;
pub use fixture::FIXTURE_HOLE;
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
const SEATS: u32 = 1 << 20;

pub struct Pool {
    launcher: Arc<Launcher>,
    ahead: AtomicUsize,
    stock: Mutex<Stock>,
    /// Only one server can run at a time.
    is_single: AtomicBool,
    /// A lease holds one, or all of them to be alone.
    seats: Arc<Semaphore>,
}

#[derive(Default)]
struct Stock {
    /// Started ahead of need, and never used.
    spares: VecDeque<JoinHandle<Result<Server, Failure>>>,
    /// HTTP servers that earlier cases left in good health.
    used: Vec<Server>,
}

/// One case's hold on a server. Dropping it ends the server, if we started it.
pub struct Lease {
    pub server: Server,
    pub is_reused: bool,
    /// How long we waited for it to start.
    pub start_time: Duration,
    _seats: Option<OwnedSemaphorePermit>,
}

impl Pool {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let launcher = Launcher::new(settings)?;
        Ok(Self {
            is_single: launcher.has_fixed_port().into(),
            seats: Semaphore::new(SEATS as usize).into(),
            launcher: Arc::new(launcher),
            ahead: AtomicUsize::new(0),
            stock: Mutex::default(),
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
        let wanted = if is_alone { SEATS } else { 1 };
        let seats = self.seats.clone().acquire_many_owned(wanted).await.ok();
        // One that will not do is dropped, so that replacing it keeps the number of servers level.
        let mut used = self.stock().used.pop();
        used.take_if(|server| fresh || server.has_ended());
        let (is_reused, began) = (used.is_some(), Instant::now());
        let server = match used {
            Some(server) => server,
            None if is_alone => self.only().await?,
            None => self.unused().await?,
        };
        let was_started = self.launcher.starts_processes() && !is_reused;
        Ok(Lease {
            start_time: if was_started { began.elapsed() } else { Duration::ZERO },
            server,
            is_reused,
            _seats: seats,
        })
    }

    /// Keeps the server for another case, if it is on HTTP and came through this one well.
    pub fn restore(&self, lease: Lease) {
        let server = &lease.server;
        if server.is_ours() && server.url.is_some() && !server.is_suspect {
            self.stock().used.push(lease.server);
        }
    }

    pub async fn shutdown(&self) {
        self.keep_ahead(0);
        self.clear_stock().await;
        self.launcher.end_all().await;
    }

    async fn clear_stock(&self) {
        let Stock { spares, used } = std::mem::take(&mut *self.stock());
        drop(used);
        for spare in spares {
            spare.abort();
            let _ = spare.await;
        }
    }

    async fn only(&self) -> Result<Server, Failure> {
        self.clear_stock().await;
        self.launcher.all_ended().await;
        self.launcher.start().await
    }

    async fn unused(&self) -> Result<Server, Failure> {
        if let Some(spare) = self.take_spare()
            && let Ok(Ok(mut server)) = spare.await
            && !server.has_ended()
        {
            return Ok(server);
        }
        self.launcher.start().await
    }

    fn take_spare(&self) -> Option<JoinHandle<Result<Server, Failure>>> {
        let spares = &mut self.stock().spares;
        let oldest = spares.pop_front();
        while spares.len() < self.ahead.load(Ordering::Relaxed) {
            let launcher = self.launcher.clone();
            spares.push_back(tokio::spawn(async move { launcher.start().await }));
        }
        oldest
    }

    fn stock(&self) -> MutexGuard<'_, Stock> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
