//! Writes files whole or not at all, and never over somebody else's.

use crate::failure::Failure;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The most symbolic links to follow, which is also Linux's limit.
const MOST_LINKS: usize = 40;

/// Replaces the file in one step, so that a kill or a full disk leaves the earlier one intact.
/// A symbolic link stays a link to the new content, and an existing file keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    replace(path, bytes).map_err(|cause| Failure::unwritable(path, &cause))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = fs::metadata(path).ok();
    // A device or a pipe, such as /dev/stdout, is written to and never replaced.
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        return fs::write(path, bytes);
    }
    let path = behind_links(path)?;
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let folder = parent.unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // The draft is created like any other file, because `tempfile` would make it private to its
    // owner.
    let mut draft = tempfile::Builder::new()
        .prefix(".draft")
        .make_in(folder, |draft| fs::File::create_new(draft))?;
    if let Some(earlier) = earlier {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    Ok(())
}

/// Where a write to `path` ends up, even if that file does not exist yet.
pub fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) => path.set_file_name(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Whether writing to `path` would destroy content that `is_ours` does not recognise.
pub fn is_foreign(path: &Path, is_ours: impl FnOnce(&str) -> bool) -> bool {
    let has_content = fs::metadata(path).is_ok_and(|about| about.is_file() && about.len() > 0);
    has_content && !super::input::read_text(path).is_ok_and(|text| is_ours(&text))
}

/// Fails if [`is_foreign`]. `flag` is the one with which the user can choose another place.
pub fn refuse_foreign(
    path: &Path,
    flag: &str,
    is_ours: impl FnOnce(&str) -> bool,
) -> Result<(), Failure> {
    if !is_foreign(path, is_ours) {
        return Ok(());
    }
    Err(Failure::Usage(format!(
        "{} was not written by mcp-lockstep, so it will not be replaced; move it, or choose \
         another place with {flag}",
        path.display()
    )))
}

/// Fails if `output` is the same file as `input`, however the two paths are spelled.
pub fn refuse_to_replace(input: &Path, output: &Path) -> Result<(), Failure> {
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(input), Ok(same)) if input == same => Err(Failure::Usage(format!(
            "-o {} would replace the input; name another file",
            output.display()
        ))),
        _ => Ok(()),
    }
}
