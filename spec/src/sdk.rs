//! What servers on the SDKs did where each rule applies, as `mcp-lockstep witness` recorded it.

use crate::Transport;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

pub const FORMAT: u32 = 1;

const FILES: [&str; 6] = [
    include_str!("../sdk/ts1.toml"),
    include_str!("../sdk/ts2.toml"),
    include_str!("../sdk/py1.toml"),
    include_str!("../sdk/py2.toml"),
    include_str!("../sdk/fastmcp.toml"),
    include_str!("../sdk/rmcp.toml"),
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    pub format: u32,
    /// The package and its version.
    pub sdk: String,
    /// Words in a server's command, source, manifest or `serverInfo` that give the SDK away.
    pub marks: Vec<String>,
    /// By transport, then by rule id. A rule that was never put to the test is absent.
    pub answers: BTreeMap<Transport, BTreeMap<String, Conduct>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conduct {
    /// Its commonest answers in keeping the rule, such as "error -32602".
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outcomes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub breaches: Vec<Breach>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Breach {
    pub cause: String,
    /// What was unusual in the input every time.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub traits: BTreeSet<String>,
    pub summary: String,
    /// The message of the error that it sent, if it sent one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wording: Option<String>,
}

impl Recording {
    pub fn parse(text: &str) -> Result<Self, String> {
        let table: toml::Table = toml::from_str(text).map_err(|error| error.to_string())?;
        match table.get("format").and_then(toml::Value::as_integer) {
            Some(format) if format > FORMAT.into() => {
                Err(format!("format {format} is newer than this version reads ({FORMAT})"))
            }
            _ => table.try_into().map_err(|error| error.to_string()),
        }
    }

    pub fn conduct(&self, transport: Transport, rule: &str) -> Option<&Conduct> {
        self.answers.get(&transport)?.get(rule)
    }
}

pub fn recordings() -> &'static [Recording] {
    static PARSED: LazyLock<[Recording; FILES.len()]> = LazyLock::new(|| {
        FILES.map(|text| Recording::parse(text).expect("the tests parse the embedded recordings"))
    });
    &*PARSED
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recordings_name_only_rules_of_the_catalogue() {
        let answers = recordings().iter().flat_map(|sdk| sdk.answers.values());
        for rule in answers.flat_map(BTreeMap::keys) {
            assert!(crate::rules::find(rule).is_some(), "{rule}");
        }
    }

    #[test]
    fn a_newer_format_is_named_as_such() {
        let error = Recording::parse("format = 2\nnovelty = true").unwrap_err();
        assert!(error.contains("format 2 is newer"), "{error}");
    }
}
