//! The placeholders that MCP clients expand in their configuration.
//!
//! Every error here is worded to follow the name of the key that holds the text.

use mcp_lockstep_core::files::read_text;
use mcp_lockstep_engine::platform::real_path;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf, is_separator};

/// VS Code's variables that depend on the running editor, such as on the file that is open.
const EDITOR_STATE: &str = "columnNumber defaultBuildTask execPath file fileBasename \
    fileBasenameNoExtension fileDirname fileDirnameBasename fileExtname lineNumber relativeFile \
    relativeFileDirname selectedText";

pub struct Placeholders<'a> {
    pub workspace: &'a Path,
    /// The variables of `--env`, which take precedence over our own environment.
    pub given: &'a [(String, String)],
    /// What VS Code would take from the project's files, each under its `KIND:NAME`.
    pub editor: &'a [(String, String)],
}

/// Fills the `${…}` placeholders of `lockstep.toml`, which is in the folder `workspace`.
pub fn expand(text: &str, workspace: &Path) -> Result<String, String> {
    Placeholders { workspace, given: &[], editor: &[] }.fill(text, &["${"])
}

impl Placeholders<'_> {
    /// Fills `${…}`, and OpenCode's `{env:NAME}` and `{file:PATH}`.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        self.fill(text, &["${", "{env:", "{file:"])
    }

    /// Fills `$NAME` or `%NAME%`, if `text` is that alone or after one word such as `Bearer`.
    /// Anywhere else those signs are more likely part of a password or of a shell's command.
    pub fn expand_unbraced(&self, text: &str) -> Option<Result<String, String>> {
        let last = text.trim_start_matches(char::is_alphabetic).strip_prefix(' ').unwrap_or(text);
        let name = last
            .strip_prefix('$')
            .or(last.strip_prefix('%').and_then(|it| it.strip_suffix('%')))?;
        let is_name = name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        let before = &text[..text.len() - last.len()];
        is_name.then(|| Ok(format!("{before}{}", self.required(name)?)))
    }

    pub fn required(&self, name: &str) -> Result<String, String> {
        self.variable(name).ok_or_else(|| {
            format!("needs the environment variable {name}, which is not set; set it")
        })
    }

    fn variable(&self, name: &str) -> Option<String> {
        last_named(self.given, name).or_else(|| std::env::var(name).ok())
    }

    fn fill(&self, text: &str, openings: &[&str]) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some(start) = openings.iter().filter_map(|opening| rest.find(opening)).min()
            && let Some((placeholder, after)) = rest[start..].split_once('}')
        {
            expanded += &rest[..start];
            expanded += &self.value(&placeholder.trim_start_matches('$')[1..])?;
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn value(&self, placeholder: &str) -> Result<String, String> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let workspace = || real_path(&Path::new(".").join(self.workspace)).ok();
        let (name, default) = match placeholder.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (placeholder, None),
        };
        let (kind, name) = name.split_once(':').unwrap_or(("", name));
        let found = match (kind, name) {
            ("", "workspaceFolder" | "workspaceRoot" | "fileWorkspaceFolder" | "cwd") => {
                workspace().map(text)
            }
            ("", "workspaceFolderBasename" | "workspaceRootFolderName") => {
                workspace().and_then(|folder| Some(text(folder.file_name()?.into())))
            }
            ("", "userHome") => std::env::home_dir().map(text),
            ("", "pathSeparator" | "/") => Some(MAIN_SEPARATOR_STR.to_owned()),
            ("input" | "config" | "workspaceFolder" | "workspaceFolderBasename", _) => {
                return self.editors_value(kind, name);
            }
            ("file", path) => return self.file(path),
            ("" | "env" | "localEnv", _) if !name.starts_with('{') => self.variable(name),
            _ => {
                return Err("holds a placeholder that only its own client can fill; write its \
                            value, or ${NAME} for an environment variable"
                    .into());
            }
        };
        match found.filter(|value| !value.is_empty() || default.is_none()).or(default) {
            Some(value) => Ok(value),
            None if kind.is_empty() && EDITOR_STATE.split(' ').any(|known| known == name) => {
                Err(unanswered(name, name))
            }
            None => self.required(name),
        }
    }

    fn editors_value(&self, kind: &str, name: &str) -> Result<String, String> {
        let placeholder = format!("{kind}:{name}");
        match (last_named(self.given, name), last_named(self.editor, &placeholder)) {
            // A setting often holds `${workspaceFolder}`. It cannot refer to another setting.
            (None, Some(setting)) if kind == "config" => {
                Placeholders { editor: &[], ..*self }.fill(&setting, &["${"])
            }
            (given, filed) => given.or(filed).ok_or_else(|| unanswered(&placeholder, name)),
        }
    }

    fn file(&self, path: &str) -> Result<String, String> {
        let path = self.workspace.join(with_home(path));
        let text =
            read_text(&path).map_err(|cause| format!("names a file: {cause}; correct it"))?;
        Ok(text.trim().to_owned())
    }
}

fn unanswered(placeholder: &str, name: &str) -> String {
    format!("asks the editor for ${{{placeholder}}}; answer it with --env {name}=VALUE")
}

/// Replaces a leading `~/`, or `~\` on Windows, with the user's home folder.
pub fn with_home(path: &str) -> String {
    let below = path.strip_prefix('~').and_then(|rest| rest.strip_prefix(is_separator));
    match below.zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest).to_string_lossy().into_owned(),
        None => path.to_owned(),
    }
}

fn last_named(pairs: &[(String, String)], name: &str) -> Option<String> {
    pairs.iter().rev().find(|(known, _)| known == name).map(|(_, value)| value.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_variables_and_defaults_and_leaves_the_rest() {
        let expand = |text| expand(text, Path::new(""));
        assert_eq!(expand("<${env:CARGO_PKG_NAME}>"), Ok("<mcp-lockstep>".into()));
        assert_eq!(expand("${NO_SUCH_VARIABLE:-a} $b {port} ${c"), Ok("a $b {port} ${c".into()));
        assert!(expand("${NO_SUCH_VARIABLE}").unwrap_err().contains("not set"));
    }
}
