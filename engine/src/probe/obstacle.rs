//! Says why a server could not be opened in any revision.

use crate::settings::Credentials;
use crate::target::stderr_ending;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Ending, Event};
use std::fmt;

/// Longer text is described rather than quoted: cutting it here could leave half of a secret.
const QUOTED_BYTES: usize = 600;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Nothing that came back was JSON-RPC.
    Silent(String),
    /// Every opening got an error.
    Refused(String),
    Unauthorized(String),
    /// It sent results, but none that a client could use.
    Garbled,
}

impl Obstacle {
    /// `traces` are the failed openings, the most telling first.
    pub(super) fn in_the_way(traces: &[&Trace], credentials: &Credentials) -> Self {
        let events = || traces.iter().flat_map(|trace| &trace.events);
        let said = |part: &str| {
            events().find_map(|event| match event {
                Event::Received { message, .. } => {
                    Some(message.text()).filter(|text| text.contains(part))
                }
                _ => None,
            })
        };
        let status = events().find_map(|event| match event {
            Event::Head { status, .. } => Some(*status),
            _ => None,
        });
        if let Some(status @ (401 | 403)) = status {
            return Self::Unauthorized(unauthorized(status, credentials));
        }
        if said("\"result\"").is_some() {
            return Self::Garbled;
        }
        if let Some(error) = said("\"error\"").filter(|text| text.contains("\"jsonrpc\"")) {
            let status = status.map(|it| format!(" (HTTP {it})")).unwrap_or_default();
            return Self::Refused(format!(
                "the server refused initialize and server/discover in every revision{status}: {}\n\
                 If it needs a capability of its client, declare that with --client-capabilities.",
                quote(&error)
            ));
        }
        let what_happened = match status {
            Some(status @ 300..) => {
                format!("it answered HTTP {status}; check that the URL is that of its MCP endpoint")
            }
            _ => events().find_map(ending).unwrap_or_else(|| "it sent no reply".to_owned()),
        };
        let output = said("").map(|text| format!("\nIt sent: {}", quote(&text)));
        Self::Silent(format!(
            "the server never answered initialize or server/discover: {what_happened}{}",
            output.unwrap_or_default()
        ))
    }
}

fn unauthorized(status: u16, credentials: &Credentials) -> String {
    if credentials.token.is_none()
        && credentials.headers.iter().all(|(name, _)| name.eq_ignore_ascii_case("user-agent"))
    {
        format!(
            "the server answered HTTP {status}, and no token was given: \
             pass --token or --header, or set MCP_LOCKSTEP_TOKEN"
        )
    } else {
        format!("the server answered HTTP {status} to the credentials given")
    }
}

fn ending(event: &Event) -> Option<String> {
    Some(match event {
        Event::Exit { status, stderr } if stderr.trim().is_empty() => {
            format!("it ended ({status}), with nothing on stderr")
        }
        Event::Exit { status, stderr } => {
            format!("it ended ({status}), with this on stderr:\n{}", stderr_ending(stderr))
        }
        Event::Overflow { limit, .. } => format!("its output passed the limit on {limit}"),
        Event::LimitReached { limit } => format!("we stopped reading. {}", limit.excuse().reason),
        Event::Deadline { .. } => "it timed out (--timeout sets how long to wait)".to_owned(),
        Event::StreamEnd { ending: Ending::Broken(cause) | Ending::Unreachable(cause), .. } => {
            format!("the connection failed ({cause})")
        }
        _ => return None,
    })
}

fn quote(text: &str) -> String {
    match text.len() {
        ..=QUOTED_BYTES => text.to_owned(),
        length => format!("a message of {length} bytes"),
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Silent(cause) | Self::Refused(cause) | Self::Unauthorized(cause) => cause,
            Self::Garbled => {
                "the server's answers to initialize and server/discover open no published \
                 revision, so nothing beyond them was tested"
            }
        })
    }
}
