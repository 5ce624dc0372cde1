//! The placeholders that MCP clients expand in their configuration.

use std::path::Path;

/// Fills `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${userHome}` and `${workspaceFolder}`.
/// An error reads on from the name of whatever holds `text`.
pub fn expand(text: &str, workspace: &Path) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("${")
        && let Some((placeholder, after)) = opened.split_once('}')
    {
        expanded += before;
        expanded += &value(placeholder, workspace)?;
        rest = after;
    }
    Ok(expanded + rest)
}

fn value(placeholder: &str, workspace: &Path) -> Result<String, String> {
    let (name, default) = match placeholder.split_once(":-") {
        Some((name, default)) => (name, Some(default.to_owned())),
        None => (placeholder, None),
    };
    let name = name.strip_prefix("env:").unwrap_or(name);
    let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
    let found = match name {
        "workspaceFolder" => Path::new(".").join(workspace).canonicalize().ok().map(text),
        "userHome" => std::env::home_dir().map(text),
        _ if name.starts_with("input:") => {
            return Err(format!(
                "asks the editor for ${{{name}}}; name an environment variable instead, as in ${{env:NAME}}"
            ));
        }
        _ => std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none()),
    };
    found
        .or(default)
        .ok_or_else(|| format!("needs the environment variable {name}, which is not set"))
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
