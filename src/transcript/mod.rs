//! Reads scripts, and transcripts in the forms that people have them.

mod decode;
mod split;

use crate::failure::Failure;
use crate::script::read::{self, Labels, Members};
use crate::script::{Header, Script};
use split::Item;
use std::path::{Path, PathBuf};

/// The files below a folder that are taken for scripts.
const EXTENSIONS: [&str; 5] = ["jsonl", "ndjson", "json", "har", "log"];

/// What is wrong with an input, and where.
#[derive(Debug)]
struct Flaw {
    line: usize,
    cause: String,
}

impl Flaw {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { line, cause }
    }
}

/// `name` is what errors call the input.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Script, Failure> {
    let script = decode::decode(bytes).and_then(|text| script_in(&text));
    let filled = script.and_then(|script| match script.steps[..] {
        [] => Err(Flaw::at(1, "the file holds no client messages")),
        _ => Ok(script),
    });
    filled.map_err(|Flaw { line, cause }| Failure::Usage(format!("{name}:{line}: {cause}")))
}

fn script_in(text: &str) -> Result<Script, Flaw> {
    let items = split::values(text)?;
    let first = items.first().and_then(|item| Members::of(item.json));
    match first {
        Some(members) if members.is_header() => {
            let header = read::header(&members).map_err(|cause| Flaw::at(items[0].line, cause))?;
            as_written(header, &items[1..])
        }
        _ => as_written(Header::default(), &items),
    }
}

/// Takes every item for a step, and changes none.
fn as_written(header: Header, items: &[Item]) -> Result<Script, Flaw> {
    let mut labels = Labels::default();
    let steps = items.iter().map(|item| {
        let step = read::step(item.json).and_then(|step| labels.admit(&step).map(|()| step));
        step.map_err(|cause| Flaw::at(item.line, cause))
    });
    let steps = steps.collect::<Result<_, _>>()?;
    Ok(Script { header, steps })
}

pub fn read(path: &Path) -> Result<Script, Failure> {
    let bytes = std::fs::read(path).map_err(|cause| unreadable(path, &cause))?;
    parse(&path.display().to_string(), &bytes)
}

/// Reads files, and the scripts below folders, in a fixed order.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Script)>, Failure> {
    let with_script = |path: PathBuf| read(&path).map(|script| (path, script));
    files(paths)?.into_iter().map(with_script).collect()
}

/// The files that [`read_all`] reads.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            scripts_below(path, &mut files)?;
        } else {
            files.push(path.clone());
        }
    }
    Ok(files)
}

fn scripts_below(folder: &Path, found: &mut Vec<PathBuf>) -> Result<(), Failure> {
    let listing = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = listing.map_err(|cause| unreadable(folder, &cause))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        // Links to folders are not followed, since they can form a loop.
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            scripts_below(&path, found)?;
        } else if is_script_name(&path) {
            found.push(path);
        }
    }
    Ok(())
}

/// An output folder holds `report.json` beside its repros.
fn is_script_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
        && !path.ends_with("report.json")
}

fn unreadable(path: &Path, cause: &std::io::Error) -> Failure {
    Failure::Usage(format!("cannot read {}: {cause}", path.display()))
}
