use crate::cli::flags::OutputFlags;
use crate::cli::{Outcome, gate};
use clap::ValueHint;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::Report;
use mcp_lockstep_core::report::page::GOOD;
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_engine::platform::{real_path, search_path};
use mcp_lockstep_engine::settings::{Command, Settings, Target};
use mcp_lockstep_specimen::{DEMO_FAULTS, FAULTS, NOTES_FAULTS};
use std::path::{Path, PathBuf};
use std::time::Duration;

const CASES: u64 = 3;
const TOOLS: &str = "add_stock";
/// This limit is never reached, so a slow machine shows the same repros as a fast one.
const SHRINK_TIME: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// Generate the cases from this seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Write the reports and repros here
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, default_value = "lockstep-out")]
    out: PathBuf,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Outcome {
    args.output.apply();
    let mut settings = Settings::new(Target::Stdio(faulty_specimen()?));
    settings.out = Some(args.out);
    // The specimen's tools keep their state in memory, so any of them is safe to call.
    settings.allow_tools.push(TOOLS.into());
    settings.search.seed = Some(args.seed);
    settings.search.cases = Some(CASES);
    settings.search.shrink_time = Some(SHRINK_TIME);
    let mut report = gate::campaign_showing(&settings, Job::Fuzz, &|_| true)?;
    let missed = missed(&report).join(", ");
    if !missed.is_empty() {
        gate::mark_incomplete(&mut report, format!("the demo missed planted faults: {missed}"));
    }
    let found = format!(
        "{GOOD}The demo found all {} planted faults.{GOOD:#} Now try yours: mcp-lockstep check -- node server.js",
        DEMO_FAULTS.len()
    );
    gate::conclude_with(report, settings.out.as_deref(), missed.is_empty().then_some(&found))?;
    Ok(u8::from(!missed.is_empty()))
}

fn faulty_specimen() -> Result<Command, Failure> {
    let program = std::env::current_exe().map_err(|cause| {
        Failure::Untestable(format!("cannot find this program's file: {cause}"))
    })?;
    let mut words = vec![shortest_name(&program), "specimen".to_owned()];
    words.extend(DEMO_FAULTS.iter().flat_map(|name| ["--fault", name]).map(String::from));
    Ok(Command { words, ..Command::default() })
}

/// The shortest way to name this program, since the name is in every replay command that the demo
/// prints.
fn shortest_name(program: &Path) -> String {
    let name = program.file_name().unwrap_or_default();
    let path = search_path();
    let on_path =
        std::env::split_paths(&path).find_map(|folder| real_path(&folder.join(name)).ok());
    let here = std::env::current_dir().unwrap_or_default();
    let shortest = match program.strip_prefix(here) {
        _ if on_path.as_deref() == Some(program) => name.into(),
        Ok(below) => Path::new(".").join(below),
        Err(_) => program.to_owned(),
    };
    shortest.to_string_lossy().into_owned()
}

fn missed(report: &Report) -> Vec<&'static str> {
    let is_found =
        |rule| report.findings.iter().any(|found| found.rule == rule && found.reproduced[0] > 0);
    let planted =
        FAULTS.iter().chain(NOTES_FAULTS).filter(|fault| DEMO_FAULTS.contains(&fault.name));
    planted.filter(|fault| !is_found(fault.rule())).map(|fault| fault.name).collect()
}
