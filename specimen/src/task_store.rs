//! The tasks that the server holds, and how each is reported.

use crate::call::{Call, Output};
use crate::wire::{INTERNAL_ERROR, RpcError};
use serde_json::{Value, json};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use tokio::time::Instant;

pub const RELATED: &str = "io.modelcontextprotocol/related-task";
const LONGEST_TTL_MS: u64 = 600_000;

#[derive(Default)]
pub struct Tasks {
    /// Oldest first.
    all: Mutex<Vec<Task>>,
    created: AtomicU64,
}

pub struct Task {
    pub id: String,
    /// Counts the tasks that were created before it.
    pub number: u64,
    /// The call as the tool gets it. What the tool sends goes to the task, and not to the client.
    pub work: Arc<Call>,
    pub status: &'static str,
    pub outcome: Option<Result<Value, RpcError>>,
    /// In 2025-11-25, the requests for the client that no `tasks/result` has carried yet.
    pub queued: Vec<String>,
    /// In the extension, the requests that wait for `tasks/update`.
    pub input_requests: Value,
    /// The calls of `tasks/result` that wait for the outcome.
    pub waiting: Vec<Arc<Call>>,
    ttl_ms: u64,
    began: Instant,
    created_at: SystemTime,
    updated_at: SystemTime,
}

impl Tasks {
    pub fn next_number(&self) -> u64 {
        self.created.fetch_add(1, Ordering::Relaxed)
    }

    /// The tasks whose time to live has not passed.
    pub fn live(&self) -> MutexGuard<'_, Vec<Task>> {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        for mut expired in
            all.extract_if(.., |task| task.began.elapsed() > Duration::from_millis(task.ttl_ms))
        {
            expired.end("failed", Err(RpcError::invalid("the task has expired")));
        }
        all
    }

    /// Does nothing if the task is gone.
    pub fn update(&self, number: u64, change: impl FnOnce(&mut Task)) {
        self.live().iter_mut().find(|task| task.number == number).map(change);
    }
}

impl Task {
    pub fn new(work: Arc<Call>, number: u64) -> Self {
        let random = || RandomState::new().hash_one(number);
        let id = if work.fault("tasks.guessable-id") {
            format!("task-{number}")
        } else if work.fault("tasks.unique-id") {
            format!("task-for-{}", work.params["name"].as_str().unwrap_or_default())
        } else {
            format!("{:016x}{:016x}", random(), random())
        };
        let ttl_ms =
            work.params["task"]["ttl"].as_u64().unwrap_or(LONGEST_TTL_MS).min(LONGEST_TTL_MS);
        let now = SystemTime::now();
        Self {
            id,
            number,
            work,
            status: "working",
            outcome: None,
            queued: Vec::new(),
            input_requests: Value::Null,
            waiting: Vec::new(),
            ttl_ms,
            began: Instant::now(),
            created_at: now,
            updated_at: now,
        }
    }

    pub fn set_status(&mut self, status: &'static str) {
        (self.status, self.updated_at) = (status, SystemTime::now());
    }

    pub fn end(&mut self, status: &'static str, outcome: Result<Value, RpcError>) {
        self.set_status(status);
        self.outcome = Some(outcome);
        self.deliver();
    }

    pub fn cancel(&mut self) {
        let keeps_working = ["tasks.status-final", "tasks.status-kept", "progress.token:task"];
        if !keeps_working.iter().any(|fault| self.work.fault(fault)) {
            self.work.abandon();
        }
        self.end("cancelled", Err(RpcError::new(INTERNAL_ERROR, "the task was cancelled")));
    }

    /// Gives the waiting calls of `tasks/result` the outcome, or else the queued requests.
    pub fn deliver(&mut self) {
        self.waiting.retain(|call| call.is_open());
        if let Some(outcome) = &self.outcome {
            let outcome = outcome.clone().map(|result| self.related(result));
            self.waiting.drain(..).for_each(|call| call.reply(outcome.clone()));
        } else if let Some(call) = self.waiting.last() {
            self.queued.drain(..).for_each(|request| call.send(Output::Message(request)));
        }
    }

    /// Names the task in the `_meta` of a result.
    pub fn related(&self, mut result: Value) -> Value {
        if !self.work.fault("tasks.related") {
            result["_meta"][RELATED] = json!({"taskId": self.id});
        }
        result
    }

    pub fn report(&self) -> Value {
        let work = &self.work;
        let timestamp = |time| match work.fault("tasks.shape") {
            true => "today".to_owned(),
            false => humantime::format_rfc3339_micros(time).to_string(),
        };
        let mut report = json!({
            "taskId": self.id,
            "status": self.status,
            "createdAt": timestamp(self.created_at),
            "lastUpdatedAt": timestamp(self.updated_at),
        });
        report[if work.is_modern() { "ttlMs" } else { "ttl" }] = json!(self.ttl_ms);
        if self.status == "failed" && !work.fault("tasks.status-message") {
            report["statusMessage"] = json!("The tool failed.");
        }
        match (self.status, &self.outcome) {
            _ if !work.is_modern() => {}
            ("input_required", _) => report["inputRequests"] = self.input_requests.clone(),
            ("completed", Some(Ok(result))) => report["result"] = result.clone(),
            ("failed", Some(Err(error))) => report["error"] = error.to_json(),
            _ => {}
        }
        report
    }
}
