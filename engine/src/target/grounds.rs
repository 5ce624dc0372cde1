//! What the servers of one run share, and what cleans up after them if we are killed.

use crate::platform::Watchdog;
use mcp_lockstep_model::names::{PLANTED_FILE, PLANTED_TEXT};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use tempfile::TempDir;

pub struct Grounds {
    folder: Option<TempDir>,
    watchdog: Option<Mutex<Watchdog>>,
}

/// Keeps a family of processes under the watchdog's eye.
pub struct Watched {
    grounds: Arc<Grounds>,
    family: u32,
}

impl Grounds {
    pub fn new(with_folder: bool) -> io::Result<Self> {
        let folder = with_folder.then(temporary_folder).transpose()?;
        let watchdog = Watchdog::start(folder.as_ref().map(TempDir::path)).map(Mutex::new);
        Ok(Self { folder, watchdog })
    }

    /// Where the copies of the fixture go.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(TempDir::path)
    }

    fn tell_watchdog(&self, news: impl FnOnce(&mut Watchdog)) {
        if let Some(watchdog) = &self.watchdog {
            news(&mut watchdog.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}

impl Watched {
    pub fn new(grounds: Arc<Grounds>, family: u32) -> Self {
        grounds.tell_watchdog(|watchdog| watchdog.watch(family));
        Self { grounds, family }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.grounds.tell_watchdog(|watchdog| watchdog.forget(self.family));
    }
}

/// Named by its real path, which is the one that servers give back.
fn temporary_folder() -> io::Result<TempDir> {
    let parent = std::env::temp_dir().canonicalize()?;
    let folder = tempfile::Builder::new().prefix("lockstep-").tempdir_in(parent)?;
    // A server that returns this file has read outside its copy of the fixture.
    std::fs::write(folder.path().join(PLANTED_FILE), PLANTED_TEXT)?;
    Ok(folder)
}
