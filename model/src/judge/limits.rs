//! Output that went past one of the client's limits. Only output that never ends is a fault.

use crate::event::{Limit, PAGE_LIMIT};
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts};
use crate::{Exchange, Excuse, concerns};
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

impl Limit {
    pub fn excuse(self) -> Excuse {
        match self {
            Self::Pages => TOO_MANY_PAGES,
            Self::MessageSize => TOO_LARGE,
            Self::CaseSize => CASE_TOO_LARGE,
        }
    }
}

/// The output ended, or may yet have, so nothing is known against the server.
pub fn reached(ledger: &Ledger, out: &mut Verdicts, limit: Limit) {
    out.subject = ledger.calls.last().map(|call| call.subject()).unwrap_or_default();
    let rule = match limit {
        Limit::Pages => &rules::PAGINATION_TERMINATES,
        Limit::MessageSize | Limit::CaseSize => &rules::SERVER_BOUNDED_OUTPUT,
    };
    out.leave_unverified(rule, limit.excuse());
}

/// The output went on far beyond the limit, with no end in sight.
pub fn overflow(ledger: &Ledger, out: &mut Verdicts, exchange: Option<Exchange>, limit: &str) {
    if limit == PAGE_LIMIT {
        return reached(ledger, out, Limit::Pages);
    }
    let call = exchange
        .and_then(|exchange| ledger.calls[ledger.calls_of(exchange)].first())
        .or(ledger.calls.last());
    out.subject = call.map(|call| call.subject()).unwrap_or_default();
    let summary =
        format!("the server's output went far past the limit on {limit}, and did not end");
    let breach = Breach::new(limit, summary).with_concerns(concerns::of_calls(call, &ledger.facts));
    out.broke(&rules::SERVER_BOUNDED_OUTPUT, breach);
}
