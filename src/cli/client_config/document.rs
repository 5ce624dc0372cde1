//! Finds the servers in a client's file, wherever that client keeps them.

use super::entry::is_entry;
use super::jsonc::without_comments;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{ParseError, read_text, with_likely_typo};
use serde_json::Value;
use std::path::Path;

/// Where clients list their servers, as JSON pointers.
const LISTS: [&str; 9] = [
    "/mcpServers",                        // Claude, Cursor, Gemini CLI and many more
    "/servers",                           // VS Code's mcp.json
    "/mcp/servers",                       // VS Code's settings
    "/mcp.servers",                       // The same, as one key
    "/settings/mcp/servers",              // A VS Code workspace
    "/customizations/vscode/mcp/servers", // A development container
    "/context_servers",                   // Zed
    "/mcp_servers",                       // Codex
    "/amp.mcpServers",                    // Amp
];

pub struct Listed<'a> {
    pub name: String,
    pub members: &'a Value,
    /// A file in the user's home lists it under the working directory.
    pub is_for_this_project: bool,
}

pub fn read(path: &Path) -> Result<Value, Failure> {
    let text = read_text(path)?;
    let bad = |cause: &str| Failure::bad_file(path, cause);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if text.trim().is_empty() {
        return Err(bad("it is empty"));
    }
    if extension == "toml" {
        return toml::from_str(&text).map_err(|error| {
            ParseError::of_syntax(&text, error.span(), error.message()).in_file(path.display())
        });
    }
    if extension == "yaml" || extension == "yml" {
        return Err(bad(
            "YAML is not read; give the server's command with --stdio, or its URL with --http",
        ));
    }
    let mut json = without_comments(&text);
    // A README often shows only the members that are to be pasted into a larger file.
    if json.trim_ascii_start().starts_with(b"\"") {
        json = without_comments(&format!("{{{text}\n}}"));
    }
    serde_json::from_slice(&json)
        .map_err(|cause| bad(&with_likely_typo(&cause.to_string(), &text, cause.line())))
}

/// All the servers in the file. Where two have the same name, only the first is kept.
pub fn servers(document: &Value) -> Result<Vec<Listed<'_>>, String> {
    let folder = std::env::current_dir().unwrap_or_default();
    let project = &document["projects"][&*folder.to_string_lossy()]["mcpServers"];
    let lists: Vec<_> = LISTS.iter().filter_map(|at| document.pointer(at)).collect();
    let mut servers: Vec<_> = listed_in(project, true).collect();
    let mut others: Vec<_> = lists.iter().flat_map(|list| listed_in(list, false)).collect();
    // OpenCode's `mcp`, and a file that is only the list, may hold other things beside servers.
    let loose = [&document["mcp"], document].into_iter().flat_map(|list| listed_in(list, false));
    if others.is_empty() && is_entry(document) {
        let name = document["name"].as_str().unwrap_or("server").to_owned();
        others.push(Listed { name, members: document, is_for_this_project: false });
    } else if others.is_empty() {
        others.extend(loose.filter(|server| is_entry(server.members)));
    }
    for server in others {
        if servers.iter().all(|earlier| earlier.name != server.name) {
            servers.push(server);
        }
    }
    if servers.is_empty() && lists.is_empty() {
        return Err(
            "it has no `mcpServers` or `servers` object, nor any entry with a `command` or a `url`"
                .into(),
        );
    }
    Ok(servers)
}

/// The servers in an object by name, or in a list in which each has a `name`.
fn listed_in(list: &Value, is_for_this_project: bool) -> impl Iterator<Item = Listed<'_>> {
    let by_name = list.as_object().into_iter().flatten().map(|(name, it)| (name.as_str(), it));
    let named = list.as_array().into_iter().flatten();
    let named = named.filter_map(|members| Some((members["name"].as_str()?, members)));
    by_name.chain(named).map(move |(name, members)| Listed {
        name: name.to_owned(),
        members,
        is_for_this_project,
    })
}
