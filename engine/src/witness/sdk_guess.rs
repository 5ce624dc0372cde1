//! Guesses which SDK a server is built on.

use crate::settings::{Command, Target};
use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::sdk::Recording;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Imports come first in a source file.
const HEAD_BYTES: u64 = 64 << 10;
const SOURCES: [&str; 5] = ["py", "js", "mjs", "cjs", "ts"];

/// Looks at `serverInfo`, the command, the source files that it names, and their npm manifests.
pub(super) fn guess<'a>(
    recordings: &'a [Recording],
    target: &Target,
    facts: &Facts,
) -> Option<&'a Recording> {
    let mut clues: Vec<String> = facts.server.iter().map(|s| s["name"].to_string()).collect();
    if let Some(command) = target.command() {
        let sources = sources(command);
        clues.extend(sources.iter().filter_map(|source| head(source)));
        clues.extend(sources.iter().filter_map(|source| manifest(source)));
        clues.extend(command.words.iter().map(|word| format!("\"{word}\"")));
    }
    clues.iter().find_map(|clue| {
        let marked = |sdk: &&Recording| sdk.marks.iter().any(|mark| clue.contains(mark));
        let mut marked = recordings.iter().filter(marked);
        // A clue that fits two SDKs says nothing.
        marked.next().filter(|_| marked.next().is_none())
    })
}

fn sources(command: &Command) -> Vec<PathBuf> {
    let folder = command.cwd.clone().unwrap_or_default();
    let paths = command.words.iter().map(|word| folder.join(word));
    let paths = paths.filter_map(|path| path.canonicalize().ok());
    let is_source = |path: &PathBuf| {
        let extension = path.extension().and_then(|e| e.to_str());
        path.is_file() && extension.is_some_and(|e| SOURCES.contains(&e))
    };
    paths.filter(is_source).collect()
}

fn manifest(source: &Path) -> Option<String> {
    if source.extension()? == "py" {
        return None;
    }
    let mut folders = source.ancestors().skip(1);
    folders.find_map(|folder| head(&folder.join("package.json")))
}

fn head(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).ok()?;
    file.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcp_lockstep_spec::sdk::recordings;
    use serde_json::json;

    fn guessed(files: &[(&str, &str)], server_name: &str) -> Option<&'static str> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let command = Command {
            words: vec!["run".into(), files[0].0.into()],
            cwd: Some(folder.path().into()),
            ..Command::default()
        };
        let facts = Facts { server: Some(json!({"name": server_name})), ..Facts::default() };
        let sdk = guess(recordings(), &Target::Stdio(command), &facts)?;
        sdk.sdk.rsplit_once(' ').map(|(package, _version)| package)
    }

    #[test]
    fn an_import_a_manifest_or_a_name_gives_the_sdk_away() {
        let import = [("s.py", "from fastmcp import FastMCP")];
        assert_eq!(guessed(&import, "s"), Some("PyPI fastmcp"));
        let manifest = r#"{"dependencies": {"@modelcontextprotocol/sdk": "1"}}"#;
        let package = [("s.js", ""), ("package.json", manifest)];
        assert_eq!(guessed(&package, "s"), Some("npm @modelcontextprotocol/sdk"));
        assert_eq!(guessed(&[("s", "")], "rmcp"), Some("crate rmcp"));
        assert_eq!(guessed(&[("s.py", "import json")], "s"), None);
    }
}
