use crate::cli::flags::ScriptFlags;
use crate::cli::flags::against::{self, AgainstFlags};
use crate::cli::{Outcome, console, runtime};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{refuse_foreign, refuse_to_replace, write_atomically};
use mcp_lockstep_core::report::{terminal, text};
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A script or transcript that fails
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// Write the minimal repro here
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    flags: ScriptFlags,
    #[command(flatten)]
    against: AgainstFlags,
}

pub fn run(args: Args) -> Outcome {
    let Args { input, output, flags, against } = args;
    let settings = against.settings(flags.common)?;
    let script = transcript::read_picking(&input, &flags.log_server)?;
    against::require_for(&script, &input, &settings)?;
    refuse_to_replace(&input, &output)?;
    refuse_foreign(&output, "-o", mcp_lockstep_core::script::is_ours)?;
    let length = script.steps.len();
    let minimised = runtime::run(&settings, async |stop| {
        campaign::minimise(&settings, &input, script, stop).await
    })?;
    let report = &minimised.report;
    if let Some(repro) = &minimised.repro {
        write_atomically(&output, repro.as_bytes())?;
    }
    console::narrate(&terminal::opening(&report.target, report.seed));
    for finding in &report.findings {
        console::narrate(&terminal::finding(finding, console::width()));
    }
    for note in &report.notes {
        console::narrate(&format!("Note: {}", text::line(note)));
    }
    if let Some(out) = &settings.out {
        mcp_lockstep_core::report::write(report, out)?;
    }
    match (&minimised.repro, &report.incomplete) {
        (Some(repro), _) => {
            let steps = repro.lines().count().saturating_sub(1);
            console::close(
                &format!("Wrote {}: {steps} of {length} steps are left.", output.display()),
                report,
            );
            Ok(0)
        }
        (None, Some(cause)) => Err(Failure::Untestable(cause.clone())),
        (None, None) => {
            console::close(
                &format!("Nothing failed in {}, so there is nothing to shrink.", input.display()),
                report,
            );
            Ok(1)
        }
    }
}
