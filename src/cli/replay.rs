use super::flags::Flags;
use super::{Outcome, gate};
use crate::campaign::Job;
use crate::transcript;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Scripts, transcripts, or folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Outcome {
    let settings = args.flags.settings()?;
    gate::run(&settings, Job::Replay(transcript::read_all(&args.paths)?))
}
