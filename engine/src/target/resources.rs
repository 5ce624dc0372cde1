//! The temporary folder that the servers of one run share, and the watchdog that cleans up after
//! them if we are killed.

use crate::platform::{Watchdog, real_path};
use mcp_lockstep_model::names::{PLANTED_FILE, PLANTED_TEXT};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use tempfile::TempDir;

pub struct RunResources {
    folder: Option<TempDir>,
    watchdog: Option<Mutex<Watchdog>>,
}

/// Keeps a process group registered with the watchdog until it is dropped.
pub struct WatchdogEntry {
    resources: Arc<RunResources>,
    group: u32,
}

impl RunResources {
    pub fn new(with_folder: bool) -> io::Result<Self> {
        let folder = with_folder.then(temporary_folder).transpose()?;
        let watchdog = Watchdog::start(folder.as_ref().map(TempDir::path)).map(Mutex::new);
        Ok(Self { folder, watchdog })
    }

    /// Where the copies of the fixture go.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(TempDir::path)
    }

    fn tell_watchdog(&self, update: impl FnOnce(&mut Watchdog)) {
        if let Some(watchdog) = &self.watchdog {
            update(&mut watchdog.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}

impl WatchdogEntry {
    pub fn new(resources: Arc<RunResources>, group: u32) -> Self {
        resources.tell_watchdog(|watchdog| watchdog.watch(group));
        Self { resources, group }
    }
}

impl Drop for WatchdogEntry {
    fn drop(&mut self) {
        self.resources.tell_watchdog(|watchdog| watchdog.forget(self.group));
    }
}

/// The path has its links resolved, since that is the form in which servers report paths.
fn temporary_folder() -> io::Result<TempDir> {
    let parent = real_path(&std::env::temp_dir())?;
    let folder = tempfile::Builder::new().prefix("lockstep-").tempdir_in(parent)?;
    // A server that returns this file has read outside its copy of the fixture.
    std::fs::write(folder.path().join(PLANTED_FILE), PLANTED_TEXT)?;
    Ok(folder)
}
