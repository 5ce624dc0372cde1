use crate::cli::flags::Flags;
use crate::cli::{Outcome, console, runtime};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::write_atomically;
use mcp_lockstep_engine::runner::Runner;
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::witness;
use mcp_lockstep_spec::sdk::{FORMAT, Recording};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The recording to write; what it holds of the same SDK on other transports is kept
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The package and version that the server is built on
    #[arg(long, value_name = "NAME")]
    sdk: String,
    /// Run this many generated cases after the tour [default: 40]
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Outcome {
    let path = args.output.display();
    let earlier = std::fs::read_to_string(&args.output).ok();
    let earlier = earlier.as_deref().map(Recording::parse).transpose();
    let earlier = earlier.map_err(|cause| Failure::bad_file(&args.output, cause))?;
    let earlier = earlier.filter(|earlier| earlier.sdk == args.sdk && earlier.format == FORMAT);
    let mut recording = Recording { format: FORMAT, sdk: args.sdk, ..earlier.unwrap_or_default() };
    let mut settings = args.flags.settings()?;
    settings.search.cases = args.cases;
    runtime::run(&settings, async |stop| {
        let runner = Runner::new(&settings)?;
        let recorded = witness::record(&runner, &settings, &mut recording);
        let recorded = stop.run_until_cancelled(recorded).await;
        runner.shutdown().await;
        let stopped = || Failure::Untestable("stopped; nothing was written".into());
        let rules = recorded.ok_or_else(stopped)??;
        let text = toml::to_string(&recording).map_err(|e| Failure::Untestable(e.to_string()))?;
        write_atomically(
            &args.output,
            Secrets::of(&settings).redact_except_words(&text).as_bytes(),
        )?;
        console::say(&format!("Recorded its answers to {rules} rules in {path}"));
        Ok(0)
    })
}
