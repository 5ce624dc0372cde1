//! An error that keeps a command from giving a verdict. A bug in the server is a finding, not one
//! of these.

use std::io;
use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Bad usage or a bad input file.
    #[error("{0}")]
    Usage(String),
    /// The server could not be tested, or we failed.
    #[error("{0}")]
    Untestable(String),
}

impl Failure {
    pub fn usage(cause: impl Into<String>) -> Self {
        Self::Usage(cause.into())
    }

    /// An input file or folder is wrong in the way that `cause` says.
    pub fn bad_file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Usage(format!("{}: {cause}", path.display()))
    }
    pub fn unreadable(path: &Path, cause: &io::Error) -> Self {
        Self::Usage(format!("cannot read {}: {cause}", path.display()))
    }

    pub fn unwritable(path: &Path, cause: &io::Error) -> Self {
        Self::Untestable(format!("cannot write {}: {cause}", path.display()))
    }

    /// The same failure, with its text rewritten.
    pub fn map(self, rewrite: impl FnOnce(&str) -> String) -> Self {
        match self {
            Self::Usage(text) => Self::Usage(rewrite(&text)),
            Self::Untestable(text) => Self::Untestable(rewrite(&text)),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Usage(_) => 2,
            Self::Untestable(_) => 3,
        }
    }
}
