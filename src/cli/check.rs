use super::flags::Flags;
use super::{Outcome, gate};
use mcp_lockstep_engine::campaign::Job;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Outcome {
    gate::run(&args.flags.settings()?, Job::Check)
}
