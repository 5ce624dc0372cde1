//! Output that is either whole or absent.

use crate::failure::Failure;
use std::io::Write;
use std::path::Path;

/// Replaces `path` in one step, so that a kill or a full disk leaves the earlier file intact.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let write = || -> std::io::Result<()> {
        let parent = path.parent().filter(|p| !p.as_os_str().is_empty());
        let folder = parent.unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Opened like any other file, since a temporary one would be private to its owner.
        let mut draft = tempfile::Builder::new()
            .prefix(".draft")
            .make_in(folder, |draft| std::fs::File::create_new(draft))?;
        draft.write_all(bytes)?;
        draft.as_file().sync_data()?;
        draft.persist(path)?;
        Ok(())
    };
    write()
        .map_err(|cause| Failure::Untestable(format!("cannot write {}: {cause}", path.display())))
}

/// The text of a file that the user named.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    let text = std::fs::read_to_string(path)
        .map_err(|cause| Failure::Usage(format!("cannot read {}: {cause}", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
