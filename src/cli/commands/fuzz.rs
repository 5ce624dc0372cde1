use crate::cli::flags::{Flags, values};
use crate::cli::invocation::Typed;
use crate::cli::{Outcome, gate};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_engine::settings::Settings;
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

impl Args {
    /// `resolve` makes the settings of the flags that every command has.
    pub fn settings(
        self,
        resolve: impl FnOnce(Flags) -> Result<Settings, Failure>,
    ) -> Result<Settings, Failure> {
        let mut settings = resolve(self.flags)?;
        settings.search.seed = self.seed;
        settings.search.time = self.time;
        settings.search.cases = self.cases;
        settings.search.shard = self.shard;
        Ok(settings)
    }
}

pub fn run(args: Args, typed: &Typed) -> Outcome {
    gate::run_and_suggest(&args.settings(Flags::settings)?, Job::Fuzz, typed)
}
