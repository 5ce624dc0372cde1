//! The environment variables that stand for the user's credentials in an export.

use super::text::mark;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_engine::secrets::TOKEN_VARIABLES;
use mcp_lockstep_engine::settings::Credentials;
use mcp_lockstep_model::{Credential, HttpRequest};
use regex::Regex;
use std::sync::LazyLock;

/// A hole for a secret in a masked script: its name, and its encoding with the `|`. Both may be empty.
pub static SECRET_HOLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{secret:([^|}]*)([^}]*)\}").expect("the pattern is valid"));

fn upper_case(name: &str) -> String {
    name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The variable that gives the value of a `--header`.
pub fn header_variable(name: &str) -> String {
    format!("MCP_HEADER_{}", upper_case(name))
}

/// The variable that gives the value of the hole with this name.
pub fn variable_for(hole: &str) -> String {
    let is_variable = hole.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !hole.starts_with(|c: char| c.is_ascii_digit());
    match hole.strip_prefix("header.") {
        _ if TOKEN_VARIABLES.contains(&hole) => hole.replace("_LOCKSTEP", ""),
        _ if hole == "url" => "MCP_URL".to_owned(),
        Some(header) if !header.contains(['/', '|']) => header_variable(header),
        _ if is_variable => hole.to_owned(),
        _ => format!("MCP_SECRET_{}", upper_case(hole)),
    }
}

/// The header lines that carry a request's credentials, with a mark in place of each value.
pub fn header_lines(http: &HttpRequest, step: Option<&Step>, given: &Credentials) -> Vec<String> {
    let variable = |name: &str| mark(&format!("${name}"));
    let bearer = |name: &str| format!("authorization: Bearer {}", variable(name));
    let named = given
        .headers
        .iter()
        .map(|(name, _)| format!("{}: {}", name.to_lowercase(), variable(&header_variable(name))));
    // As in a run, credentials go to the MCP endpoint alone.
    let is_fetch = http.url.is_some() && http.channel.is_none();
    let mut lines = match if is_fetch { Credential::None } else { http.credential } {
        Credential::Configured => {
            given.token.iter().map(|_| bearer("MCP_TOKEN")).chain(named).collect()
        }
        Credential::None => Vec::new(),
        Credential::Wrong => vec!["authorization: Bearer wrong-token".to_owned()],
        Credential::Expired => vec![bearer("MCP_EXPIRED_TOKEN")],
        Credential::Foreign => vec![bearer("MCP_FOREIGN_TOKEN")],
    };
    for replaced in step.iter().flat_map(|step| step.headers.keys()) {
        lines.retain(|line| !line.starts_with(&format!("{replaced}: ")));
    }
    lines
}
