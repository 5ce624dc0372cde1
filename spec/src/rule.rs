use crate::Revision;
use serde::{Deserialize, Serialize};

/// Where a rule's authority comes from, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Must,
    Robustness,
    Should,
    Reference,
    Advice,
}

impl Level {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Must => "must",
            Self::Robustness => "robustness",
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Citation {
    pub revision: Revision,
    pub url: &'static str,
}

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
}

impl Rule {
    pub fn citation(&self, revision: Revision) -> Option<&Citation> {
        self.citations.iter().find(|c| c.revision == revision)
    }

    pub fn applies(&self, revision: Revision, transport: Transport) -> bool {
        self.transports.contains(&transport) && self.citation(revision).is_some()
    }
}
