//! When each answer is due. Only answers move a deadline: dripped bytes and notifications do not.

use super::options::RunOptions;
use mcp_lockstep_core::trace::parts;
use mcp_lockstep_model::names::target_member;
use mcp_lockstep_model::{Exchange, Message, Monitor};
use serde_json::Value;
use std::time::Duration;
use tokio::time::Instant;

/// A message of this size takes a server time to read.
const HEAVY_BYTES: usize = 64 << 10;
/// A call that takes this long can be cancelled in flight.
const SLOW_CALL: Duration = Duration::from_millis(100);

/// How much work a message asks of the server, in increasing order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Light,
    /// The server has a great deal to read, or has to refuse a call.
    Heavy,
    /// The author's own code runs, for this step.
    Call(Option<usize>),
}

impl Work {
    pub fn of(step: Option<usize>, message: &Message, runs_authors_code: bool) -> Self {
        let mut parts = message.json().into_iter().flat_map(parts);
        let names_work = |part: &Value| part["method"].as_str().and_then(target_member).is_some();
        if runs_authors_code {
            Self::Call(step)
        } else if message.bytes().len() > HEAVY_BYTES || parts.any(names_work) {
            Self::Heavy
        } else {
            Self::Light
        }
    }
}

pub struct Deadlines {
    timeout: Duration,
    heavy_timeout: Duration,
    call_timeout: Duration,
    began: Instant,
    /// How long the server took to come up, once it has.
    pub startup: Option<Duration>,
    /// No deadline counts from before this.
    progress: Instant,
    owed: Vec<Owed>,
    /// Heavy work that we no longer wait for. A server that handles one request at a time may still
    /// be busy with it.
    abandoned: Option<(Exchange, Work)>,
    /// Deadlines that passed one after another, with no answer between them.
    pub missed_in_a_row: usize,
    pub slowest_answer: Duration,
    pub slowest_call: Duration,
    pub slow_calls: Vec<usize>,
}

struct Owed {
    exchange: Exchange,
    sent: Instant,
    work: Work,
}

impl Deadlines {
    pub fn new(options: &RunOptions) -> Self {
        let now = Instant::now();
        let heavy_timeout = options.call_timeout.max(options.timeout);
        Self {
            timeout: options.timeout,
            heavy_timeout,
            call_timeout: if options.client.is_patient {
                options.hang_timeout
            } else {
                heavy_timeout
            },
            began: now,
            startup: None,
            progress: now,
            owed: Vec::new(),
            abandoned: None,
            missed_in_a_row: 0,
            slowest_answer: Duration::ZERO,
            slowest_call: Duration::ZERO,
            slow_calls: Vec::new(),
        }
    }

    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn mark_started(&mut self) {
        if self.startup.is_none() {
            self.startup = Some(self.age());
            self.restart();
        }
    }

    /// Restarts all deadlines, after a delay that was ours and not the server's.
    pub fn restart(&mut self) {
        self.progress = Instant::now();
    }

    pub fn sent(&mut self, exchange: Exchange, work: Work, is_owed: bool) {
        if is_owed {
            let sent = Instant::now();
            self.owed.push(Owed { exchange, sent, work });
        } else if work != Work::Light {
            self.abandoned = Some((exchange, work));
        }
    }

    pub fn owed(&self) -> impl ExactSizeIterator<Item = Exchange> {
        self.owed.iter().map(|owed| owed.exchange)
    }

    /// How long the server may take, given what it has been asked to do.
    pub fn current_timeout(&self) -> Duration {
        match self.most_work() {
            Work::Light => self.timeout,
            Work::Heavy => self.heavy_timeout,
            Work::Call(_) => self.call_timeout,
        }
    }

    pub fn due(&self, exchange: Exchange) -> Option<Instant> {
        let index = self.owed.binary_search_by_key(&exchange, |owed| owed.exchange);
        Some(self.owed[index.ok()?].sent.max(self.progress) + self.current_timeout())
    }

    /// Gives up on this exchange, and on those sent before it, which are overdue too.
    pub fn expire(&mut self, exchange: Exchange) -> Vec<Exchange> {
        self.missed_in_a_row += 1;
        let overdue = self.owed.partition_point(|owed| owed.exchange <= exchange);
        self.owed.drain(..overdue).map(|owed| owed.exchange).collect()
    }

    /// Removes the exchanges that no longer wait for an answer, and records how long they took.
    pub fn review(&mut self, monitor: &Monitor) {
        let (now, was_busy) = (Instant::now(), self.most_work() != Work::Light);
        let since = self.startup.map_or(now, |_| self.progress);
        let mut was_answered = false;
        for settled in self.owed.extract_if(.., |owed| !monitor.owed(owed.exchange)) {
            self.progress = now;
            if monitor.reply(settled.exchange).is_none() {
                let is_heavy = settled.work != Work::Light;
                self.abandoned =
                    is_heavy.then_some((settled.exchange, settled.work)).or(self.abandoned);
                continue;
            }
            was_answered = true;
            self.abandoned.take_if(|(heavy, _)| *heavy < settled.exchange);
            let waited = now - settled.sent.max(since);
            match settled.work {
                Work::Call(step) => {
                    self.slowest_call = self.slowest_call.max(waited);
                    self.slow_calls.extend(step.filter(|_| waited >= SLOW_CALL));
                }
                _ if was_busy => {}
                _ => self.slowest_answer = self.slowest_answer.max(waited),
            }
        }
        if was_answered {
            self.missed_in_a_row = 0;
            self.mark_started();
        }
    }

    /// The heaviest work that the server may be busy with.
    pub fn most_work(&self) -> Work {
        let abandoned = self.abandoned.map(|(_, work)| work);
        self.owed.iter().map(|owed| owed.work).chain(abandoned).max().unwrap_or(Work::Light)
    }
}
