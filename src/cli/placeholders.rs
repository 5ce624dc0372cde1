//! The placeholders that MCP clients expand in their configuration.
//!
//! Every error here is worded to follow the name of the key that holds the text.

use mcp_lockstep_core::files::read_text;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

pub struct Placeholders<'a> {
    pub workspace: &'a Path,
    /// The variables of `--env`, which take precedence over our own environment.
    pub given: &'a [(String, String)],
    /// The default answer to each `${input:ID}` that has one.
    pub inputs: &'a [(String, String)],
}

/// Fills the `${…}` placeholders of `lockstep.toml`, which is in the folder `workspace`.
pub fn expand(text: &str, workspace: &Path) -> Result<String, String> {
    Placeholders { workspace, given: &[], inputs: &[] }.fill(text, &["${"])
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
        let workspace = || Path::new(".").join(self.workspace).canonicalize().ok();
        let (name, default) = match placeholder.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (placeholder, None),
        };
        let (kind, name) = name.split_once(':').unwrap_or(("", name));
        let found = match (kind, name) {
            ("", "workspaceFolder" | "workspaceRoot") => workspace().map(text),
            ("", "workspaceFolderBasename") => {
                workspace().and_then(|folder| Some(text(folder.file_name()?.into())))
            }
            ("", "userHome") => std::env::home_dir().map(text),
            ("", "pathSeparator" | "/") => Some(MAIN_SEPARATOR_STR.to_owned()),
            ("input", id) => return self.input(id),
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
            None => self.required(name),
        }
    }

    fn input(&self, id: &str) -> Result<String, String> {
        let answer = last_named(self.given, id).or_else(|| last_named(self.inputs, id));
        answer.ok_or_else(|| {
            format!("asks the editor for ${{input:{id}}}; answer it with --env {id}=VALUE")
        })
    }

    fn file(&self, path: &str) -> Result<String, String> {
        let path = self.workspace.join(with_home(path));
        let text =
            read_text(&path).map_err(|cause| format!("names a file: {cause}; correct it"))?;
        Ok(text.trim().to_owned())
    }
}

/// Replaces a leading `~/` with the user's home folder.
pub fn with_home(path: &str) -> String {
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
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
