//! Findings that the user accepts, and rules that the user holds to be wrong.

use crate::failure::Failure;
use crate::files::{read_text, write_atomically};
use crate::script::Script;
use crate::transcript;
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::rules;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

const FORMAT: u32 = 1;
const EMPTY: &str = "# Findings that do not fail the gate. Reasons and comments survive --update-baseline.\nformat = 1\n";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Baseline {
    format: Option<u32>,
    #[serde(rename = "finding")]
    pub entries: Vec<Entry>,
    #[serde(rename = "erratum")]
    pub errata: Vec<Erratum>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    text: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: String,
    #[serde(default)]
    pub reason: String,
    /// With `cause` and `traits`, recognises the failure in whatever form a seed finds it.
    pub rule: Option<String>,
    pub cause: Option<String>,
    #[serde(default)]
    pub traits: BTreeSet<String>,
    /// Shrinking stopped early, so some of the traits may be incidental.
    #[serde(default)]
    pub unshrunk: bool,
    /// Runs first in every run, which tells a fixed bug from one that a seed missed.
    pub repro: Option<String>,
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
        let parsed = Self::parse(&text).map_err(|cause| Failure::Usage(format!("{name}: {cause}")));
        Ok(Self { path: path.to_owned(), ..parsed? })
    }

    fn parse(text: &str) -> Result<Self, String> {
        // The version comes first: a newer format may have keys that are unknown here.
        let table: toml::Table = toml::from_str(text).map_err(|cause| cause.to_string())?;
        if let Some(format) = table.get("format").and_then(toml::Value::as_integer)
            && format > FORMAT.into()
        {
            return Err(format!(
                "format {format} is newer than this mcp-lockstep reads ({FORMAT}); upgrade it"
            ));
        }
        let mut baseline: Self = toml::from_str(text).map_err(|cause| cause.to_string())?;
        baseline.errata.iter().try_for_each(Erratum::validate)?;
        baseline.text = text.to_owned();
        Ok(baseline)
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

    /// Writes the file with these entries added and removed, and all else as the user left it.
    pub fn update(&mut self, added: Vec<Entry>, removed: &[String]) -> Result<(), Failure> {
        let flawed = |cause: &str| Failure::Usage(format!("{}: {cause}", self.path.display()));
        let text = if self.text.trim().is_empty() { EMPTY } else { &self.text };
        let parsed = text.parse::<DocumentMut>();
        let mut document = parsed.map_err(|cause| flawed(cause.message()))?;
        if self.format.is_none() {
            document["format"] = value(i64::from(FORMAT));
        }
        let listed = document.entry("finding").or_insert(Item::None);
        let mut tables = (std::mem::take(listed).into_array_of_tables())
            .unwrap_or_else(|_| ArrayOfTables::new());
        let is_removed = |id: &str| removed.iter().any(|gone| gone == id);
        tables.retain(|table| !table.get("id").and_then(Item::as_str).is_some_and(is_removed));
        tables.extend(added.iter().map(Entry::table));
        *listed = Item::ArrayOfTables(tables);
        write_atomically(&self.path, document.to_string().as_bytes())?;
        self.entries.retain(|entry| !is_removed(&entry.id));
        self.entries.extend(added);
        Ok(())
    }
}

impl Entry {
    pub fn accepts(&self, id: &str, violation: Option<&Violation>) -> bool {
        self.id == id || violation.is_some_and(|violation| self.describes(violation))
    }

    pub fn describes(&self, violation: &Violation) -> bool {
        // One failure falls under a stronger rule when a seed reaches it with legal input alone.
        let same_way = self.cause.as_ref() == Some(&violation.cause)
            && self.rule.as_deref().map(family) == Some(violation.family());
        let is_plainer = || violation.marks().is_subset(&self.traits);
        same_way && (violation.has_marks(&self.traits) || (self.unshrunk && is_plainer()))
    }

    fn table(&self) -> Table {
        let mut table = Table::new();
        table["id"] = value(&self.id);
        table["reason"] = value(&self.reason);
        for (key, text) in [("rule", &self.rule), ("cause", &self.cause)] {
            if let Some(text) = text {
                table[key] = value(text);
            }
        }
        if !self.traits.is_empty() {
            table["traits"] = value(Array::from_iter(&self.traits));
        }
        if self.unshrunk {
            table["unshrunk"] = value(true);
        }
        if let Some(repro) = &self.repro {
            table["repro"] = value(repro);
        }
        table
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
