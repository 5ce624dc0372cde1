//! The command line: one file for each command, and the parts that they share.

mod check;
mod console;
mod flags;
mod fuzz;
mod gate;
mod replay;
mod session;
mod values;
mod witness;

use crate::failure::Failure;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// A command's exit code, or why it has no verdict.
type Outcome = Result<u8, Failure>;

/// Fuzzes an MCP server beside an executable model of the specification
#[derive(Parser)]
#[command(name = "mcp-lockstep", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the quick, deterministic gate: a tour of the model's transitions, plus --corpus
    Check(check::Args),
    /// Run the tour, then generated sequences
    Fuzz(fuzz::Args),
    /// Run scripts or transcripts, judged by the model and by their own expectations
    Replay(replay::Args),
    /// Record what a server on an SDK does where each rule applies
    Witness(witness::Args),
    /// Serve the built-in server, correct unless it is given faults
    Specimen(crate::specimen::Args),
}

impl Command {
    fn run(self) -> Outcome {
        match self {
            Self::Check(args) => check::run(args),
            Self::Fuzz(args) => fuzz::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Witness(args) => witness::run(args),
            Self::Specimen(args) => crate::specimen::main(args),
        }
    }
}

pub fn main() -> ExitCode {
    let code = Cli::parse().command.run().unwrap_or_else(|failure| {
        console::error(&failure.to_string());
        failure.exit_code()
    });
    ExitCode::from(code)
}
