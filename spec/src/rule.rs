use crate::Revision;
use serde::{Deserialize, Serialize};

/// Where a rule's authority comes from, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Must,
    Robustness,
    Contract,
    Inferred,
    Should,
    Reference,
    Advice,
}

impl Level {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Must => "must",
            Self::Robustness => "robustness",
            Self::Contract => "contract",
            Self::Inferred => "inferred",
            Self::Should => "should",
            Self::Reference => "reference",
            Self::Advice => "advice",
        }
    }
}

/// Whom the cited text binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Binds {
    Server,
    Client,
    Both,
    Nobody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

impl Transport {
    /// Its name in a list of rules.
    pub const fn label(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "HTTP",
            Self::Sse => "HTTP+SSE",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Citation {
    pub revision: Revision,
    pub url: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SdkBehaviour {
    /// One or more names from [`crate::SDKS`], joined by commas.
    pub sdks: &'static str,
    pub behaviour: &'static str,
}

impl SdkBehaviour {
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.sdks.split(", ")
    }
}

/// The short name and the release of each SDK whose behaviour the rules record.
pub const SDKS: [(&str, &str); 7] = [
    ("go", "Go modelcontextprotocol/go-sdk 3d6450f"),
    ("ts1", "npm @modelcontextprotocol/sdk 1.32.3"),
    ("ts2", "npm @modelcontextprotocol/server 2.6.0"),
    ("py1", "PyPI mcp 1.30.0"),
    ("py2", "PyPI mcp 2.4.1"),
    ("fastmcp", "PyPI fastmcp 4.2.10"),
    ("rmcp", "crate rmcp 3.16.0"),
];

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    /// What the server owes.
    pub text: &'static str,
    /// Why the rule has its level, and what it leaves open.
    pub why: &'static str,
    pub binds: Binds,
    pub transports: &'static [Transport],
    /// One for each revision in which the rule holds, oldest first.
    pub citations: &'static [Citation],
    /// The ids of the specification's statements that the rule checks. Model-labelled.
    pub claims: &'static [&'static str],
    /// A definition of the official schema that backs the rule where no statement does.
    pub schema: Option<&'static str>,
    /// What the official SDKs were seen to do in this case.
    pub sdks: &'static [SdkBehaviour],
}

impl Rule {
    pub fn citation(&self, revision: Revision) -> Option<&Citation> {
        self.citations.iter().find(|c| c.revision == revision)
    }

    /// The revision whose text decides the rule in a session of `agreed`, if any does.
    pub fn revision_in(&self, agreed: Revision, transport: Transport) -> Option<Revision> {
        // Streamable HTTP came with 2025-03-26, and keeps its rules in a session of 2024-11-05.
        let is_about_http = !self.transports.contains(&Transport::Stdio);
        let revision = match transport {
            Transport::Http if is_about_http => agreed.max(Revision::V2025_03_26),
            _ => agreed,
        };
        self.applies(revision, transport).then_some(revision)
    }

    pub fn applies(&self, revision: Revision, transport: Transport) -> bool {
        self.transports.contains(&transport) && self.citation(revision).is_some()
    }
}
