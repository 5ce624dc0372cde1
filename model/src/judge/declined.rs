//! Errors with which a server declines to work, and finds no fault with the request.
//!
//! Any server may shed load, deny access or lose its backend. It may say so in any words and any
//! language, so only the error's code and its place in the conversation are looked at.

use super::reply::{Reply, WRONG_CODE};
use crate::Excuse;
use crate::names::*;
use crate::verdicts::Verdicts;
use mcp_lockstep_spec::{Level, Rule, Transport, rules};
use std::collections::BTreeSet;

pub const DECLINED: Excuse = Excuse {
    key: "declined",
    reason: "The server declined a request with an error code of its own, as it may when it is \
             busy or denies access.",
};
const GENERAL_CODE: Excuse = Excuse {
    key: "general-error-code",
    reason: "The server gave the same error code to a faultless request, so that code says nothing \
             about other requests.",
};

/// The codes with which JSON-RPC and MCP say what is wrong with a request.
const FAULTS: [i64; 9] = [
    PARSE_ERROR,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    INVALID_PARAMS,
    RESOURCE_NOT_FOUND,
    HEADER_MISMATCH,
    MISSING_CAPABILITY,
    UNSUPPORTED_VERSION,
    URL_ELICITATION_REQUIRED,
];

/// How the server has declined requests on one channel.
#[derive(Default)]
pub struct History {
    /// A request other than `initialize` has been served, so a quota may have been used up.
    has_served: bool,
    /// The codes that a faultless request got.
    general_codes: BTreeSet<i64>,
    /// The events that broke a rule with a code that may yet prove general, each with that code.
    accused: Vec<(usize, i64)>,
}

/// The error's code, unless that code or a 4xx status finds fault with the request.
pub fn code(reply: &Reply<'_>) -> Option<i64> {
    let is_client_error = matches!(reply.status, Some(400..500));
    reply.code().filter(|code| !FAULTS.contains(code) && !is_client_error)
}

/// Whether the error may be due to other clients, which a server on HTTP can have at any time.
pub fn may_be_busy(reply: &Reply<'_>) -> bool {
    reply.transport != Transport::Stdio && code(reply).is_some_and(|code| code != INTERNAL_ERROR)
}

impl History {
    /// Why this answer says nothing about its request, if the server is known to give it to any.
    pub fn excuse(&self, reply: &Reply<'_>) -> Option<Excuse> {
        code(reply).filter(|code| self.general_codes.contains(code)).map(|_| GENERAL_CODE)
    }

    /// Takes note of a reply that has been judged.
    pub fn record(&mut self, reply: &Reply<'_>, out: &Verdicts) {
        let broke_a_rule = out.judgement.violations.last().is_some_and(|it| it.event == out.event);
        if reply.result.is_some() {
            self.has_served |= !reply.call.input.is_initialize();
            // A rate limit comes and goes, but an earlier internal error had a cause of its own.
            self.accused.retain(|(_, code)| *code != INTERNAL_ERROR);
        } else if let Some(code) = code(reply).filter(|_| broke_a_rule) {
            self.accused.push((out.event, code));
        }
    }

    /// For the refusal of a faultless request that `rule` wants served: the rule that this breaks,
    /// or none if the server may refuse so.
    ///
    /// Declining breaks no MUST. It is still a server that has stopped serving if it admits to an
    /// internal error, or declines before it has had any work. Confirmation then shows whether
    /// that repeats.
    pub fn weigh_refusal(
        &mut self,
        reply: &Reply<'_>,
        rule: &'static Rule,
        out: &mut Verdicts,
    ) -> Option<&'static Rule> {
        let Some(code) = code(reply) else {
            return Some(rule);
        };
        self.general_codes.insert(code);
        for (event, _) in self.accused.extract_if(.., |(_, earlier)| *earlier == code) {
            let before = out.judgement.violations.len();
            out.retract(|found| found.event == event && found.cause.starts_with(WRONG_CODE));
            if out.judgement.violations.len() < before {
                out.excuse(GENERAL_CODE);
            }
        }
        if code != INTERNAL_ERROR && (self.has_served || may_be_busy(reply)) {
            out.excuse(DECLINED);
            return None;
        }
        Some(if rule.level == Level::Must { &rules::LIFECYCLE_REQUEST_SERVED } else { rule })
    }
}
