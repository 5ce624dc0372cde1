use super::fuzz;
use crate::cli::flags::against::{AgainstFlags, HOW_TO_NAME_IT};
use crate::cli::{Outcome, gate};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::campaign::Job;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    against: AgainstFlags,
    #[command(flatten)]
    search: fuzz::Args,
}

pub fn run(args: Args) -> Outcome {
    let settings = args.search.settings(|flags| args.against.settings(flags))?;
    if settings.against.is_none() {
        return Err(Failure::Usage(format!("no server to compare with: {HOW_TO_NAME_IT}")));
    }
    gate::run(&settings, Job::Fuzz)
}
