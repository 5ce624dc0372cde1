//! The baseline file: findings that the user accepts, and errata for rules that the user thinks are
//! wrong.

mod entry;
mod update;

pub use entry::Entry;

use crate::secrets::Secrets;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{ParseError, read_text};
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::transcript;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::rules;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// Format 2 added `concerns` and `site` to an entry.
const FORMAT: u32 = 2;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Baseline {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(rename = "finding")]
    pub entries: Vec<Entry>,
    #[serde(rename = "erratum")]
    pub errata: Vec<Erratum>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    text: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Erratum {
    pub rule: String,
    /// None excuses every way of breaking the rule.
    pub cause: Option<String>,
    pub citation: String,
    pub reason: String,
}

impl Baseline {
    /// A file that does not exist is an empty baseline only if it is about to be written.
    pub fn load(path: &Path, may_be_new: bool) -> Result<Self, Failure> {
        let name = path.display();
        let text = match (path.exists(), may_be_new) {
            (true, _) => read_text(path)?,
            (false, true) => String::new(),
            (false, false) => {
                return Err(Failure::Usage(format!(
                    "there is no baseline {name}; add --update-baseline to create it"
                )));
            }
        };
        Self::parse(path, text)
    }

    fn parse(path: &Path, text: String) -> Result<Self, Failure> {
        let bad = |cause: String| Failure::bad_file(path, cause);
        let unreadable = |error: toml::de::Error| {
            ParseError::of_syntax(&text, error.span(), error.message()).in_file(path.display())
        };
        // The format is checked first, because a newer one may have keys that are unknown here.
        let table: toml::Table = toml::from_str(&text).map_err(unreadable)?;
        match table.get("format").map(toml::Value::as_integer) {
            Some(Some(format)) if format > FORMAT.into() => Err(bad(format!(
                "format {format} is newer than this mcp-lockstep reads ({FORMAT}); upgrade it"
            ))),
            Some(None) => Err(bad("`format` has to be a whole number, without quotes".into())),
            _ => Ok(()),
        }?;
        let baseline: Self = toml::from_str(&text).map_err(unreadable)?;
        baseline.errata.iter().try_for_each(Erratum::validate).map_err(bad)?;
        Ok(Self { path: path.to_owned(), text, ..baseline })
    }

    /// The repros that entries carry, by the entry's id.
    pub fn repros(&self) -> Result<Vec<(String, Script)>, Failure> {
        let read = |entry: &Entry| {
            let name = format!("{}: the repro of {}", self.path.display(), entry.id);
            let script = transcript::parse(&name, entry.repro.as_ref()?.as_bytes());
            Some(script.map(|script| (entry.id.clone(), script)))
        };
        self.entries.iter().filter_map(read).collect()
    }

    pub fn accepts(&self, violation: &Violation, secrets: &Secrets) -> bool {
        self.entries.iter().any(|entry| entry.accepts(violation, secrets))
    }

    /// The entries that do not say which tool or which crash they are about.
    pub fn entries_to_narrow(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| {
            entry.cause.is_some() && entry.concerns.is_none() && entry.site.is_none()
        })
    }

    /// Replaces the entry that has this one's id.
    pub fn replace(&mut self, entry: Entry) {
        if let Some(old) = self.entries.iter_mut().find(|old| old.id == entry.id) {
            *old = entry;
        }
    }
}

impl Erratum {
    pub fn excuses(&self, violation: &Violation) -> bool {
        self.rule == violation.rule.id
            && self.cause.as_ref().is_none_or(|it| *it == violation.cause)
    }

    fn validate(&self) -> Result<(), String> {
        let rule = &self.rule;
        if rules::find(rule).is_none() {
            Err(format!(
                "an erratum names the unknown rule {rule}; `mcp-lockstep rules` lists them"
            ))
        } else if !url::Url::parse(&self.citation).is_ok_and(|it| it.scheme().starts_with("http")) {
            Err(format!("the erratum for {rule} needs a URL as its citation"))
        } else if self.reason.trim().is_empty() {
            Err(format!("the erratum for {rule} needs a reason"))
        } else {
            Ok(())
        }
    }
}
