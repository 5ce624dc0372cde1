//! Reads a script from a file: either one in our own format, or a transcript such as a client's
//! log, a HAR archive or pasted shell commands. A reader (`log`, `shell` or `structured`) turns a
//! transcript into entries, `unread` checks that it missed no message, and `assemble` feeds the
//! entries to a [`ScriptBuilder`]. `har` feeds the builder directly.

mod assemble;
mod builder;
mod entry;
mod envelope;
mod handshake;
mod har;
mod log;
mod mention;
mod message;
mod overview;
mod restarts;
mod scan;
mod servers;
mod shell;
mod side;
mod structured;
mod unread;

pub use builder::{HANDLE_POINTERS, RequestRef, ScriptBuilder};

use crate::failure::Failure;
use crate::files::{ParseError, decode};
use crate::script::read::{self, Labels, Members};
use crate::script::{Header, Script};
use scan::{Cursor, Item};
use std::path::{Path, PathBuf};

/// The files below a folder that are taken for scripts.
const EXTENSIONS: [&str; 5] = ["jsonl", "ndjson", "json", "har", "log"];

/// `name` is what errors call the input.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Script, Failure> {
    parse_picking(name, bytes, &[])
}

/// If the transcript names its servers, takes the messages of those in `servers` alone.
pub fn parse_picking(name: &str, bytes: &[u8], servers: &[String]) -> Result<Script, Failure> {
    let script = decode(bytes).and_then(|text| script_in(&scan::as_displayed(text), servers));
    let filled = script.and_then(|script| match script.steps[..] {
        [] => Err(ParseError::at(1, "the file holds no client messages")),
        _ => Ok(script),
    });
    filled.map_err(|error| error.in_file(name))
}

fn script_in(text: &str, servers: &[String]) -> Result<Script, ParseError> {
    if !scan::opens_as_json(text) && Cursor::new(text).skip_filler() {
        let mut entries = log::entries(text);
        unread::add_to(&mut entries, text, false);
        if entries.is_empty() {
            let cause = "the file is neither JSON nor a log that holds JSON-RPC messages";
            return Err(ParseError::at(1, format!("{cause}; {}", unread::USE_RECORD)));
        }
        return assemble::script(entries, servers, log::lists_all_sent(text));
    }
    let mut items = scan::all_values(Cursor::new(text))?;
    if let [only] = items[..] {
        if let Some(entries) = har::entries_in(only) {
            return har::script(entries, servers);
        }
        items = scan::list_in(only).map_or(Ok(items), scan::elements)?;
    }
    if let [first, steps @ ..] = &items[..]
        && let Some(members) = Members::of(first.json).filter(Members::is_header)
    {
        let header = read::header(&members).map_err(|cause| ParseError::at(first.line, cause))?;
        return as_written(header, steps);
    }
    let any = |test: fn(&Members) -> bool| {
        items.iter().filter_map(|item| Members::of(item.json)).any(|m| test(&m))
    };
    if any(structured::is_step) && !any(|members| members.is_message() && !members.has("method")) {
        return as_written(Header::default(), &items);
    }
    let mut entries = structured::entries(&items);
    unread::add_to(&mut entries, text, true);
    assemble::script(entries, servers, log::lists_all_sent(text))
}

/// Reads a file in our own format, where every item is a step and nothing is inferred.
fn as_written(header: Header, items: &[Item]) -> Result<Script, ParseError> {
    let mut labels = Labels::default();
    let steps = items.iter().map(|item| {
        let step = read::step(item.json).and_then(|step| labels.admit(&step).map(|()| step));
        step.map_err(|cause| ParseError::at(item.line, cause))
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
/// `servers` is as for [`parse_picking`].
pub fn read_all(paths: &[PathBuf], servers: &[String]) -> Result<Vec<(PathBuf, Script)>, Failure> {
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

/// `report.json` is excluded, because an output folder holds it beside its repros.
fn is_script_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        && !path.ends_with("report.json")
}
