//! Tells which server a stray process descends from.
//!
//! A process that has left its server's group and lost its parent keeps only its environment, so
//! each server gets a variable that numbers it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

const VARIABLE: &str = "MCP_LOCKSTEP_PROCESS";

/// The servers that run, by number, each with its process id once it has one.
static RUNNING: Mutex<BTreeMap<u64, Option<u32>>> = Mutex::new(BTreeMap::new());

/// Counts a server as running until it is dropped.
pub struct ServerMark(u64);

impl ServerMark {
    pub fn mark(command: &mut tokio::process::Command) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        running().insert(number, None);
        command.env(VARIABLE, format!("{}.{number}", std::process::id()));
        Self(number)
    }

    pub fn started(&self, process: Option<u32>) {
        running().insert(self.0, process);
    }
}

impl Drop for ServerMark {
    fn drop(&mut self) {
        running().remove(&self.0);
    }
}

pub fn running() -> MutexGuard<'static, BTreeMap<u64, Option<u32>>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The number of the server, unless the process was given another environment or has ended.
pub fn owner_of(process: i32) -> Option<u64> {
    let environment = std::fs::read(format!("/proc/{process}/environ")).ok()?;
    let ours = format!("{VARIABLE}={}.", std::process::id());
    let environment = String::from_utf8_lossy(&environment);
    environment.split('\0').find_map(|variable| variable.strip_prefix(&ours)?.parse().ok())
}
