//! The flags of every command that has a target. `lockstep.toml` takes its keys from these.

use clap::{ArgAction, Args, ValueHint};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::path::PathBuf;
use std::time::Duration;

pub mod against;
mod output;
mod resolve;
mod target;
pub mod values;

pub use output::OutputFlags;

/// The file of flags that is read if `--config` names no other.
pub const CONFIG_FILE: &str = "lockstep.toml";

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub gate: GateFlags,
    #[command(flatten)]
    pub client: ClientFlags,
    #[command(flatten)]
    pub credentials: CredentialFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub output: OutputFlags,
}

// For the commands that read scripts or transcripts.
#[derive(Args)]
pub struct ScriptFlags {
    /// From a log that mixes several servers, take only this one's messages
    #[arg(long, value_name = "NAME")]
    pub log_server: Vec<String>,
    #[command(flatten)]
    pub common: Flags,
}

#[derive(Args)]
#[command(next_help_heading = "Target")]
pub struct TargetFlags {
    /// After `--`: start this server and speak to it over stdio, as in `-- node server.js`
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["stdio", "http", "spawn", "server", "mcp_config"])]
    pub trailing_command: Vec<String>,
    /// Start this server and speak to it over stdio; split into words, and run without a shell
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["http", "spawn", "server"])]
    pub stdio: Option<String>,
    /// Speak to the server at this URL, which may hold {port} with --spawn
    #[arg(long, value_name = "URL", conflicts_with = "server")]
    pub http: Option<String>,
    /// Start, restart and stop the HTTP server with this command, which may hold {port}
    #[arg(long, value_name = "COMMAND")]
    pub spawn: Option<String>,
    /// Take the target from this entry of an mcpServers file
    #[arg(long, value_name = "NAME")]
    pub server: Option<String>,
    /// The client's file of servers, in JSON or TOML [default: .mcp.json, or another usual one]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["stdio", "http"])]
    pub mcp_config: Option<PathBuf>,
    /// Add a variable to the server's environment; a bare NAME passes on one that has to be set
    #[arg(long, value_name = "NAME=VALUE")]
    pub env: Vec<String>,
    /// Start the server in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub cwd: Option<PathBuf>,
    /// Give each server process its own copy of this folder, named by {fixture}
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub fixture: Option<PathBuf>,
    /// Run each server process with no network and with its writes thrown away, and allow every tool
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    pub sandbox: Option<bool>,
    /// Read settings from this file [default: lockstep.toml, if there is one]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Gate and reports")]
pub struct GateFlags {
    /// Write the reports and repros here
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, default_value = "lockstep-out")]
    pub out: PathBuf,
    /// Fail on `should` and `reference` findings too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    pub strict: Option<bool>,
    /// Fail on this rule, whatever its level
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = values::rule)]
    pub deny: Vec<String>,
    /// Report this rule's findings, but do not fail on them
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = values::rule)]
    pub ignore: Vec<String>,
    /// Report the findings that come from the server's SDK, but do not fail on them
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    pub accept_inherited: Option<bool>,
    /// Run these pins, repros and kept sequences first; `fuzz` adds to them
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub corpus: Option<PathBuf>,
    /// Run this corpus as well, and keep new sequences in it instead of in --corpus
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub working_corpus: Option<PathBuf>,
    /// Do not fail on the findings that this TOML file accepts
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub baseline: Option<PathBuf>,
    /// Accept this run's findings into the baseline
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    pub update_baseline: Option<bool>,
    /// Replay each finding on this server too, as evidence; with {port} in it, over HTTP at /mcp
    #[arg(long, value_name = "COMMAND")]
    pub witness: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "What the client does")]
pub struct ClientFlags {
    /// May call these tools [default: those that declare readOnlyHint true and openWorldHint false]
    #[arg(long, value_name = "GLOB")]
    pub allow_tool: Vec<String>,
    /// Never call these tools in a generated case, whatever allows them
    #[arg(long, value_name = "GLOB")]
    pub deny_tool: Vec<String>,
    /// A value that works for the parameter NAME, or TOOL.NAME; a bare word is a string
    #[arg(long, value_name = "NAME=JSON", value_parser = values::named_value)]
    pub value: Vec<(String, Value)>,
    /// Speak this revision [default: every revision that the server serves]
    #[arg(long, value_name = "R", value_delimiter = ',', value_parser = values::revision)]
    pub revision: Vec<Revision>,
    /// Run this script's steps at the start of each generated case
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub setup: Option<PathBuf>,
    /// The clientInfo that generated cases declare
    #[arg(long, value_name = "JSON", value_parser = values::json_object)]
    pub client_info: Option<Value>,
    /// The capabilities that generated cases declare
    #[arg(long, value_name = "JSON", value_parser = values::json_object)]
    pub client_capabilities: Option<Value>,
    /// Run this many cases at once [default: chosen from the cores and the target]
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub jobs: Option<usize>,
}

// These are plain strings that are checked later, because clap would echo a malformed secret in its
// error.
#[derive(Args)]
#[command(next_help_heading = "Credentials and trust")]
pub struct CredentialFlags {
    /// Send this bearer token
    #[arg(
        long,
        value_name = "T",
        env = "MCP_LOCKSTEP_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub token: Option<String>,
    /// Send this header with every request
    #[arg(long, value_name = "'K: V'")]
    pub header: Vec<String>,
    /// A token that has expired, which the server has to refuse
    #[arg(
        long,
        value_name = "T",
        env = "MCP_LOCKSTEP_EXPIRED_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub expired_token: Option<String>,
    /// A token issued for another audience, which the server has to refuse
    #[arg(
        long,
        value_name = "T",
        env = "MCP_LOCKSTEP_FOREIGN_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub foreign_token: Option<String>,
    /// Trust these PEM certificates beside the system's: an authority's, or the server's own
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub ca_file: Option<PathBuf>,
    /// May ask this origin, besides the target's, for OAuth metadata
    #[arg(long, value_name = "ORIGIN")]
    pub allow_origin: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// Wait this long for an answer [default: calibrated on the server]
    #[arg(long, value_name = "D", value_parser = values::deadline)]
    pub timeout: Option<Duration>,
    /// Wait this long for a tool, prompt or resource before calling it a hang [default: 60s]
    #[arg(long, value_name = "D", value_parser = values::deadline)]
    pub hang_timeout: Option<Duration>,
    /// Wait this long for the server to come up [default: 20s]
    #[arg(long, value_name = "D", value_parser = values::deadline)]
    pub startup_timeout: Option<Duration>,
    /// Spend at most this long on shrinking one finding
    #[arg(long, value_name = "D", value_parser = values::duration)]
    pub shrink_time: Option<Duration>,
    /// Spare the target load [default: true unless it is on loopback]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    pub remote: Option<bool>,
    /// Send at most this many requests a second, or 0 for no limit [default: limited if remote]
    #[arg(long, value_name = "N")]
    pub rate: Option<u32>,
    /// Send very large and very deep messages [default: true unless remote]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    pub oversized: Option<bool>,
    /// Read at most this much of one line, body or event [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub max_message_size: Option<usize>,
    /// Hold at most this much of the server's output in one case [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub max_case_size: Option<usize>,
    /// Follow at most this many pages of one list [default: 1000]
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub max_pages: Option<usize>,
}
