use crate::cli::flags::OutputFlags;
use crate::cli::{Outcome, console, gate};
use clap::ValueHint;
use mcp_lockstep_core::corpus;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{refuse_foreign, write_atomically};
use mcp_lockstep_core::finding::Finding;
use mcp_lockstep_core::report::{self, JSON_FILE, terminal};
use mcp_lockstep_core::script::finding_of;
use mcp_lockstep_engine::platform::{join_command, split_command};
use std::path::{Path, PathBuf};

/// The folder, in a shard's output and in the merged one, that holds the corpus.
const CORPUS: &str = "corpus";

#[derive(clap::Args)]
pub struct Args {
    /// The --out folder of each shard; with --corpus, also the shards' corpus folders
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath, required = true)]
    folders: Vec<PathBuf>,
    /// Write the joined reports and repros here
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, default_value = "lockstep-out")]
    out: PathBuf,
    /// Add the shards' kept sequences to this corpus [default: `corpus` in --out]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    corpus: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Outcome {
    args.output.apply();
    let is_shard = |folder: &PathBuf| {
        args.corpus.is_none() || folder.join(JSON_FILE).exists() || !holds_corpus(folder)
    };
    let (shards, mut corpora): (Vec<_>, Vec<_>) =
        distinct(&args.folders, &args.out)?.into_iter().partition(is_shard);
    report::begin(&args.out)?;
    if shards.is_empty() {
        return Err(Failure::Usage(format!("none of the folders holds a {JSON_FILE}")));
    }
    let reports = shards.iter().map(|shard| report::read(&shard.join(JSON_FILE)));
    let (mut merged, sources) = report::merge(&reports.collect::<Result<Vec<_>, _>>()?);
    for (finding, source) in merged.findings.iter_mut().zip(sources) {
        copy_repro(finding, &shards[source], &args.out)?;
    }
    corpora.extend(shards.iter().map(|shard| shard.join(CORPUS)).filter(|corpus| corpus.is_dir()));
    if !corpora.is_empty() {
        let into = args.corpus.unwrap_or_else(|| args.out.join(CORPUS));
        let kept = corpus::merge(&corpora, &into)?;
        merged.notes.push(format!("kept sequences in {}: {kept}", into.display()));
    }
    console::narrate(&terminal::opening(&merged.target, merged.seed));
    for finding in merged.findings.iter().filter(|it| gate::is_shown_in_full(it)) {
        console::narrate(&terminal::finding(finding, console::width()));
    }
    gate::conclude(merged, Some(&args.out))
}

/// Tells a corpus folder from the output of a shard that died before it wrote a report, which has
/// to be an error.
fn holds_corpus(folder: &Path) -> bool {
    folder.join(corpus::KEPT_FOLDER).is_dir()
}

fn distinct(folders: &[PathBuf], out: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (mut seen, mut distinct) = (Vec::new(), Vec::new());
    for folder in folders {
        let bad = |cause: &str| Failure::bad_file(folder, cause);
        let real = folder.canonicalize().ok().filter(|real| real.is_dir());
        let real = real
            .ok_or_else(|| bad("there is no such folder; name the --out folder of each shard"))?;
        if out.canonicalize().is_ok_and(|out| out == real) {
            return Err(bad(
                "merging would replace this shard's reports; name another folder with --out",
            ));
        }
        if !seen.contains(&real) {
            seen.push(real);
            distinct.push(folder.clone());
        }
    }
    Ok(distinct)
}

/// Copies the finding's repro from its shard, and points the replay command at the copy.
fn copy_repro(finding: &mut Finding, shard: &Path, out: &Path) -> Result<(), Failure> {
    if finding.repro.is_empty() {
        return Ok(());
    }
    let (from, to) = (shard.join(&finding.repro), out.join(&finding.repro));
    let bad = |cause| Failure::bad_file(&from, format!("the repro of {}: {cause}", finding.id));
    let is_name = |part| matches!(part, std::path::Component::Normal(_));
    if !Path::new(&finding.repro).components().all(is_name) {
        return Err(bad("its path leaves the shard's folder".to_owned()));
    }
    let repro = std::fs::read(&from).map_err(|cause| bad(cause.to_string()))?;
    refuse_foreign(&to, "--out", |text| text.as_bytes() == repro || finding_of(text).is_some())?;
    write_atomically(&to, &repro)?;
    if let Ok(mut words) = split_command(&finding.replay)
        && let Some(path) = words.iter_mut().find(|word| Path::new(word).ends_with(&finding.repro))
    {
        *path = to.to_string_lossy().into_owned();
        finding.replay = join_command(words);
    }
    Ok(())
}
