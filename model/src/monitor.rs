use crate::{Event, Exchange, Facts, Judgement, Ruling, Violation};
use mcp_lockstep_spec::Transport;
use serde_json::Value;
use std::sync::Arc;

pub struct Monitor {}

impl Monitor {
    pub fn new(_transport: Transport, _facts: Arc<Facts>) -> Self {
        todo!()
    }

    /// Judges the next event, and returns the violations that are new with it.
    pub fn observe(&mut self, _event: &Event) -> &[Violation] {
        todo!()
    }

    /// Whether a client should still wait on this exchange: for a reply, an HTTP head or the end
    /// of a body. A GET stream is owed only its head, a subscription only its acknowledgement, and
    /// unreadable stdio input or a cancelled request nothing.
    pub fn owed(&self, _exchange: Exchange) -> bool {
        todo!()
    }

    /// The JSON-RPC response to the exchange's (first) request.
    pub fn reply(&self, _exchange: Exchange) -> Option<&Value> {
        todo!()
    }

    /// The server is gone or no longer answers, so further steps would show nothing.
    pub fn is_over(&self) -> bool {
        todo!()
    }

    pub fn finish(self) -> Judgement {
        todo!()
    }
}

/// Judges a saved trace exactly as it would have been judged live.
pub fn judge(_transport: Transport, _facts: Arc<Facts>, _events: &[Event]) -> Judgement {
    todo!()
}

pub fn rulings(_transport: Transport, _facts: Arc<Facts>, _events: &[Event]) -> Vec<Ruling> {
    todo!()
}
