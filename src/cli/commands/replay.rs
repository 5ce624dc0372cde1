use crate::cli::flags::ScriptFlags;
use crate::cli::flags::against::{self, AgainstFlags};
use crate::cli::{Outcome, gate};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign::Job;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Scripts, transcripts, or folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Save what was sent and received for each script, in `traces` in --out
    #[arg(long)]
    save_traces: bool,
    #[command(flatten)]
    flags: ScriptFlags,
    #[command(flatten)]
    against: AgainstFlags,
}

pub fn run(args: Args) -> Outcome {
    let mut settings = args.against.settings(args.flags.common)?;
    settings.save_traces = args.save_traces;
    let scripts = transcript::read_all(&args.paths, &args.flags.log_server)?;
    if scripts.is_empty() {
        let folders: Vec<_> = args.paths.iter().map(|path| path.display().to_string()).collect();
        return Err(Failure::Usage(format!("there is no script in {}", folders.join(" or "))));
    }
    for (path, script) in &scripts {
        against::require_for(script, path, &settings)?;
    }
    gate::run(&settings, Job::Replay(scripts))
}
