//! The commands, with a file for each that has flags or logic of its own.

mod demo;
mod diff;
mod explain;
mod export;
mod fuzz;
mod init;
mod merge;
mod pin;
mod record;
mod replay;
mod rules;
mod shrink;
#[cfg(test)]
mod tests;
mod witness;

use super::flags::Flags;
use super::invocation::Typed;
use super::{Outcome, console, gate};
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_specimen as specimen;

const EPILOGUE: &str = "\
Examples:
  mcp-lockstep demo
  mcp-lockstep check -- node server.js
  mcp-lockstep fuzz --http http://127.0.0.1:3000/mcp --time 10m

Exit codes: 0 the gate passed; 1 it failed; 2 bad usage or a bad input file;
3 the server could not be tested, or mcp-lockstep failed.";

/// Fuzzes an MCP server beside an executable model of the specification
#[derive(Parser)]
#[command(name = "mcp-lockstep", version, after_help = EPILOGUE)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Fuzz a built-in server that has a few planted faults
    Demo(demo::Args),
    /// Run the quick, deterministic gate: a tour of the model's transitions, plus --corpus
    Check(Flags),
    /// Set up a gate for CI: write lockstep.toml, and a baseline that accepts only the SDK's bugs
    Init(Flags),
    /// Run the tour, then generated sequences
    Fuzz(fuzz::Args),
    /// Run the same cases on two servers, and report where the target behaves differently
    Diff(diff::Args),
    /// Run scripts or transcripts, judged by the model and by their own expectations
    Replay(replay::Args),
    /// Minimise a failing script or transcript
    Shrink(shrink::Args),
    /// Write the server's present answers into a script as expectations, with citations
    Pin(pin::Args),
    /// Stand between a real client and the server, and save the exchange as a script
    Record(record::Args),
    /// Write a repro or a pin as a test, or as plain commands for a bug report
    Export(export::Args),
    /// List the rules, and how much of the specification they cover
    Rules(rules::Args),
    /// Show a finding of the last run in full, or a rule with its reasoning and citations
    Explain(explain::Args),
    /// Join the reports, repros and corpora of several shards
    Merge(merge::Args),
    /// Record what a server on an SDK does where each rule applies
    Witness(witness::Args),
    /// Serve the built-in server, correct unless it is given faults
    Specimen(specimen::Args),
    /// Print a shell's completion script
    Completions { shell: Shell },
}

impl Command {
    pub fn run(self, typed: &Typed) -> Outcome {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Check(flags) => gate::run_and_suggest(&flags.settings()?, Job::Check, typed),
            Self::Init(flags) => init::run(flags, typed),
            Self::Fuzz(args) => fuzz::run(args, typed),
            Self::Diff(args) => diff::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Shrink(args) => shrink::run(args),
            Self::Pin(args) => pin::run(args),
            Self::Record(args) => record::run(args),
            Self::Export(args) => export::run(args),
            Self::Rules(args) => rules::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Merge(args) => merge::run(args),
            Self::Witness(args) => witness::run(args),
            Self::Specimen(args) => specimen::main(args).map_err(|error| match error {
                specimen::Error::Usage(cause) => Failure::Usage(cause),
                specimen::Error::Io(cause) => Failure::Untestable(cause),
            }),
            Self::Completions { shell } => {
                // The generator panics on a closed pipe, so it writes to a buffer.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "mcp-lockstep", &mut script);
                console::say(String::from_utf8_lossy(&script).trim_end());
                Ok(0)
            }
        }
    }
}
