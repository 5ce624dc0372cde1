//! Reads scripts, and transcripts in the forms that people have them.

use crate::failure::Failure;
use crate::script::Script;
use std::path::{Path, PathBuf};

/// `name` is what errors call the input.
pub fn parse(_name: &str, _bytes: &[u8]) -> Result<Script, Failure> {
    todo!()
}

pub fn read(_path: &Path) -> Result<Script, Failure> {
    todo!()
}

/// Reads files, and the scripts below folders, in a fixed order.
pub fn read_all(_paths: &[PathBuf]) -> Result<Vec<(PathBuf, Script)>, Failure> {
    todo!()
}
