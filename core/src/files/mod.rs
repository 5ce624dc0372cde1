//! Input in any Unicode encoding, and output that is either whole or absent.

mod decode;
mod output;

pub use decode::{decode, line_feeds};
pub use output::{behind_links, is_foreign, refuse_foreign, refuse_to_replace, write_atomically};

use crate::failure::Failure;
use std::path::Path;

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
