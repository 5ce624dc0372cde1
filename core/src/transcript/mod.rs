//! Reads scripts, and transcripts in the forms that people have them.

mod dialogue;
mod entry;
mod envelope;
mod handshake;
mod har;
mod leftovers;
mod log;
mod mention;
mod runs;
mod scribe;
mod shell;
mod side;
mod source;
mod split;
mod survey;
mod wrapper;

pub use scribe::{HANDLE_POINTERS, Receipt, Scribe};

use crate::failure::Failure;
use crate::files::{Flaw, decode};
use crate::script::read::{self, Labels, Members};
use crate::script::{Header, Script};
use split::{Cursor, Item};
use std::path::{Path, PathBuf};

/// The files below a folder that are taken for scripts.
const EXTENSIONS: [&str; 5] = ["jsonl", "ndjson", "json", "har", "log"];

/// `name` is what errors call the input.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Script, Failure> {
    parse_picking(name, bytes, &[])
}

/// If the transcript names its servers, takes the messages of those in `servers` alone.
pub fn parse_picking(name: &str, bytes: &[u8], servers: &[String]) -> Result<Script, Failure> {
    let script = decode(bytes).and_then(|text| script_in(&split::as_displayed(text), servers));
    let filled = script.and_then(|script| match script.steps[..] {
        [] => Err(Flaw::at(1, "the file holds no client messages")),
        _ => Ok(script),
    });
    filled.map_err(|flaw| flaw.in_file(name))
}

fn script_in(text: &str, servers: &[String]) -> Result<Script, Flaw> {
    if !split::opens_as_json(text) && Cursor::new(text).skip_filler() {
        let mut entries = log::entries(text);
        leftovers::add_to(&mut entries, text, false);
        if entries.is_empty() {
            let cause = "the file is neither JSON nor a log that holds JSON-RPC messages";
            return Err(Flaw::at(1, format!("{cause}; {}", leftovers::USE_RECORD)));
        }
        return dialogue::script(entries, servers, log::lists_all_sent(text));
    }
    let mut items = split::in_a_row(Cursor::new(text))?;
    if let [only] = items[..] {
        if let Some(entries) = har::entries_in(only) {
            return har::script(entries, servers);
        }
        items = split::list_in(only).map_or(Ok(items), split::elements)?;
    }
    if let [first, steps @ ..] = &items[..]
        && let Some(members) = Members::of(first.json).filter(Members::is_header)
    {
        let header = read::header(&members).map_err(|cause| Flaw::at(first.line, cause))?;
        return as_written(header, steps);
    }
    let any = |test: fn(&Members) -> bool| {
        items.iter().filter_map(|item| Members::of(item.json)).any(|m| test(&m))
    };
    if any(wrapper::is_step) && !any(|members| members.is_message() && !members.has("method")) {
        return as_written(Header::default(), &items);
    }
    let mut entries = wrapper::entries(&items);
    leftovers::add_to(&mut entries, text, true);
    dialogue::script(entries, servers, log::lists_all_sent(text))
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
    read_picking(path, &[])
}

/// As [`parse_picking`], for a file.
pub fn read_picking(path: &Path, servers: &[String]) -> Result<Script, Failure> {
    let bytes = std::fs::read(path).map_err(|cause| Failure::unreadable(path, &cause))?;
    parse_picking(&path.display().to_string(), &bytes, servers)
}

/// Reads files, and the scripts below folders, in a fixed order.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Script)>, Failure> {
    read_all_picking(paths, &[])
}

/// As [`parse_picking`], for files and folders.
pub fn read_all_picking(
    paths: &[PathBuf],
    servers: &[String],
) -> Result<Vec<(PathBuf, Script)>, Failure> {
    let with_script = |path: PathBuf| read_picking(&path, servers).map(|script| (path, script));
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
    let mut entries = listing.map_err(|cause| Failure::unreadable(folder, &cause))?;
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
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        && !path.ends_with("report.json")
}
