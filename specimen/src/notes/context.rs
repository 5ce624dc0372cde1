//! What a tool's handler works with: its arguments, the store, new ids and the time.

use crate::call::Call;
use crate::store::{Data, Store, WriteLock};
use serde_json::Value;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

const STORAGE_DELAY: Duration = Duration::from_millis(5);

/// A tool's data, or why it failed.
pub type Answer = Result<Value, String>;

/// A call whose arguments have been checked.
pub struct Context {
    pub call: Arc<Call>,
    pub store: Arc<Store>,
}

impl Context {
    pub fn fault(&self, name: &str) -> bool {
        self.call.fault(name)
    }

    pub fn style(&self, name: &str) -> bool {
        self.call.config.style(name)
    }

    pub fn argument(&self, name: &str) -> &Value {
        &self.call.params["arguments"][name]
    }

    /// Empty if the argument was left out.
    pub fn text(&self, name: &str) -> &str {
        self.argument(name).as_str().unwrap_or_default()
    }

    pub fn access<T>(&self, action: impl FnOnce(&mut Data) -> T) -> Result<T, String> {
        self.store.access(action).map_err(unavailable)
    }

    pub async fn lock_for_writing(&self) -> Result<WriteLock<'_>, String> {
        let lock = self.store.lock_for_writing(!self.style("notes-busy")).await;
        lock.map_err(unavailable)?.ok_or_else(|| "The store is busy, try again.".into())
    }

    /// An id that is a number. A random one is small enough for JavaScript to hold exactly.
    pub fn new_number(&self, kind: &str, data: &mut Data) -> u64 {
        if self.style("notes-random-ids") {
            return random() >> 16;
        }
        let serial = data.serials.entry(kind.into()).or_default();
        *serial += 1;
        *serial
    }

    pub fn new_id(&self, kind: &str, data: &mut Data) -> String {
        let number = self.new_number(kind, data);
        match self.style("notes-random-ids") {
            true => format!("{number:012x}"),
            false => format!("{kind}-{number}"),
        }
    }
}

fn unavailable(cause: io::Error) -> String {
    format!("The store is unavailable: {cause}")
}

/// Stands for a round trip to a database.
pub async fn storage_delay() {
    tokio::time::sleep(STORAGE_DELAY).await;
}

pub fn random() -> u64 {
    RandomState::new().hash_one(())
}

pub fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}
