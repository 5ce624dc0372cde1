//! What a client does, step by step. Repros, pins, recordings and generated cases are all scripts.
//!
//! Any JSON value in a step may be a hole, which the runner fills:
//! `{"$from": LABEL, "pointer": "/result/nextCursor"}` (a value from an earlier reply, or else
//! that of an optional `"else"`), `{"$repeat": TEXT, "times": N}` (a long string) and
//! `{"$nest": N}` (N nested arrays). `{fixture}` in a string stands for the server's copy of
//! `--fixture`. `{secret:NAME}` in a string is filled earlier, when a stored script is loaded.

mod exact;
mod expect;
mod hole;
mod locator;
pub mod pattern;
pub mod read;
mod texts;
mod write;

pub use hole::{EVENT_IDS, HEADERS, Hole};
pub use locator::{Extraction, Locator, words_in};

use mcp_lockstep_model::{Credential, Violation};
use mcp_lockstep_spec::{Transport, rules};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The version in a script's header.
pub const FORMAT: u64 = 1;
/// What `close` names instead of a label to close the server's input.
const STDIN: &str = "stdin";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub header: Header,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub kind: Option<Kind>,
    pub why: Option<String>,
    pub cites: Vec<String>,
    /// The rule that a repro breaks or a pin upholds.
    pub rule: Option<String>,
    /// The id of the finding that a repro shows.
    pub finding: Option<String>,
    /// Set when the script only makes sense on this transport.
    pub transport: Option<Transport>,
    /// What was added to a transcript, or left out of it, to make this script. Not stored.
    pub notes: Vec<String>,
}

impl Header {
    /// The rule that the script was written to break.
    pub fn broken_rule(&self) -> Option<&str> {
        let rule = self.rule.as_deref().filter(|rule| *rule != rules::SCRIPT_EXPECT.id);
        rule.filter(|_| self.kind != Some(Kind::Pin))
    }

    /// Whether the violation breaks that rule, or the stronger rule that the same failure breaks
    /// when the input is legal.
    pub fn names(&self, violation: &Violation) -> bool {
        self.broken_rule()
            .is_some_and(|rule| [violation.rule.id, violation.family()].contains(&rule))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Repro,
    Pin,
    Recording,
    /// Stored in a corpus by `fuzz`.
    Kept,
    /// Generated through the library API.
    Generated,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub label: Option<String>,
    /// If false, the step is pipelined: the next step does not wait for its answer.
    pub wait: bool,
    /// On HTTP, which of the script's sessions it belongs to; none is the default one.
    pub session: Option<String>,
    /// On HTTP, replaces headers that the runner would derive. A value is a string or a hole, or
    /// null to leave the header out. Names are in lower case.
    pub headers: Map<String, Value>,
    pub token: Credential,
    pub frame: Frame,
    /// Also fetches the further `nextCursor` pages and `input_required` rounds.
    pub follow: bool,
    /// Repeats the step until its `expect` is met (or, with none, until it succeeds).
    pub until: bool,
    /// Repeats a `tasks/get` until the task has ended, and supplies the input that it asks for.
    pub poll: bool,
    /// The step reads the server's state. Properties that compare runs compare its answers.
    pub observe: bool,
    /// The client's result for the server's requests from here on, by method.
    pub answers: Map<String, Value>,
    pub expect: Option<Expect>,
    /// Why the expected answer is the right one, and the text that says so.
    pub why: Option<String>,
    pub cites: Vec<String>,
    /// The generator's name for the kind of step. Not stored, and never seen by the model.
    pub tag: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A JSON value as one line or one POST body.
    Send(Value),
    /// Exact bytes as one line or one POST body.
    Raw(Vec<u8>),
    /// An HTTP request without a body, to the MCP endpoint or to `url`, which may start with `{origin}`.
    Http { method: String, url: Option<String> },
    /// Waits for the answer to the pipelined step with this label.
    Await(String),
    /// Closes the HTTP stream of the step with this label.
    Close(String),
    /// Closes the server's stdin, and waits for it to exit.
    CloseInput,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Byte offsets at which the message is cut into separate writes.
    pub split: Vec<usize>,
    pub crlf: bool,
}

/// The reply must contain what is listed; `{}` matches any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expect {
    pub result: Option<Value>,
    pub error: Option<Value>,
    pub status: Option<u16>,
    /// Written as `"status": {"$not": N}`, so there is never a `status` as well.
    pub forbidden_status: Option<u16>,
    /// Response headers by lower-case name: a string, `{}` for any, or null for none.
    pub headers: Map<String, Value>,
}

/// The response that a step received.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub reply: Option<Value>,
    pub status: Option<u16>,
    pub headers: mcp_lockstep_model::Headers,
    /// The ids of the events on its stream, up to the reply.
    pub event_ids: Vec<String>,
}

/// Whether `text` is a script that one of our commands wrote: its header names a kind or a finding.
pub fn is_ours(text: &str) -> bool {
    header_of(text).is_some_and(|header| header.has("kind") || header.has("finding"))
}

/// The id of the finding, if `text` is a repro that we wrote.
pub fn finding_of(text: &str) -> Option<String> {
    header_of(text)?.text("finding")
}

fn header_of(text: &str) -> Option<read::Members<'_>> {
    read::Members::of(text.lines().next()?).filter(read::Members::is_header)
}

impl Step {
    pub fn new(action: Action) -> Self {
        Self {
            action,
            label: None,
            wait: true,
            session: None,
            headers: Map::new(),
            token: Credential::Configured,
            frame: Frame::default(),
            follow: false,
            until: false,
            poll: false,
            observe: false,
            answers: Map::new(),
            expect: None,
            why: None,
            cites: Vec::new(),
            tag: "",
        }
    }

    pub fn send(message: Value) -> Self {
        Self::new(Action::Send(message))
    }

    /// With no `expect`, `until` expects success.
    pub fn has_expectation(&self) -> bool {
        self.expect.is_some() || self.until
    }

    pub fn expects_error(&self) -> bool {
        self.expect.as_ref().is_some_and(|expect| expect.error.is_some())
    }

    pub fn expects_result(&self) -> bool {
        self.expect.as_ref().is_some_and(|expect| expect.result.is_some())
    }

    /// Whether it expects something that stdio cannot show.
    pub fn expects_http(&self) -> bool {
        match self.action {
            Action::Http { .. } => self.has_expectation(),
            _ => self.expect.as_ref().is_some_and(|expect| *expect != expect.without_http()),
        }
    }

    /// The part of its `expect` that can be checked on this transport, if any.
    pub fn expectation_on(&self, transport: Transport) -> Option<Expect> {
        let expect = self.expect.as_ref()?;
        let left = match (transport, &self.action) {
            (Transport::Stdio, Action::Http { .. }) => return None,
            (Transport::Stdio, _) => expect.without_http(),
            _ => expect.clone(),
        };
        (left != Expect::default()).then_some(left)
    }

    pub fn forget_expectation(&mut self) {
        (self.expect, self.why, self.cites) = (None, None, Vec::new());
    }

    /// The JSON that the step sends, unless it sends raw bytes or nothing.
    pub fn message(&self) -> Option<&Value> {
        match &self.action {
            Action::Send(message) => Some(message),
            _ => None,
        }
    }

    pub(crate) fn params(&self) -> Option<&Value> {
        self.message().map(|message| &message["params"])
    }
}

impl Script {
    pub fn of(steps: Vec<Step>) -> Self {
        Self { header: Header::default(), steps }
    }

    /// Whether any step has an `expect`, not counting the `until` steps that wait for a server to be ready.
    pub fn has_expectations(&self) -> bool {
        self.steps.iter().any(|step| step.expect.is_some() && !step.until)
    }
}
