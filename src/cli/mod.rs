//! The command line: one file for each command, and the parts that they share.

mod check;
mod completions;
mod config;
mod console;
mod demo;
mod explain;
mod export;
mod flags;
mod fuzz;
mod gate;
mod merge;
mod parse;
mod pin;
mod record;
mod replay;
mod report_folder;
mod rules;
mod session;
mod shrink;
mod specimen;
mod suggest;
#[cfg(test)]
mod tests;
mod values;
mod witness;

use clap::{Parser, Subcommand};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::secrets::Secrets;
use std::process::ExitCode;

/// A command's exit code, or why it has no verdict.
type Outcome = Result<u8, Failure>;

const EPILOGUE: &str = "\
Examples:
  mcp-lockstep demo
  mcp-lockstep check --stdio 'node server.js'
  mcp-lockstep fuzz --http http://127.0.0.1:3000/mcp --time 10m

Exit codes: 0 the gate passed; 1 it failed; 2 bad usage or a bad input file;
3 the server could not be tested, or mcp-lockstep failed.";

/// Fuzzes an MCP server beside an executable model of the specification
#[derive(Parser)]
#[command(name = "mcp-lockstep", version, after_help = EPILOGUE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fuzz a built-in server that has a few planted faults
    Demo(demo::Args),
    /// Run the quick, deterministic gate: a tour of the model's transitions, plus --corpus
    Check(check::Args),
    /// Run the tour, then generated sequences
    Fuzz(fuzz::Args),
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
    /// Show one rule with its reasoning, its citations and what each SDK does
    Explain(explain::Args),
    /// Join the reports, repros and corpora of several shards
    Merge(merge::Args),
    /// Record what a server on an SDK does where each rule applies
    Witness(witness::Args),
    /// Serve the built-in server, correct unless it is given faults
    Specimen(mcp_lockstep_specimen::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Outcome {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Check(args) => check::run(args),
            Self::Fuzz(args) => fuzz::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Shrink(args) => shrink::run(args),
            Self::Pin(args) => pin::run(args),
            Self::Record(args) => record::run(args),
            Self::Export(args) => export::run(args),
            Self::Rules(args) => rules::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Merge(args) => merge::run(args),
            Self::Witness(args) => witness::run(args),
            Self::Specimen(args) => specimen::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}

pub fn main() -> ExitCode {
    console::report_panics(Secrets::default());
    let words = Vec::from_iter(std::env::args_os());
    let out = report_folder::of(&words);
    let withdraw_pass = || out.as_deref().map_or(Ok(()), mcp_lockstep_core::report::withdraw_pass);
    let run = || {
        withdraw_pass()?;
        parse::command(words)?.map_or(Ok(0), Command::run)
    };
    let outcome = std::panic::catch_unwind(run)
        .unwrap_or_else(|_| Err(Failure::Untestable("stopped by an internal error".into())));
    let report = |failure: Failure| {
        console::error(&failure.to_string());
        // The command may have failed after it wrote reports of its own.
        let _ = withdraw_pass();
        failure.exit_code()
    };
    let code = outcome.unwrap_or_else(report);
    // Lost output turns a success into a failure, but does not hide a failed gate.
    let lost_output = console::stdout_failure().map(report);
    ExitCode::from(lost_output.filter(|_| code == 0).unwrap_or(code))
}
