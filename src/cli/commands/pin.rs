use crate::cli::flags::ScriptFlags;
use crate::cli::{Outcome, console, gate, runtime};
use crate::pin::{self, SHIPPED};
use clap::builder::PossibleValuesParser;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{refuse_foreign, refuse_to_replace, write_atomically};
use mcp_lockstep_core::report::text;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::settings::Settings;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// A script or transcript whose answers are right
    #[arg(value_name = "FILE", required_unless_present = "shipped")]
    input: Option<PathBuf>,
    /// Write the pin here
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write one of the built-in pins instead, which needs no target
    #[arg(long, value_name = "NAME", conflicts_with = "input", value_parser = PossibleValuesParser::new(SHIPPED.map(|(name, _)| name)))]
    shipped: Option<String>,
    #[command(flatten)]
    flags: ScriptFlags,
}

pub fn run(args: Args) -> Outcome {
    if let Some((_, pin)) = SHIPPED.iter().find(|(name, _)| args.shipped.as_deref() == Some(name)) {
        refuse_foreign(&args.output, "-o", mcp_lockstep_core::script::is_ours)?;
        return save(&args.output, pin);
    }
    let input = args.input.unwrap_or_default();
    let (settings, script) = args.flags.load(&input)?;
    refuse_to_replace(&input, &args.output)?;
    refuse_foreign(&args.output, "-o", mcp_lockstep_core::script::is_ours)?;
    let job = Job::Replay(vec![(input.clone(), pin::unpinned(&script))]);
    let mut report = gate::campaign(&settings, job)?;
    if report.exit_code() != 0 {
        let closing =
            "Nothing was pinned: only the answers of a run that passes are known to be right.";
        return gate::conclude_with(report, settings.out.as_deref(), Some(closing));
    }
    let outcome = write_pin(&settings, &input, script, &args.output);
    if outcome != Ok(0) {
        gate::mark_incomplete(&mut report, "nothing was pinned");
    }
    let concluded = gate::conclude(report, settings.out.as_deref());
    outcome.and_then(|code| concluded.map(|_| code))
}

fn write_pin(settings: &Settings, input: &Path, mut script: Script, output: &Path) -> Outcome {
    let secrets = Secrets::of(settings);
    secrets.fill(input.display(), &mut script)?;
    let pinned = runtime::run(settings, async |stop| pin::pin(settings, &script, stop).await)?;
    for note in &pinned.notes {
        console::narrate(&text::block(&secrets.redact(note)));
    }
    match pinned.script.filter(|script| script.steps.iter().any(|step| step.expect.is_some())) {
        Some(script) => save(output, &secrets.mask(&script).to_jsonl()),
        None if pinned.notes.is_empty() => {
            Err(Failure::Usage(format!("no step of {} gets an answer to pin", input.display())))
        }
        None => {
            console::narrate("Nothing was pinned.");
            Ok(1)
        }
    }
}

fn save(output: &Path, pin: &str) -> Outcome {
    write_atomically(output, pin.as_bytes())?;
    console::narrate(&format!(
        "Wrote {}. `check` and `fuzz` run it when its folder is their --corpus.",
        output.display()
    ));
    Ok(0)
}
