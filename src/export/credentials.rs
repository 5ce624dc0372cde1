//! The environment variables that stand for the user's credentials in an export.

use super::text::mark;
use crate::script::Step;
use crate::settings::Credentials;
use mcp_lockstep_model::{Credential, HttpRequest};

/// The variable that gives the value of a `--header`.
pub fn header_variable(name: &str) -> String {
    format!("MCP_HEADER_{}", name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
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
