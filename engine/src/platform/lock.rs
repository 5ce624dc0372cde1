//! Makes runs take turns at changing a file.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// Waits until no other run is updating `path`, which must not be a link. Dropping the result
/// releases the lock.
///
/// An update replaces the file, so a lock on the file itself would be lost with it.
pub fn lock_for_update(path: &Path) -> io::Result<File> {
    let real = std::path::absolute(path)?;
    let folder = real.parent().map_or_else(|| PathBuf::from("."), Path::to_owned);
    std::fs::create_dir_all(&folder)?;
    let handle = match cfg!(unix) {
        true => File::open(folder)?,
        // Windows cannot lock a folder.
        false => File::create(folder.join(".mcp-lockstep.lock"))?,
    };
    handle.lock()?;
    Ok(handle)
}
