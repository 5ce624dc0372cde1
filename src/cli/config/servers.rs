//! Targets named in the `mcpServers` JSON of desktop clients, or the `servers` JSON of VS Code.

use super::variables;
use crate::cli::suggest::did_you_mean;
use crate::failure::Failure;
use crate::files::read_text;
use crate::settings::{Command, Target};
use serde_json::{Map, Value};
use std::path::Path;

const USUAL_FILES: [&str; 4] = [".mcp.json", "mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"];
const EDITOR_FOLDERS: [&str; 2] = [".vscode", ".cursor"];

type Pairs = Vec<(String, String)>;

/// The target, and the headers that it needs. A file with one server needs no `name`.
pub fn target(file: Option<&Path>, name: Option<&str>) -> Result<(Target, Pairs), Failure> {
    let usual = || USUAL_FILES.into_iter().map(Path::new).find(|path| path.exists());
    let path = file.or_else(usual).ok_or_else(|| {
        Failure::Usage(format!(
            "--server needs --mcp-config FILE, or one of {}",
            USUAL_FILES.join(", ")
        ))
    })?;
    let bad = |cause: String| Failure::Usage(format!("{}: {cause}", path.display()));
    let document: Value = serde_json::from_slice(&without_comments(&read_text(path)?))
        .map_err(|cause| bad(cause.to_string()))?;
    let servers = ["/mcpServers", "/servers", "/mcp/servers"]
        .iter()
        .find_map(|at| document.pointer(at)?.as_object());
    let servers =
        servers.ok_or_else(|| bad("it has no `mcpServers` or `servers` object".into()))?;
    let (name, members) = choose(servers, name).map_err(bad)?;
    let entry = Entry { members, workspace: workspace(path) };
    entry.target().map_err(|cause| bad(format!("server `{name}`: {cause}")))
}

fn choose<'a>(
    servers: &'a Map<String, Value>,
    name: Option<&str>,
) -> Result<(&'a String, &'a Value), String> {
    let names = Vec::from_iter(servers.keys().map(String::as_str));
    let listed = names.join(", ");
    match (name, servers.iter().next()) {
        (_, None) => Err("it lists no servers".into()),
        (None, Some(only)) if servers.len() == 1 => Ok(only),
        (None, _) => Err(format!("choose one of its servers with --server: {listed}")),
        (Some(name), _) => servers.get_key_value(name).ok_or_else(|| {
            format!("no server `{name}` among {listed}{}", did_you_mean(name, names))
        }),
    }
}

/// The project's folder, where a client would start the server.
fn workspace(file: &Path) -> &Path {
    let folder = file.parent().unwrap_or(Path::new(""));
    let is_editors = EDITOR_FOLDERS.iter().any(|name| folder.ends_with(name));
    folder.parent().filter(|_| is_editors).unwrap_or(folder)
}

/// Members that only a client understands, such as `type` or `disabled`, are ignored.
struct Entry<'a> {
    members: &'a Value,
    workspace: &'a Path,
}

impl Entry<'_> {
    fn target(&self) -> Result<(Target, Pairs), String> {
        for key in ["url", "serverUrl", "httpUrl"] {
            if let Some(url) = self.text(key)? {
                return Ok((Target::Http { url, spawn: None }, self.pairs("headers")?));
            }
        }
        let mut words =
            vec![self.text("command")?.ok_or("it has neither a `command` nor a `url`")?];
        match &self.members["args"] {
            Value::Null => {}
            Value::Array(args) => {
                for arg in args {
                    words.push(self.expanded("args", arg)?);
                }
            }
            _ => return Err("`args` has to be a list".into()),
        }
        let cwd = self.workspace.join(self.text("cwd")?.unwrap_or_default());
        let cwd = Some(cwd).filter(|cwd| cwd != Path::new(""));
        Ok((Target::Stdio(Command { words, env: self.pairs("env")?, cwd }), Vec::new()))
    }

    fn text(&self, key: &str) -> Result<Option<String>, String> {
        let value = self.members.get(key).filter(|value| !value.is_null());
        value.map(|value| self.expanded(key, value)).transpose()
    }

    fn pairs(&self, key: &str) -> Result<Pairs, String> {
        let pair = |(name, value): (&String, _)| Ok((name.clone(), self.expanded(key, value)?));
        match &self.members[key] {
            Value::Null => Ok(Vec::new()),
            Value::Object(pairs) => {
                pairs.iter().filter(|(_, value)| !value.is_null()).map(pair).collect()
            }
            _ => Err(format!("`{key}` has to be an object")),
        }
    }

    fn expanded(&self, key: &str, value: &Value) -> Result<String, String> {
        match value {
            Value::String(text) => {
                variables::expand(text, self.workspace).map_err(|cause| format!("`{key}` {cause}"))
            }
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("`{key}` has to hold text")),
        }
    }
}

/// Blanks the comments and trailing commas that editors allow, so that errors keep their positions.
fn without_comments(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut last_comma) = (0, None);
    while let Some(rest @ [first, ..]) = text.as_bytes().get(at..) {
        let comment = comment_length(rest);
        for byte in bytes[at..at + comment].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
        if comment == 0 && !first.is_ascii_whitespace() {
            if let (Some(comma), b'}' | b']') = (last_comma, first) {
                bytes[comma] = b' ';
            }
            last_comma = (*first == b',').then_some(at);
        }
        at += comment.max(token_length(rest));
    }
    bytes
}

fn comment_length(text: &[u8]) -> usize {
    let end = match text {
        [b'/', b'/', ..] => memchr::memchr(b'\n', text),
        [b'/', b'*', body @ ..] => memchr::memmem::find(body, b"*/").map(|end| end + "/**/".len()),
        _ => return 0,
    };
    end.unwrap_or(text.len())
}

/// A whole string, or else one byte.
fn token_length(text: &[u8]) -> usize {
    if !text.starts_with(b"\"") {
        return 1;
    }
    let mut end = 1;
    while let Some(&byte) = text.get(end).filter(|byte| **byte != b'"') {
        end += if byte == b'\\' { 2 } else { 1 };
    }
    end + 1
}

#[cfg(test)]
mod tests {
    use super::without_comments;
    use serde_json::{Value, json};

    #[test]
    fn comments_and_trailing_commas_go_but_not_from_strings() {
        let text = "{ // \"é\n \"a\": \"http://x/*,]\\\"\", /* c\n */ \"b\": [1, 2, ], }// end";
        let parsed: Value = serde_json::from_slice(&without_comments(text)).unwrap();
        assert_eq!(parsed, json!({"a": "http://x/*,]\"", "b": [1, 2]}));
    }
}
