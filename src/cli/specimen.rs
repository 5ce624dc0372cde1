//! `specimen`: serves the built-in server.

use super::Outcome;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_specimen::{Args, Error};

pub fn run(args: Args) -> Outcome {
    mcp_lockstep_specimen::main(args).map_err(|error| match error {
        Error::Usage(cause) => Failure::Usage(cause),
        Error::Io(cause) => Failure::Untestable(cause),
    })
}
