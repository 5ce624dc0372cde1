//! Input in any Unicode encoding, and output that is either whole or absent.

mod decode;

pub use decode::{decode, line_feeds};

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
    write().map_err(|cause| Failure::unwritable(path, &cause))
}

/// The text of a file that the user named.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    let bytes = std::fs::read(path).map_err(|cause| Failure::unreadable(path, &cause))?;
    let text = decode(&bytes).map_err(|flaw| flaw.in_file(path.display()))?;
    Ok(text.into_owned())
}

/// What is wrong with an input file, and where.
#[derive(Debug)]
pub struct Flaw {
    pub line: usize,
    pub cause: String,
}

impl Flaw {
    pub fn at(line: usize, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { line, cause }
    }

    pub fn in_file(self, name: impl std::fmt::Display) -> Failure {
        Failure::Usage(format!("{name}:{}: {}", self.line, self.cause))
    }
}

/// Inputs are never changed, however `output` spells the path.
pub fn refuse_to_replace(input: &Path, output: &Path) -> Result<(), Failure> {
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(input), Ok(same)) if input == same => Err(Failure::Usage(format!(
            "-o {} would replace the input; name another file",
            output.display()
        ))),
        _ => Ok(()),
    }
}
