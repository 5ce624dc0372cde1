use super::{Cli, Outcome, console};
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    // Through a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "mcp-lockstep", &mut script);
    console::say(String::from_utf8_lossy(&script).trim_end());
    Ok(0)
}
