//! Holds the id, level and repro of each fault's finding still. Users keep ids in baselines and
//! repros in their repositories, so neither may change when code or wording does.

use mcp_lockstep_core::finding::Finding;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::transcript;
use mcp_lockstep_specimen::{FAULTS, Fault};
use std::hash::Hasher;

/// One paragraph for each fault. It starts with the fault's name, the id and the level.
const SNAPSHOT: &str = include_str!("snapshot.txt");
/// A longer step is shown by its start, length and hash.
const LONGEST_STEP: usize = 600;

#[test]
fn every_fault_in_the_snapshot_still_exists() {
    let is_gone = |name: &&str| FAULTS.iter().all(|fault| fault.name != *name);
    let gone: Vec<_> = paragraphs().map(|(name, _)| name).filter(is_gone).collect();
    assert!(paragraphs().count() > 100 && gone.is_empty(), "{gone:?}");
}

/// A fault that is newer than the snapshot has nothing to differ from.
pub fn compare(fault: &Fault, finding: &Finding, repro: &Script) -> Result<(), String> {
    let steps = Script::of(repro.steps.clone()).to_jsonl();
    let steps: Vec<_> = steps.lines().skip(1).map(abridged).collect();
    let actual = format!("{}\n{}", heading(fault, finding), steps.join("\n"));
    match paragraphs().find(|(name, _)| *name == fault.name) {
        Some((_, expected)) if expected != actual => {
            Err(format!("snapshot.txt holds\n{expected}\nbut the run gave\n{actual}"))
        }
        _ => Ok(()),
    }
}

/// The steps of the fault's repro, if the snapshot has them in full.
pub fn repro(fault: &Fault) -> Option<Script> {
    let (_, paragraph) = paragraphs().find(|(name, _)| *name == fault.name)?;
    transcript::parse(fault.name, paragraph.split_once('\n')?.1.as_bytes()).ok()
}

/// Compares only the id and the level.
pub fn compare_identity(fault: &Fault, finding: &Finding) -> Result<(), String> {
    let actual = heading(fault, finding);
    match paragraphs().any(|(_, expected)| expected.lines().next() == Some(&actual)) {
        true => Ok(()),
        false => Err(format!("snapshot.txt lacks {actual}")),
    }
}

fn heading(fault: &Fault, finding: &Finding) -> String {
    format!("{} {} {:?}", fault.name, finding.id, finding.level)
}

fn paragraphs() -> impl Iterator<Item = (&'static str, &'static str)> {
    SNAPSHOT.split("\n\n").filter_map(|text| Some((text.split_once(' ')?.0, text.trim_end())))
}

fn abridged(step: &str) -> String {
    if step.len() <= LONGEST_STEP {
        return step.to_owned();
    }
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(step.as_bytes());
    let start: String = step.chars().take(120).collect();
    format!("{start}... ({} bytes, hash {:016x})", step.len(), hasher.finish())
}
