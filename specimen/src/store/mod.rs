//! The state of the notes application: in memory, or in a file that several processes share.

mod data;

pub use data::{Comment, Data, Job, Note};

use serde_json::{Map, Value};
use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::time::{Instant, sleep};

const LOCK_RETRY: Duration = Duration::from_millis(1);

#[derive(Debug, Default)]
pub struct Store {
    /// Holds the data in place of `data`.
    file: Option<PathBuf>,
    data: Mutex<Data>,
    transient: Mutex<Transient>,
    writer: tokio::sync::Mutex<()>,
}

/// What a process keeps to itself even when the data is in a file.
#[derive(Debug, Default)]
pub struct Transient {
    pub calls: BTreeMap<&'static str, u64>,
    /// For each write that search has yet to see: when it will, and the notes before that write.
    pub unindexed: VecDeque<(Instant, Vec<Note>)>,
    /// The filters that a search starts from. Only a fault puts any here.
    pub default_filters: Map<String, Value>,
}

/// Keeps other writers out, in this process and in others, until it is dropped.
pub struct WriteLock<'a> {
    _file: Option<File>,
    _process: tokio::sync::MutexGuard<'a, ()>,
}

impl Store {
    /// Checks that the file can be used. It need not exist yet.
    pub fn in_file(path: &Path) -> io::Result<Self> {
        let store = Self { file: Some(path.into()), ..Self::default() };
        store.access(|_| ())?;
        Ok(store)
    }

    pub fn transient(&self) -> MutexGuard<'_, Transient> {
        self.transient.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads or changes the data in one atomic step.
    pub fn access<T>(&self, action: impl FnOnce(&mut Data) -> T) -> io::Result<T> {
        let Some(path) = &self.file else {
            return Ok(action(&mut self.data.lock().unwrap_or_else(PoisonError::into_inner)));
        };
        let lock = File::create(path.with_added_extension("lock"))?;
        lock.lock()?;
        let before = match fs::read(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        let mut data = match before.is_empty() {
            true => Data::default(),
            false => serde_json::from_slice(&before)?,
        };
        let result = action(&mut data);
        let after = serde_json::to_vec(&data)?;
        if after != before {
            // A process that is killed while it writes must not leave half a file.
            let draft = path.with_added_extension("new");
            fs::write(&draft, after)?;
            fs::rename(draft, path)?;
        }
        Ok(result)
    }

    /// Waits for the other writers, or gives none if there is one and the caller will not wait.
    pub async fn lock_for_writing(&self, waits: bool) -> io::Result<Option<WriteLock<'_>>> {
        let process = match self.writer.try_lock() {
            Ok(guard) => guard,
            Err(_) if waits => self.writer.lock().await,
            Err(_) => return Ok(None),
        };
        let path = self.file.as_ref().map(|path| path.with_added_extension("writer"));
        let file = path.map(File::create).transpose()?;
        while let Some(Err(refusal)) = file.as_ref().map(File::try_lock) {
            match refusal {
                TryLockError::WouldBlock if waits => sleep(LOCK_RETRY).await,
                TryLockError::WouldBlock => return Ok(None),
                TryLockError::Error(cause) => return Err(cause),
            }
        }
        Ok(Some(WriteLock { _file: file, _process: process }))
    }
}
