//! A request together with its answer.

use super::standing::{Obligation, Standing};
use crate::tracker::lifecycle::Input;
use crate::tracker::state::{Call, Channel, Form};
use crate::verdicts::{Breach, SharedCause, Verdicts};
use crate::wire::names::{
    self, HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, META_CAPABILITIES,
    META_CLIENT_INFO, METHOD_NOT_FOUND, MISSING_CAPABILITY, PARSE_ERROR, RESOURCE_NOT_FOUND,
    UNSUPPORTED_VERSION, URL_ELICITATION_REQUIRED,
};
use crate::wire::{Facts, Offer, quote};
use mcp_lockstep_spec::{Rule, Transport};
use serde_json::Value;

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

pub struct Reply<'a> {
    pub call: &'a Call,
    /// The channel as it was before the answer took effect.
    pub channel: &'a Channel,
    pub facts: &'a Facts,
    pub transport: Transport,
    pub result: Option<&'a Value>,
    /// None too where an HTTP status alone refused the request.
    pub error: Option<&'a Value>,
    pub code: Option<i64>,
    pub status: Option<u16>,
    /// What the server offers, and the capabilities that it declares, in the call's revision.
    pub offer: Option<&'a Offer>,
    pub capabilities: Option<&'a Value>,
    /// The parsed JSON holds all that the bytes did.
    pub is_exact: bool,
    pub standing: Standing,
    /// It is decisive, and the lifecycle and the capabilities let the request reach its handler.
    pub reached_handler: bool,
    pub obligation: Obligation,
    /// It refuses a faultless request, so the server may give this error code to any request.
    pub has_general_code: bool,
}

impl<'a> Reply<'a> {
    pub fn is_decisive(&self) -> bool {
        self.standing == Standing::Decisive
    }

    /// The outcome as the end of a sentence, with the server's own words.
    pub fn outcome(&self) -> String {
        let status = self.status.filter(|status| *status != 200);
        let status = status.map(|status| format!("HTTP {status}"));
        let error = self
            .error
            .map(|error| format!("error {} {}", quote(&error["code"]), quote(&error["message"])));
        match (status, error) {
            _ if self.result.is_some() => "was served".to_owned(),
            (Some(status), Some(error)) => format!("got {status} with {error}"),
            (status, error) => format!("got {}", status.or(error).unwrap_or_default()),
        }
    }

    pub fn summary(&self) -> String {
        format!("{} {}", self.call.name(), self.outcome())
    }

    /// The cause to report where an error with another code was due.
    pub fn cause(&self) -> SharedCause {
        if self.result.is_some() { SharedCause::Served } else { SharedCause::WrongCode }
    }

    /// Checks a rule by which a request with this flaw gets error -32602.
    pub fn require_invalid_params(&self, rule: &'static Rule, flaw: &str, out: &mut Verdicts<'_>) {
        out.require(rule, self.code == Some(INVALID_PARAMS), || {
            let summary = format!("{} with {flaw} {}", self.call.method(), self.outcome());
            Breach::new(self.cause(), summary).allowing("error -32602")
        });
    }

    /// The result, unless it only asks for more input or hands over a task.
    pub fn complete_result(&self) -> Option<&'a Value> {
        let is_complete =
            |result: &&Value| result.get("resultType").is_none_or(|kind| kind == "complete");
        self.result.filter(|it| it.is_object() && self.created_task().is_none()).filter(is_complete)
    }

    /// The result, if the request can only be read as a complete one of 2026-07-28.
    pub fn modern_result(&self) -> Option<&'a Value> {
        let call = self.call;
        let is_modern = call.is_modern() && call.input == Input::Modern && !call.ambiguous;
        self.result.filter(|result| is_modern && result.is_object())
    }

    /// Whether this is a well-formed request with this method that reached a handler for it.
    pub fn is_handled(&self, method: &str) -> bool {
        self.reached_handler
            && self.call.method() == method
            && self.call.form == Form::Legal
            && self.code != Some(METHOD_NOT_FOUND)
    }

    /// The error's code, if the server declines to work and finds no fault with the request.
    ///
    /// Any server may shed load, deny access or lose its backend. It may say so in any words and
    /// any language, so only the code and the status are looked at.
    pub fn declining_code(&self) -> Option<i64> {
        let is_client_error = matches!(self.status, Some(400..500));
        self.code.filter(|code| !FAULTS.contains(code) && !is_client_error)
    }

    /// Whether the server declines with a code of its own, as it does for a rate limit.
    pub fn has_own_code(&self) -> bool {
        self.declining_code().is_some_and(|code| code != INTERNAL_ERROR)
    }

    /// Whether the error may be due to other clients, which a server on HTTP can have at any time.
    pub fn may_be_busy(&self) -> bool {
        self.transport != Transport::Stdio && self.has_own_code()
    }

    /// Whether the call was in a batch that was refused before its members were looked at.
    pub fn is_batch_refused(&self) -> bool {
        if self.result.is_some() || !self.call.message.is_batch() {
            return false;
        }
        // In an array of replies, an error is about one member if others were served, or if the
        // server's own code, which may give any code, ran for it.
        let replies = self.call.answer.as_ref().filter(|(answer, _)| answer.is_batch());
        let is_members_own = replies.is_some_and(|(replies, _)| {
            self.call.target().is_some()
                || replies.parts().iter().any(|it| it.get("result").is_some())
        });
        let is_unread = matches!(self.code, None | Some(INVALID_REQUEST | PARSE_ERROR));
        (is_unread && !is_members_own) || self.status.is_some_and(|status| status >= 400)
    }

    /// Whether this is a successful call of a tool that may have changed the server's state.
    pub fn is_write(&self) -> bool {
        self.may_write() && self.result.is_some_and(|result| result["isError"] != true)
    }

    /// Whether this is a call of a tool that does not claim to be read-only.
    pub fn may_write(&self) -> bool {
        let may_write = |name: &str| {
            let tool = self.offer.and_then(|offer| offer.tool(name));
            tool.is_none_or(|tool| tool["annotations"]["readOnlyHint"] != true)
                && !names::is_made_up(name)
        };
        self.call.method() == "tools/call" && self.call.target().is_some_and(may_write)
    }

    /// What a 2026-07-28 request said of its client.
    pub fn client(&self) -> [Value; 2] {
        [META_CAPABILITIES, META_CLIENT_INFO]
            .map(|key| self.call.meta(key).cloned().unwrap_or_default())
    }
}
