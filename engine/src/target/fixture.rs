//! Each server's own copy of the user's folder.

use crate::platform;
use mcp_lockstep_core::failure::Failure;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tempfile::TempDir;

pub const FIXTURE_HOLE: &str = "{fixture}";

/// The real path of the user's folder.
pub fn find(folder: &Path) -> Result<PathBuf, Failure> {
    let found = fs::read_dir(folder).and_then(|_| folder.canonicalize());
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
