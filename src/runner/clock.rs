//! When each answer is due. Only answers move a deadline: dripped bytes and notifications do not.

use super::RunOptions;
use crate::trace::parts;
use mcp_lockstep_model::{Exchange, Message, Monitor};
use std::time::Duration;
use tokio::time::Instant;

/// A message of this size takes a server time to read.
const HEAVY_BYTES: usize = 64 << 10;
/// A call that takes this long can be cancelled in flight.
const SLOW_CALL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Light,
    /// The server's own code runs, or has a great deal to read.
    Heavy,
    /// A tool call, by this step.
    Call(usize),
}

impl Work {
    pub fn of(step: Option<usize>, message: &Message) -> Self {
        let methods = message.json().into_iter().flat_map(parts);
        for method in methods.filter_map(|part| part.get("method")?.as_str()) {
            match method {
                "tools/call" => return step.map_or(Self::Heavy, Self::Call),
                "prompts/get" | "resources/read" | "completion/complete" => return Self::Heavy,
                _ => {}
            }
        }
        if message.bytes().len() > HEAVY_BYTES { Self::Heavy } else { Self::Light }
    }
}

pub struct Clock {
    timeout: Duration,
    call_timeout: Duration,
    began: Instant,
    /// How long the server took to come up, once it has.
    pub startup: Option<Duration>,
    /// No deadline counts from before this.
    progress: Instant,
    owed: Vec<Owed>,
    /// Heavy work that we no longer wait for, and that a serial server may still be at.
    abandoned: Option<Exchange>,
    /// Deadlines that passed one after another, with no answer between them.
    pub silences: usize,
    pub slowest_answer: Duration,
    pub slow_calls: Vec<usize>,
}

struct Owed {
    exchange: Exchange,
    sent: Instant,
    work: Work,
}

impl Clock {
    pub fn new(options: &RunOptions) -> Self {
        let now = Instant::now();
        Self {
            timeout: options.timeout,
            call_timeout: options.call_timeout.max(options.timeout),
            began: now,
            startup: None,
            progress: now,
            owed: Vec::new(),
            abandoned: None,
            silences: 0,
            slowest_answer: Duration::ZERO,
            slow_calls: Vec::new(),
        }
    }

    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn mark_up(&mut self) {
        if self.startup.is_none() {
            self.startup = Some(self.age());
            self.restart();
        }
    }

    /// For when we, and not the server, have let time pass.
    pub fn restart(&mut self) {
        self.progress = Instant::now();
    }

    pub fn sent(&mut self, exchange: Exchange, work: Work, is_owed: bool) {
        if is_owed {
            let sent = Instant::now();
            self.owed.push(Owed { exchange, sent, work });
        } else if work != Work::Light {
            self.abandoned = Some(exchange);
        }
    }

    pub fn owed(&self) -> impl ExactSizeIterator<Item = Exchange> {
        self.owed.iter().map(|owed| owed.exchange)
    }

    /// How long the server may take, given what it has been asked to do.
    pub fn patience(&self) -> Duration {
        if self.is_busy() { self.call_timeout } else { self.timeout }
    }

    pub fn due(&self, exchange: Exchange) -> Option<Instant> {
        let index = self.owed.binary_search_by_key(&exchange, |owed| owed.exchange);
        Some(self.owed[index.ok()?].sent.max(self.progress) + self.patience())
    }

    /// Gives up on this exchange, and on those sent before it, which are overdue too.
    pub fn expire(&mut self, exchange: Exchange) -> Vec<Exchange> {
        self.silences += 1;
        let overdue = self.owed.partition_point(|owed| owed.exchange <= exchange);
        self.owed.drain(..overdue).map(|owed| owed.exchange).collect()
    }

    /// Takes note of the exchanges that are no longer owed anything.
    pub fn review(&mut self, monitor: &Monitor) {
        let (now, was_busy) = (Instant::now(), self.is_busy());
        let since = self.startup.map_or(now, |_| self.progress);
        let mut was_answered = false;
        for settled in self.owed.extract_if(.., |owed| !monitor.owed(owed.exchange)) {
            self.progress = now;
            if monitor.reply(settled.exchange).is_none() {
                let is_heavy = settled.work != Work::Light;
                self.abandoned = is_heavy.then_some(settled.exchange).or(self.abandoned);
                continue;
            }
            was_answered = true;
            self.abandoned.take_if(|heavy| *heavy < settled.exchange);
            let waited = now - settled.sent.max(since);
            match settled.work {
                Work::Call(step) if waited >= SLOW_CALL => self.slow_calls.push(step),
                _ if was_busy => {}
                _ => self.slowest_answer = self.slowest_answer.max(waited),
            }
        }
        if was_answered {
            self.silences = 0;
            self.mark_up();
        }
    }

    fn is_busy(&self) -> bool {
        self.abandoned.is_some() || self.owed.iter().any(|owed| owed.work != Work::Light)
    }
}
