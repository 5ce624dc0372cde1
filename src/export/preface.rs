//! What a test says of itself: its name, its reasoning and citations, and how to reach the server.

use super::{Form, Test};
use crate::runner::http::credentials::without_secrets;
use crate::script::Script;
use crate::secrets::is_secret_name;
use crate::settings::{Command, Settings};
use mcp_lockstep_model::Violation;

/// With no calls yet.
pub fn test(
    settings: &Settings,
    name: &str,
    script: &Script,
    violation: Option<&Violation>,
    form: Form,
) -> Test {
    let url = settings.target.url().map(public);
    let (reasons, cites) = reasoning(script, violation);
    let seen = violation.map(|found| {
        format!("This test fails for as long as the fault remains: {}", found.summary)
    });
    let settings_help = match url {
        Some(_) => {
            "MCP_URL names another server, and MCP_COMMAND starts it (or nothing, if empty). Credentials come from the MCP_ variables in the headers below."
        }
        None => "MCP_COMMAND starts another server.",
    };
    let usage = format!(
        "Exported by mcp-lockstep. {} {settings_help} MCP_TIMEOUT is the seconds to wait for an answer.",
        form.usage()
    );
    Test {
        name: identifier(name),
        why: reasons.iter().take(1).chain(cites.first()).cloned().collect::<Vec<_>>().join(" "),
        comment: [reasons, cites, Vec::from_iter(seen), vec![String::new(), usage]].concat(),
        command: settings.target.command().map(shell_line).unwrap_or_default(),
        url,
        fixture: settings
            .fixture
            .as_ref()
            .map(|path| path.display().to_string())
            .unwrap_or_default(),
        rounds: 1,
        calls: Vec::new(),
    }
}

fn reasoning(script: &Script, violation: Option<&Violation>) -> (Vec<String>, Vec<String>) {
    let rule = violation.map(|found| {
        format!("{} ({}): {}", found.rule.id, found.rule.level.as_str(), found.rule.text)
    });
    let cite = violation
        .and_then(|found| found.rule.citation(found.revision))
        .map(|cited| cited.url.to_owned());
    let own_why = script.header.why.iter().filter(|_| violation.is_none());
    let reasons = rule.iter().chain(own_why).chain(script.steps.iter().flat_map(|step| &step.why));
    let cites = cite
        .iter()
        .chain(&script.header.cites)
        .chain(script.steps.iter().flat_map(|step| &step.cites));
    (crate::pin::distinct(reasons), crate::pin::distinct(cites))
}

fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = ["mcp"].into_iter().chain(words).collect();
    words.join("_").to_lowercase()
}

/// Secret variables are left for the test's own environment to pass on.
fn shell_line(command: &Command) -> String {
    let shown = command.env.iter().filter(|(name, _)| !is_secret_name(name));
    let assignments: Vec<_> = shown.map(|(name, value)| format!("{name}={value}")).collect();
    let env = assignments.first().map(|_| "env".to_owned());
    let line = shell_words::join(env.iter().chain(&assignments).chain(&command.words));
    match &command.cwd {
        Some(folder) => {
            format!("cd {} && exec {line}", shell_words::quote(&folder.to_string_lossy()))
        }
        None => line,
    }
}

/// A URL that holds `{port}` does not parse, and is on loopback; redaction still covers it.
fn public(url: &str) -> String {
    url::Url::parse(url).map_or_else(|_| url.to_owned(), |url| without_secrets(&url).into())
}
