//! Each server's own copy of the user's folder.

use crate::platform;
use mcp_lockstep_core::failure::Failure;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tempfile::TempDir;

pub const FIXTURE_HOLE: &str = "{fixture}";

/// The real path of the user's folder.
pub fn find(folder: &Path) -> Result<PathBuf, Failure> {
    let found = fs::read_dir(folder).and_then(|_| platform::real_path(folder));
    let folder = folder.display();
    found.map_err(|cause| Failure::Usage(format!("cannot read the fixture {folder}: {cause}")))
}

pub fn cannot_copy(cause: io::Error) -> Failure {
    Failure::Untestable(format!("cannot copy the fixture: {cause}"))
}

/// Copies `original` to a new folder in `parent`.
pub fn copy(original: &Path, parent: &Path) -> io::Result<TempDir> {
    let copy = tempfile::Builder::new().prefix("f").tempdir_in(parent)?;
    copy_contents(original, copy.path(), parent)?;
    Ok(copy)
}

/// Leaves out `copies`, which is inside the original when that holds the temporary folder.
fn copy_contents(from: &Path, to: &Path, copies: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, destination) = (entry.path(), to.join(entry.file_name()));
        let kind = entry.file_type()?;
        if kind.is_symlink() {
            platform::copy_link(&source, &destination)?;
        } else if kind.is_file() {
            fs::copy(&source, &destination)?;
        } else if kind.is_dir() && source != copies {
            fs::create_dir(&destination)?;
            copy_contents(&source, &destination, copies)?;
        }
    }
    Ok(())
}

/// The files in a copy of the fixture, by their path in it. Hidden ones are left out, since tools
/// such as git keep their own bookkeeping there, and a large one counts as empty.
pub fn files_in(copy: &str) -> BTreeMap<String, Vec<u8>> {
    const MOST_FILES: usize = 500;
    const LARGEST_FILE: u64 = 256 << 10;
    let (mut files, mut folders) = (BTreeMap::new(), vec![String::new()]);
    while let Some(folder) = folders.pop().filter(|_| files.len() < MOST_FILES) {
        for entry in
            std::fs::read_dir(Path::new(copy).join(&folder)).into_iter().flatten().flatten()
        {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some(about) = entry.metadata().ok().filter(|_| !name.starts_with('.')) else {
                continue;
            };
            if about.is_dir() {
                folders.push(format!("{folder}{name}/"));
            } else if about.is_file() {
                let bytes = (about.len() <= LARGEST_FILE).then(|| std::fs::read(entry.path()).ok());
                files.insert(format!("{folder}{name}"), bytes.flatten().unwrap_or_default());
            }
        }
    }
    files
}
