//! What the user asked for, whether by flags, by `lockstep.toml` or through the library.

use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::DuplexStream;

/// Serves one connection in this process, until the stream closes.
pub type Serve =
    Arc<dyn Fn(DuplexStream) -> futures_util::future::BoxFuture<'static, ()> + Send + Sync>;

#[derive(Clone)]
pub enum Target {
    Stdio(Command),
    /// `url` and `spawn` may hold `{port}`.
    Http {
        url: String,
        spawn: Option<Command>,
    },
    InProcess(Serve),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The program, then its arguments.
    pub words: Vec<String>,
    /// Added to our own environment.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}

/// The server that `diff` holds the target against. It shares all the other settings.
#[derive(Clone)]
pub struct Against {
    pub target: Target,
    pub credentials: Credentials,
}

#[derive(Clone)]
pub struct Settings {
    pub target: Target,
    /// With one, scripts are judged by what that server does, and not by the specification.
    pub against: Option<Against>,
    /// Where reports and repros go; nowhere if none.
    pub out: Option<PathBuf>,
    pub strict: bool,
    pub deny: Vec<String>,
    /// The rules whose findings do not fail the gate.
    pub ignore: Vec<String>,
    /// Whether findings that come from the server's SDK pass the gate.
    pub accept_inherited: bool,
    pub allow_tools: Vec<String>,
    /// Tools that generated cases never call, whatever allows them.
    pub deny_tools: Vec<String>,
    /// Whether each server process runs in a sandbox, which allows every tool.
    pub sandbox: bool,
    /// Values that work, by the parameter's `NAME` or `TOOL.NAME`.
    pub values: Vec<(String, Value)>,
    pub credentials: Credentials,
    /// Empty for every revision that the server serves.
    pub revisions: Vec<Revision>,
    /// None calibrates it on the server.
    pub timeout: Option<Duration>,
    pub fixture: Option<PathBuf>,
    pub corpus: Option<PathBuf>,
    /// A second corpus, which is run but never added to.
    pub base_corpus: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub update_baseline: bool,
    /// Whether that update adds only the findings that come from the server's SDK.
    pub adds_only_inherited: bool,
    /// Whether to save the trace of each of the user's scripts below `out`.
    pub save_traces: bool,
    /// The flags that name the target in a replay command, if they are not those that it implies.
    pub target_flags: Option<Vec<String>>,
    /// The user gave the server's command after `--`, so replay commands do too.
    pub has_trailing_command: bool,
    pub witnesses: Vec<Command>,
    pub setup: Option<PathBuf>,
    pub client_info: Option<Value>,
    pub client_capabilities: Option<Value>,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// Origins besides the target's that may be asked for OAuth metadata.
    pub allow_origins: Vec<String>,
    /// Whether to treat the target as one that matters; none decides by its address.
    pub remote: Option<bool>,
    /// Requests a second, 0 for no limit; none limits a remote target alone.
    pub rate: Option<u32>,
    /// Whether to send very large and very deep messages; none spares a remote target.
    pub oversized: Option<bool>,
    /// Whether the server writes to our own stderr, as it does behind `record`.
    pub pass_stderr: bool,
    pub limits: Limits,
    pub search: Search,
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub token: Option<String>,
    pub headers: Vec<(String, String)>,
    pub expired_token: Option<String>,
    pub foreign_token: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Limits {
    /// One line, body or SSE event from the server.
    pub message_bytes: usize,
    /// The memory that all the server's messages in one case may take. A case that needs more ends early.
    pub case_bytes: usize,
    /// Pages of one list.
    pub pages: usize,
    /// How long a server may take to come up.
    pub startup: Duration,
    /// How long a tool call, a prompt or a resource has to stay unanswered to count as a hang.
    pub hang: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Search {
    /// None draws one.
    pub seed: Option<u64>,
    pub time: Option<Duration>,
    pub cases: Option<u64>,
    pub jobs: Option<usize>,
    /// This run's number from 1, and the number of shards.
    pub shard: Option<(u64, u64)>,
    /// For shrinking one finding.
    pub shrink_time: Option<Duration>,
}

impl Target {
    /// A server in this process. `serve` gets the server's end of each connection.
    pub fn in_process<F>(serve: impl Fn(DuplexStream) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self::InProcess(Arc::new(move |stream| Box::pin(serve(stream))))
    }

    /// What starts the server, if we start it as a process.
    pub fn command(&self) -> Option<&Command> {
        match self {
            Self::Stdio(command) => Some(command),
            Self::Http { spawn, .. } => spawn.as_ref(),
            Self::InProcess(_) => None,
        }
    }

    /// As the user gave it, with any credentials and `{port}`.
    pub fn url(&self) -> Option<&str> {
        match self {
            Self::Http { url, .. } => Some(url),
            Self::Stdio(_) | Self::InProcess(_) => None,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 16 << 20,
            case_bytes: 64 << 20,
            pages: 1000,
            startup: Duration::from_secs(20),
            // What the official TypeScript client waits.
            hang: Duration::from_secs(60),
        }
    }
}

impl Settings {
    /// The settings with the server to compare with as their target.
    pub fn of_against(&self) -> Option<Self> {
        let Against { target, credentials } = self.against.clone()?;
        Some(Self { target, credentials, against: None, ..self.clone() })
    }

    /// Whether the run checks this rule, or the rule of the finding with this id.
    pub fn checks(&self, id: &str) -> bool {
        mcp_lockstep_core::diff::is_its_rule(id) == self.against.is_some()
    }

    pub fn new(target: Target) -> Self {
        Self {
            target,
            against: None,
            out: None,
            strict: false,
            deny: Vec::new(),
            ignore: Vec::new(),
            accept_inherited: false,
            allow_tools: Vec::new(),
            deny_tools: Vec::new(),
            sandbox: false,
            values: Vec::new(),
            credentials: Credentials::default(),
            revisions: Vec::new(),
            timeout: None,
            fixture: None,
            corpus: None,
            base_corpus: None,
            baseline: None,
            update_baseline: false,
            adds_only_inherited: false,
            save_traces: false,
            target_flags: None,
            has_trailing_command: false,
            witnesses: Vec::new(),
            setup: None,
            client_info: None,
            client_capabilities: None,
            ca_file: None,
            allow_origins: Vec::new(),
            remote: None,
            rate: None,
            oversized: None,
            pass_stderr: false,
            limits: Limits::default(),
            search: Search::default(),
        }
    }
}
