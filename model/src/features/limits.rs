//! Output that went past one of the client's limits. Only output that never ends is a fault.

use super::Feature;
use crate::tracker::{History, Observation};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::Limit;
use mcp_lockstep_spec::rules;

const TOO_MANY_PAGES: Excuse = Excuse {
    key: "page-limit",
    reason: "A list had more pages than we follow. --max-pages raises the limit.",
};
const TOO_LARGE: Excuse = Excuse {
    key: "message-limit",
    reason: "An answer was larger than we read. --max-message-size raises the limit.",
};
const CASE_TOO_LARGE: Excuse = Excuse {
    key: "case-limit",
    reason: "The answers in one case were more than we hold. --max-case-size raises the limit.",
};

frozen_keys! {
    enum Cause {
        Overflowed { limit: String } = "{limit}",
    }
}

impl Limit {
    pub fn excuse(self) -> Excuse {
        match self {
            Self::Pages => TOO_MANY_PAGES,
            Self::MessageSize => TOO_LARGE,
            Self::CaseSize => CASE_TOO_LARGE,
        }
    }
}

pub struct Limits;

impl Feature for Limits {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            // The output ended, or may yet have, so nothing is known against the server.
            Observation::LimitReached(limit) => {
                let rule = match limit {
                    Limit::Pages => &rules::PAGINATION_TERMINATES,
                    Limit::MessageSize | Limit::CaseSize => &rules::SERVER_BOUNDED_OUTPUT,
                };
                out.leave_unverified(rule, limit.excuse());
            }
            Observation::Overflowed { call, limit } => {
                let summary = format!(
                    "the server's output went far past the limit on {limit}, and did not end"
                );
                let breach = Breach::new(Cause::Overflowed { limit: limit.to_owned() }, summary);
                out.broke(
                    &rules::SERVER_BOUNDED_OUTPUT,
                    breach.with_concerns(history.concerns_of(call)),
                );
            }
            Observation::TraceEnded => out.held_throughout(&rules::SERVER_BOUNDED_OUTPUT),
            _ => {}
        }
    }
}
