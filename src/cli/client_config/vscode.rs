//! The values that VS Code takes from a project's files, for placeholders of the form `${KIND:NAME}`.

use super::{Pairs, document};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::read_text;
use mcp_lockstep_engine::platform::real_path;
use serde_json::Value;
use std::path::Path;

/// Each value under its `KIND:NAME`. A later one replaces an earlier one.
pub fn values(document: &Value, workspace: &Path) -> Result<Pairs, Failure> {
    let mut values = input_defaults(document);
    values.extend(folders(document, workspace));
    let settings = workspace.join(".vscode/settings.json");
    // A mistake in the settings must not stop a run that does not need them.
    if document.to_string().contains("${config:") {
        add_settings("config:", document, &mut values);
        add_settings("config:", &document["settings"], &mut values);
        if settings.exists() && !read_text(&settings)?.trim().is_empty() {
            add_settings("config:", &document::read(&settings)?, &mut values);
        }
    }
    Ok(values)
}

/// The answers that VS Code offers when it asks for an `${input:ID}`.
fn input_defaults(document: &Value) -> Pairs {
    let places = ["/inputs", "/mcp/inputs", "/settings/mcp/inputs"];
    let lists = places.iter().filter_map(|at| document.pointer(at)?.as_array());
    let default = |input: &Value| {
        Some((format!("input:{}", input["id"].as_str()?), input["default"].as_str()?.to_owned()))
    };
    lists.flatten().filter_map(default).collect()
}

/// The project's folder, and those that a `.code-workspace` file lists.
fn folders(document: &Value, workspace: &Path) -> Pairs {
    let listed = document["folders"].as_array().into_iter().flatten();
    let listed = listed.filter_map(|it| Some((it["path"].as_str()?, it["name"].as_str())));
    let values = |(path, name): (&str, Option<&str>)| {
        let path = real_path(&workspace.join(path)).ok()?;
        let base = path.file_name()?.to_str()?;
        let name = name.unwrap_or(base);
        Some([
            (format!("workspaceFolder:{name}"), path.to_str()?.to_owned()),
            (format!("workspaceFolderBasename:{name}"), base.to_owned()),
        ])
    };
    [(".", None)].into_iter().chain(listed).filter_map(values).flatten().collect()
}

/// A setting `a.b` may be written as one key, or as `b` inside `a`.
fn add_settings(prefix: &str, settings: &Value, values: &mut Pairs) {
    for (key, value) in settings.as_object().into_iter().flatten() {
        let name = format!("{prefix}{key}");
        match value {
            Value::Object(_) => add_settings(&format!("{name}."), value, values),
            Value::String(text) => values.push((name, text.clone())),
            Value::Number(_) | Value::Bool(_) => values.push((name, value.to_string())),
            Value::Array(_) | Value::Null => {}
        }
    }
}
