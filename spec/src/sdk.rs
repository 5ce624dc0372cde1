//! What bare servers on the SDKs did where each rule applies, as `mcp-lockstep witness` recorded it.

use crate::Transport;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// Format 2 replaced `marks` with `fingerprints`, and keeps apart the breaches of one cause.
pub const FORMAT: u32 = 2;

/// A package's releases are in order, and an SDK comes before one that is built on it.
const FILES: [&str; 7] = [
    include_str!("../sdk/ts1.toml"),
    include_str!("../sdk/ts2.toml"),
    include_str!("../sdk/py1.toml"),
    include_str!("../sdk/py2.toml"),
    include_str!("../sdk/fastmcp.toml"),
    include_str!("../sdk/rmcp.toml"),
    include_str!("../sdk/go.toml"),
];

/// A server's errors in answer to a few fixed requests, by the request's name.
pub type Fingerprint = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    pub format: u32,
    /// The package, a space, and its version.
    pub sdk: String,
    #[serde(default)]
    pub fingerprints: BTreeMap<Transport, Fingerprint>,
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
    /// What was unusual in the input.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub traits: BTreeSet<String>,
    pub summary: String,
    /// The code and the opening words of the error that it sent, or the logger of its log message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wording: Option<String>,
    /// The innermost frame, if it crashed and said where.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
}

/// A breach that no recording shows: an entry of `sdk/known.toml`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    /// The recordings whose fingerprint an affected server has.
    pub sdks: Vec<String>,
    pub transports: Vec<Transport>,
    pub rule: String,
    /// The first release that we tried in which it is put right.
    pub fixed_in: Option<String>,
    /// The last release that has it, if the later ones go wrong in another way.
    pub last_in: Option<String>,
    pub breach: Breach,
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

    pub fn package(&self) -> &str {
        self.sdk.rsplit_once(' ').map_or(&self.sdk, |(package, _version)| package)
    }

    pub fn conduct(&self, transport: Transport, rule: &str) -> Option<&Conduct> {
        self.answers.get(&transport)?.get(rule)
    }

    /// Adds what the recorded release is known to do, though too seldom to be recorded.
    fn with_rare_breaches(mut self) -> Self {
        let current = known().iter().filter(|it| it.fixed_in.is_none() && it.last_in.is_none());
        let rare = current.filter(|it| it.sdks.contains(&self.sdk));
        for known in rare {
            for transport in &known.transports {
                let rules = self.answers.entry(*transport).or_default();
                rules.entry(known.rule.clone()).or_default().breaches.push(known.breach.clone());
            }
        }
        self
    }
}

pub fn recordings() -> &'static [Recording] {
    static PARSED: LazyLock<[Recording; FILES.len()]> = LazyLock::new(|| {
        let parse = |text| Recording::parse(text).expect("the tests parse the embedded recordings");
        FILES.map(|text| parse(text).with_rare_breaches())
    });
    &*PARSED
}

pub fn known() -> &'static [Known] {
    #[derive(Deserialize)]
    struct File {
        known: Vec<Known>,
    }
    static PARSED: LazyLock<File> = LazyLock::new(|| {
        toml::from_str(include_str!("../sdk/known.toml")).expect("the tests parse known.toml")
    });
    &PARSED.known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recordings_name_only_rules_of_the_catalogue() {
        let answers = recordings().iter().flat_map(|sdk| sdk.answers.values());
        for rule in answers.flat_map(BTreeMap::keys).chain(known().iter().map(|it| &it.rule)) {
            assert!(crate::rules::find(rule).is_some(), "{rule}");
        }
    }

    #[test]
    fn known_breaches_and_rules_name_only_recorded_releases() {
        let of_rules = crate::SDKS.iter().map(|(_, release)| *release);
        for name in known().iter().flat_map(|it| &it.sdks).map(String::as_str).chain(of_rules) {
            assert!(recordings().iter().any(|recording| recording.sdk == name), "{name}");
        }
    }

    #[test]
    fn a_recording_of_format_1_opens_and_a_newer_one_is_named_as_such() {
        assert!(Recording::parse("format = 1\nsdk = 'a 1'\nmarks = ['a']\n[answers]").is_ok());
        let error = Recording::parse("format = 3\nnovelty = true").unwrap_err();
        assert!(error.contains("format 3 is newer"), "{error}");
    }
}
