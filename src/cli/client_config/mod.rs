//! Targets named in the configuration files of MCP clients.

mod document;
mod entry;
mod env_file;
mod jsonc;
mod vscode;

pub use entry::{Overrides, holds_arguments};

use crate::cli::placeholders::Placeholders;
use crate::cli::suggest::did_you_mean;
use document::Listed;
use entry::Entry;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::settings::Target;
use std::path::Path;

/// Names with their values, such as variables or headers.
type Pairs = Vec<(String, String)>;

const USUAL_FILES: [&str; 8] = [
    ".mcp.json",
    "mcp.json",
    ".vscode/mcp.json",
    ".cursor/mcp.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".zed/settings.json",
    "opencode.json",
];
/// The folders in a project where clients keep their settings.
const CLIENT_FOLDERS: [&str; 8] =
    [".vscode", ".cursor", ".codex", ".gemini", ".zed", ".roo", ".amazonq", ".devcontainer"];

/// The target, and the headers that it needs. A file with one server needs no `name`.
pub fn target(
    file: Option<&Path>,
    name: Option<&str>,
    overrides: &Overrides,
) -> Result<(Target, Pairs), Failure> {
    let usual = || USUAL_FILES.into_iter().map(Path::new).find(|path| path.exists());
    let path = file.or_else(usual).ok_or_else(|| {
        Failure::Usage(format!(
            "--server needs --mcp-config FILE, or one of {}",
            USUAL_FILES.join(", ")
        ))
    })?;
    let bad = |cause: String| Failure::bad_file(path, cause);
    let document = document::read(path)?;
    let servers = document::servers(&document).map_err(bad)?;
    let server = choose(&servers, name).map_err(bad)?;
    let workspace = if server.is_for_this_project { Path::new("") } else { workspace(path) };
    let placeholders = Placeholders {
        workspace,
        given: &overrides.values(),
        editor: &vscode::values(&document, workspace)?,
    };
    let entry = Entry { members: server.members, placeholders, overrides };
    entry.target().map_err(|cause| bad(format!("server `{}`: {cause}", server.name)))
}

fn choose<'a>(servers: &'a [Listed<'a>], name: Option<&str>) -> Result<&'a Listed<'a>, String> {
    let names = Vec::from_iter(servers.iter().map(|server| server.name.as_str()));
    let listed = names.join(", ");
    match (name, servers) {
        (_, []) => Err("it lists no servers".into()),
        (None, [only]) => Ok(only),
        (None, _) => Err(format!("choose one of its servers with --server: {listed}")),
        (Some(name), _) => servers.iter().find(|server| server.name == name).ok_or_else(|| {
            format!("no server `{name}` among {listed}{}", did_you_mean(name, names))
        }),
    }
}

/// The project's folder, where a client would start the server.
fn workspace(file: &Path) -> &Path {
    let folder = file.parent().unwrap_or(Path::new(""));
    let is_clients = CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name));
    folder.parent().filter(|_| is_clients).unwrap_or(folder)
}
