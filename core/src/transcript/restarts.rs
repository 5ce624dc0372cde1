//! Handles a log in which the server was started several times. A script runs against one process,
//! so it gets one handshake.

use super::handshake::{self, INITIALIZE, INITIALIZED};
use super::message::method;
use crate::script::Step;
use serde_json::Value;

#[derive(Default)]
pub struct ServerRuns {
    /// The transcript may have begun after the session did.
    may_be_tail: bool,
    /// The first run had messages that need a handshake, and none of its own.
    is_tail: bool,
    has_opening: bool,
    needs_opening: bool,
    is_initialized: bool,
    restarted: bool,
    /// The parameters of each `initialize` that the script sends.
    handshakes: Vec<Value>,
    repeats: usize,
}

impl ServerRuns {
    pub fn new(may_be_tail: bool) -> Self {
        Self { may_be_tail, ..Self::default() }
    }

    pub fn restart(&mut self) {
        self.end_first_run();
        self.restarted = self.is_initialized;
    }

    /// Whether `message` is part of a later run's handshake, which is the same as the script's.
    pub fn is_repeat(&mut self, message: &Value) -> Result<bool, &'static str> {
        self.has_opening |= handshake::opens_session(message);
        self.needs_opening |= handshake::needs_session(message);
        match method(message) {
            Some(INITIALIZE) => {
                let params = &message["params"];
                if !self.restarted || self.handshakes.is_empty() {
                    self.handshakes.push(params.clone());
                } else if !self.handshakes.contains(params) {
                    return Err(
                        "the server was started again here, with another `initialize` than \
                         before, and one script cannot send both; split the file at this line, \
                         and replay each part",
                    );
                }
                self.repeats += usize::from(self.restarted);
                Ok(self.restarted)
            }
            Some(INITIALIZED) => {
                self.is_initialized = true;
                Ok(std::mem::take(&mut self.restarted))
            }
            _ => Ok(false),
        }
    }

    /// Adds the handshake that the first run lacks, and gives notes on how the runs were joined.
    pub fn finish(mut self, steps: &mut Vec<Step>) -> Vec<String> {
        self.end_first_run();
        let mut notes = Vec::new();
        if self.is_tail {
            handshake::prepend(steps, self.handshakes.into_iter().next());
            notes.push(handshake::ADDED.to_owned());
        } else if self.needs_opening && !self.has_opening {
            notes.push(handshake::ABSENT.to_owned());
        }
        if self.repeats > 0 {
            let runs = self.repeats + 1;
            notes
                .push(format!("its {runs} runs of the server are sent as one, with one handshake"));
        }
        notes
    }

    /// Decides whether the first run lacks its handshake. If the log begins with a server's start,
    /// that run has no messages and lacks nothing.
    fn end_first_run(&mut self) {
        if std::mem::take(&mut self.may_be_tail) && self.needs_opening && !self.has_opening {
            (self.is_tail, self.is_initialized) = (true, true);
        }
    }
}
