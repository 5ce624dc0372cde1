use crate::cli::flags::ScriptFlags;
use crate::cli::{Outcome, console, runtime};
use crate::export::{Form, SIGNATURE, export};
use mcp_lockstep_core::files::{refuse_foreign, refuse_to_replace, write_atomically};
use mcp_lockstep_core::script::Step;
use mcp_lockstep_engine::settings::Target;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A pin, or a repro that fails on the target
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// What to write
    #[arg(long = "as", value_name = "FORM")]
    form: Form,
    /// Write it here [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: ScriptFlags,
}

pub fn run(args: Args) -> Outcome {
    let Args { input, form, output, flags } = args;
    let (settings, script) = flags.load(&input)?;
    if let Some(output) = &output {
        refuse_to_replace(&input, output)?;
        refuse_foreign(output, "-o", |text| text.contains(SIGNATURE))?;
    }
    for note in &script.header.notes {
        console::note(&format!("{}: {note}", input.display()));
    }
    let name = input.file_stem().unwrap_or_default().to_string_lossy();
    let test =
        runtime::run(&settings, async |stop| export(&settings, &name, &script, form, stop).await)?;
    if matches!(settings.target, Target::Stdio(_)) && script.steps.iter().any(Step::expects_http) {
        console::note("What the script expects of HTTP is left out, since this is stdio.");
    }
    for caveat in test.iter().flat_map(|test| &test.caveats) {
        console::note(caveat);
    }
    match (test, output) {
        (Some(test), Some(output)) => {
            write_atomically(&output, test.source.as_bytes())?;
            console::say(&format!("Wrote {}. {}", output.display(), test.usage));
        }
        (Some(test), None) => console::print_verbatim(&test.source),
        (None, _) => {
            console::error(&format!(
                "{} does not fail on this server and expects nothing, so there is nothing to \
                 test for; export it against the faulty server, or pin it first",
                input.display()
            ));
            return Ok(1);
        }
    }
    Ok(0)
}
