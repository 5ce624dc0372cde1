use crate::cli::flags::{Flags, values};
use crate::cli::{Outcome, gate};
use mcp_lockstep_engine::campaign::Job;
use std::time::Duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub struct Args {
    /// Generate the cases from this seed [default: drawn at random, and printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Search for this long; shrinking has its own budget [default: 30s, unless --cases is given]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    time: Option<Duration>,
    /// Stop after this many generated cases
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// Run the Ith of N shares of the work; give every shard the same --seed
    #[arg(long, value_name = "I/N", value_parser = values::shard)]
    shard: Option<(u64, u64)>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Outcome {
    let mut settings = args.flags.settings()?;
    settings.search.seed = args.seed;
    settings.search.time = args.time;
    settings.search.cases = args.cases;
    settings.search.shard = args.shard;
    gate::run(&settings, Job::Fuzz)
}
