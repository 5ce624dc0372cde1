//! The outcome of a run, as `report.json` stores it.

use mcp_lockstep_spec::{Level, Revision};
use serde::{Deserialize, Serialize};

pub const REPORT_FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub target: String,
    pub seed: u64,
    pub strict: bool,
    /// `--shard I/N`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<(u64, u64)>,
    pub passed: bool,
    pub stats: Stats,
    /// Sorted by level, then id.
    pub findings: Vec<Finding>,
    pub rules: Vec<RuleOutcome>,
    pub revisions: Vec<Revision>,
    /// Indexes into the lifecycle table.
    pub transitions: Vec<usize>,
    /// Every tool that the server lists, called or not.
    #[serde(default)]
    pub tools: Vec<ToolRow>,
    /// The values of one tool that another needed in order to succeed.
    #[serde(default)]
    pub links: Vec<LinkRow>,
    pub tools_not_called: Vec<UncalledTool>,
    /// Baseline entries that no longer reproduce.
    pub stale_baseline: Vec<String>,
    /// What was not held against the server, and why.
    #[serde(default)]
    pub excuses: Vec<ExcuseCount>,
    /// What was skipped or cut short, and why.
    pub notes: Vec<String>,
    /// Why the run proves less than was asked, which makes a passed gate exit 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
    /// What to run once the author's own findings are fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<NextStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NextStep {
    /// A sentence that ends in a colon.
    pub reason: String,
    pub command: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub cases: u64,
    pub messages: u64,
    pub server_starts: u64,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub rule: String,
    pub level: Level,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub attribution: Attribution,
    pub summary: String,
    /// The tools, prompts and resources that have this mistake, such as `tool search`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<String>,
    pub citation: Citation,
    /// Relative to the report.
    pub repro: String,
    pub steps: usize,
    pub reproduced: [u32; 2],
    pub found_after_seconds: f64,
    /// Client messages judged before it was first seen.
    pub found_after_messages: u64,
    pub fails_gate: bool,
    pub baselined: bool,
    /// The flag that keeps it from failing the gate: `--ignore` or `--accept-inherited`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted_by: Option<String>,
    pub allowed: String,
    /// The reasoning of the pin or script that it breaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    pub evidence: Vec<String>,
    /// The repro's run, cut to a size that can be read.
    pub exchange: Vec<Line>,
    /// For a difference between two servers, their answers side by side.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<AnswerRow>,
    /// The command that replays it, without credentials.
    pub replay: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    ServerBug,
    ModelError,
    Underspecified,
    Unconfirmed,
    HarnessError,
}

/// Whose code holds a finding's bug.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribution {
    pub origin: Origin,
    /// The package that it is inherited from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sdk: Option<String>,
    /// A release that we have seen to be without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A bare server on the same SDK fails in the same way.
    Sdk,
    /// It is in what the author wrote: a tool, a prompt, a resource or their output.
    Server,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub revision: Revision,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub from: Party,
    pub text: String,
    /// This is where the server and the model part.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub divergent: bool,
}

/// A line of the target's answer, beside the matching line of the other server's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnswerRow {
    pub target: String,
    pub against: String,
    pub differs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Client,
    Server,
    /// Neither's message: a time-out, an exit, a closed stream.
    Observer,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleOutcome {
    pub id: String,
    pub status: Status,
    pub times: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Held,
    Broken,
    NotVerified,
    NotApplicable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolRow {
    pub name: String,
    pub calls: u64,
    pub succeeded: u64,
    pub commonest_error: Option<String>,
}

/// The tool `from` was sent or returned the `value` with which `parameter` of `to` succeeded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkRow {
    pub from: String,
    pub value: String,
    pub to: String,
    pub parameter: String,
    pub successes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UncalledTool {
    pub name: String,
    /// The flag that would allow it.
    pub flag: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExcuseCount {
    pub key: String,
    pub reason: String,
    pub times: u64,
}

impl Verdict {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::ServerBug => "server-bug",
            Self::ModelError => "model-error",
            Self::Underspecified => "underspecified",
            Self::Unconfirmed => "unconfirmed",
            Self::HarnessError => "harness-error",
        }
    }
}

impl Origin {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Sdk => "sdk",
            Self::Server => "server",
            Self::Unknown => "unknown",
        }
    }
}

impl ToolRow {
    /// Whether it was called, and always failed.
    pub fn never_succeeded(&self) -> bool {
        self.calls > 0 && self.succeeded == 0
    }
}

impl Finding {
    pub fn is_inherited(&self) -> bool {
        self.attribution.origin == Origin::Sdk
    }

    /// Whether the user has said that it need not fail the gate.
    pub fn is_accepted(&self) -> bool {
        self.baselined || self.accepted_by.is_some()
    }
}

impl Report {
    pub fn exit_code(&self) -> u8 {
        let we_failed = |finding: &Finding| finding.verdict == Verdict::HarnessError;
        if self.findings.iter().any(|finding| finding.fails_gate) {
            1
        } else if self.incomplete.is_some() || self.findings.iter().any(we_failed) {
            3
        } else {
            0
        }
    }
}
