//! The corpus folder, which is kept from run to run. It holds the user's scripts, and the sequences
//! that `fuzz` saves for later runs to replay.

use crate::failure::Failure;
use crate::files::{is_foreign, write_atomically};
use crate::script::{Header, Kind, Script};
use crate::transcript;
use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const KEPT_FOLDER: &str = "kept";
pub const MOST_SEQUENCES: usize = 128;
const LARGEST_SEQUENCE: usize = 48 << 10;

/// A kept script. It is held as text, which is a tenth the size of its parsed form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sequence(Arc<str>);

#[derive(Debug, Default)]
pub struct Corpus {
    /// Pins, repros and hand-written tests.
    pub scripts: Vec<(PathBuf, Script)>,
    /// The kept sequences by file name. These may be deleted, so it has only files that are exactly
    /// as we wrote them.
    kept: BTreeMap<String, Sequence>,
    /// The kept sequences of another folder, which are run but never stored or deleted here.
    included: Vec<Sequence>,
    folder: PathBuf,
}

impl Sequence {
    /// None for a script too large to keep.
    pub fn of(script: &Script) -> Option<Self> {
        let header = Header {
            kind: Some(Kind::Kept),
            transport: script.header.transport,
            ..Header::default()
        };
        let mut text = header.to_line();
        for step in &script.steps {
            text += &step.to_line();
            if text.len() > LARGEST_SEQUENCE {
                return None;
            }
        }
        Some(Self(text.into()))
    }

    pub fn script(&self) -> Result<Script, Failure> {
        transcript::parse(&self.file_name(), self.0.as_bytes())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    fn file_name(&self) -> String {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(self.0.as_bytes());
        format!("{:016x}.jsonl", hasher.finish())
    }
}

impl Corpus {
    /// A folder that does not exist yet is an empty corpus.
    pub fn open(folder: &Path) -> Result<Self, Failure> {
        let mut corpus = Self { folder: folder.to_owned(), ..Self::default() };
        if !folder.exists() {
            return Ok(corpus);
        }
        for path in transcript::files(std::slice::from_ref(&corpus.folder))? {
            let script = transcript::read(&path)?;
            let kept = (script.header.kind == Some(Kind::Kept)).then(|| Sequence::of(&script));
            match kept.flatten().map(|it| (it.file_name(), it)) {
                Some((name, sequence)) if path == corpus.path_of(&name) => {
                    corpus.kept.insert(name, sequence);
                }
                _ => corpus.scripts.push((path, script)),
            }
        }
        Ok(corpus)
    }

    /// Opens a corpus to add to. Its folder exists from then on, even if nothing is ever kept.
    pub fn create(folder: &Path) -> Result<Self, Failure> {
        let kept = folder.join(KEPT_FOLDER);
        std::fs::create_dir_all(&kept).map_err(|cause| {
            Failure::Usage(format!("--corpus: cannot create {}: {cause}", kept.display()))
        })?;
        Self::open(folder)
    }

    pub fn sequences(&self) -> impl Iterator<Item = &Sequence> {
        self.kept.values().chain(&self.included)
    }

    /// Adds what another corpus holds and this one lacks, for this run only.
    pub fn include(&mut self, other: Self) {
        let mut scripts = other.scripts;
        self.scripts.retain(|(_, own)| scripts.iter().all(|(_, script)| script != own));
        scripts.append(&mut self.scripts);
        self.scripts = scripts;
        let lacking = other.kept.into_iter().filter(|(name, _)| !self.kept.contains_key(name));
        self.included.extend(lacking.map(|(_, sequence)| sequence));
    }

    /// Stores these sequences, and deletes other kept ones if there are then too many.
    pub fn keep<'a>(&mut self, useful: impl Iterator<Item = &'a Sequence>) -> Result<(), Failure> {
        let named = useful.map(|sequence| (sequence.file_name(), sequence));
        let useful: BTreeMap<_, _> = named.take(MOST_SEQUENCES).collect();
        for (name, sequence) in &useful {
            if !self.kept.contains_key(name) {
                let path = self.path_of(name);
                // The user may have edited a kept sequence, which makes it theirs.
                if is_foreign(&path, |text| text == sequence.text()) {
                    continue;
                }
                write_atomically(&path, sequence.0.as_bytes())?;
                self.kept.insert(name.clone(), (*sequence).clone());
            }
        }
        let excess = self.kept.len().saturating_sub(MOST_SEQUENCES);
        let spare = self.kept.keys().filter(|name| !useful.contains_key(*name));
        for name in spare.take(excess).cloned().collect::<Vec<_>>() {
            // A shard that shares the folder may already have deleted it.
            let _ = std::fs::remove_file(self.path_of(&name));
            self.kept.remove(&name);
        }
        Ok(())
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(KEPT_FOLDER).join(name)
    }
}

/// Adds the kept sequences of other corpus folders to `into`, and returns how many it then holds.
pub fn merge(from: &[PathBuf], into: &Path) -> Result<usize, Failure> {
    let mut target = Corpus::create(into)?;
    let mut holders = BTreeMap::new();
    for folder in from {
        for (name, sequence) in Corpus::open(folder)?.kept {
            holders.entry(name).or_insert((0, sequence)).0 += 1;
        }
    }
    // A sequence that few shards have was found in this run, so it is kept first.
    let mut rarest_first: Vec<_> = holders.into_values().collect();
    rarest_first.sort_by_key(|(holders, _)| *holders);
    target.keep(rarest_first.iter().map(|(_, sequence)| sequence))?;
    Ok(target.kept.len())
}
