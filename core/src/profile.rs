//! All that the generator knows of a server and of what the user allows.

use crate::links::Links;
use crate::script::Step;
use mcp_lockstep_model::{Credential, Facts};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Profile {
    pub transport: Transport,
    pub facts: Arc<Facts>,
    /// The revisions to speak: served by the server and chosen by the user. Never empty.
    pub revisions: Vec<Revision>,
    /// The listed tools that may be called.
    pub callable: BTreeSet<String>,
    /// The listed tools that the user forbade. None of them is callable.
    pub denied: BTreeSet<String>,
    /// The paths in the fixture, sorted. Each starts with `{fixture}`.
    pub fixture_paths: Vec<String>,
    pub client_info: Option<Value>,
    pub client_capabilities: Option<Value>,
    /// The user's set-up steps. They run in each case, as soon as the case's opening allows requests.
    pub setup: Vec<Step>,
    /// The bad credentials worth trying; empty for a server that asks for none.
    pub bad_credentials: Vec<Credential>,
    /// Whether very large or deeply nested messages may be sent.
    pub oversized: bool,
    /// Whether each case needs a new process, which makes long cases the better use of time.
    pub costly_starts: bool,
    /// Kinds of step that are known to kill or hang the server. The search seldom sends them.
    pub muted: BTreeSet<Trigger>,
    /// Tools that were seen to be slow. The search prefers to cancel them, and seldom calls them
    /// otherwise.
    pub slow_tools: BTreeSet<String>,
    /// Values that the user says will work, by `NAME` or `TOOL.NAME`.
    pub values: Vec<(String, Value)>,
    pub links: Arc<Links>,
}

impl Profile {
    /// For a stdio server that has not been probed: every revision, and no tool to call.
    pub fn generic() -> Self {
        Self {
            transport: Transport::Stdio,
            facts: Arc::default(),
            revisions: Revision::ALL.to_vec(),
            callable: BTreeSet::new(),
            denied: BTreeSet::new(),
            fixture_paths: Vec::new(),
            client_info: None,
            client_capabilities: None,
            setup: Vec::new(),
            bad_credentials: Vec::new(),
            oversized: true,
            costly_starts: false,
            muted: BTreeSet::new(),
            slow_tools: BTreeSet::new(),
            values: Vec::new(),
            links: Arc::default(),
        }
    }

    /// The user's values for a parameter. Those for this very tool replace those for any tool.
    pub fn given_values(&self, tool: &str, parameter: &str) -> Vec<&Value> {
        let named = |name: &str| {
            Vec::from_iter(self.values.iter().filter(|(it, _)| it == name).map(|(_, value)| value))
        };
        Some(named(&format!("{tool}.{parameter}")))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| named(parameter))
    }

    pub fn is_muted(&self, step: &Step) -> bool {
        !self.muted.is_empty() && self.muted.contains(&Trigger::of(step))
    }
}

/// A kind of step, narrow enough that avoiding one fatal tool does not hide the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trigger {
    tag: &'static str,
    /// The tool, prompt or listed resource that the step calls, gets or reads.
    subject: Option<String>,
}

impl Trigger {
    pub fn of(step: &Step) -> Self {
        let member = match step.tag.split_once('.') {
            Some(("call" | "prompt", _)) => Some("name"),
            Some(("read", "listed")) => Some("uri"),
            _ => None,
        };
        let subject = step.message().zip(member);
        let subject = subject.and_then(|(message, member)| message["params"][member].as_str());
        Self { tag: step.tag, subject: subject.map(str::to_owned) }
    }
}
