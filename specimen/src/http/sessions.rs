//! The open HTTP sessions, by id.

use crate::Config;
use crate::session::Session;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::sync::Mutex;

pub type Shared = Arc<Mutex<Session>>;

#[derive(Default)]
pub struct Sessions {
    open: Mutex<HashMap<String, Shared>>,
    issued: AtomicU64,
    secret: RandomState,
}

impl Sessions {
    pub async fn open(&self, session: Shared, config: &Config) -> String {
        let id = self.id(self.issued.fetch_add(1, Ordering::Relaxed));
        let id = if config.fault("http.session-unique") {
            self.id(0)
        } else if config.fault("http.session-id") {
            id.replace('-', " ")
        } else {
            id
        };
        self.open.lock().await.insert(id.clone(), session);
        id
    }

    pub async fn get(&self, id: &str) -> Option<Shared> {
        self.open.lock().await.get(id).cloned()
    }

    pub async fn close(&self, id: &str, config: &Config) {
        let mut open = self.open.lock().await;
        if config.fault("http.session-isolation") {
            open.clear();
        } else if !config.fault("http.session-ended") {
            open.remove(id);
        }
    }

    pub fn was_issued(&self, id: &str) -> bool {
        let number = id.split_once('-').and_then(|(number, _)| number.parse().ok());
        number.is_some_and(|number| self.id(number) == id)
    }

    fn id(&self, number: u64) -> String {
        format!("{number}-{:016x}", self.secret.hash_one(number))
    }
}
