//! The `repros` folder of a run's output.

use crate::saved_trace;
use crate::triage::Diagnosis;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{is_foreign, read_text, write_atomically};
use mcp_lockstep_core::script;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const FOLDER: &str = "repros";
const EARLIER_FOLDER: &str = "earlier-repros";

pub struct Repros {
    out: Option<PathBuf>,
    /// The user's inputs, which may well lie in this very folder.
    protected: BTreeSet<PathBuf>,
}

impl Repros {
    pub fn new(out: Option<PathBuf>, inputs: &[PathBuf]) -> Self {
        let protected = inputs.iter().filter_map(|path| path.canonicalize().ok());
        Self { out, protected: protected.collect() }
    }

    /// The repro's path relative to the report: named for its finding, unless an input or a file
    /// that is not ours has that name.
    pub fn name(&self, diagnosis: &Diagnosis) -> String {
        let is_taken = |name: &str| {
            let path = self.path(name);
            let is_input = self.is_protected(&path)
                && fs::read(&path).is_ok_and(|it| it != diagnosis.repro.as_bytes());
            is_input || holds_foreign_file(&path)
        };
        let mut stem = format!("{FOLDER}/{}", diagnosis.finding.id);
        while is_taken(&format!("{stem}.jsonl")) {
            stem.push_str(".again");
        }
        stem + ".jsonl"
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.out.as_deref().unwrap_or(Path::new("")).join(name)
    }

    pub fn write(&self, diagnosis: &Diagnosis) -> Result<(), Failure> {
        let path = self.path(&diagnosis.finding.repro);
        if self.out.is_none() || self.is_protected(&path) {
            return Ok(());
        }
        write_atomically(&path, diagnosis.repro.as_bytes())?;
        let trace_path = path.with_extension(saved_trace::EXTENSION);
        match &diagnosis.trace {
            Some(trace) => write_atomically(&trace_path, trace.as_bytes()),
            None => {
                // There is one only if the finding was unconfirmed before. `name` made sure that it is ours.
                let _ = fs::remove_file(trace_path);
                Ok(())
            }
        }
    }

    /// Moves the repros of other runs out of the way. It is left to the end of a run, so that a
    /// killed one leaves the last report whole; and none is deleted, as a rare one cannot be replaced.
    pub fn set_aside_all_but(&self, current: &[&str]) {
        let Some(out) = &self.out else { return };
        let current: Vec<_> = current.iter().map(|name| out.join(name)).collect();
        let entries = fs::read_dir(out.join(FOLDER)).into_iter().flatten().flatten();
        let mut stale: Vec<_> = entries.map(|entry| entry.path()).collect();
        stale.retain(|path| !current.contains(path) && !self.is_protected(path) && is_ours(path));
        let earlier = out.join(EARLIER_FOLDER);
        for repro in stale {
            let moved = earlier.join(repro.file_name().unwrap_or_default());
            if holds_foreign_file(&repro) || holds_foreign_file(&moved) || moved.is_symlink() {
                continue;
            }
            for path in [repro.with_extension(saved_trace::EXTENSION), repro] {
                // A file that cannot be moved is still named by no report.
                let moved = earlier.join(path.file_name().unwrap_or_default());
                let _ = fs::create_dir_all(&earlier).and_then(|()| fs::rename(path, moved));
            }
        }
    }

    fn is_protected(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.protected.contains(&path))
    }
}

/// Whether the place of this repro, or of its trace, is taken by a file that is no repro or trace.
fn holds_foreign_file(repro: &Path) -> bool {
    let is_repro = |text: &str| script::finding_of(text).is_some();
    is_foreign(repro, is_repro)
        || is_foreign(&repro.with_extension(saved_trace::EXTENSION), saved_trace::is_trace)
}

/// We name a repro for the finding in its header.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let finding = || script::finding_of(&read_text(path).ok()?);
    name.ends_with(".jsonl") && finding().is_some_and(|id| name.starts_with(&format!("{id}.")))
}
