//! What a tool's entry in `tools/list` says that it does.

use super::names::{self, Verb};
use mcp_lockstep_model::Facts;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Clone, Debug)]
pub struct Listing<'a> {
    pub json: &'a Value,
    pub name: &'a str,
    pub verb: Verb,
    /// The other words of its name.
    pub nouns: Vec<String>,
}

impl<'a> Listing<'a> {
    pub fn of(json: &'a Value) -> Self {
        let name = json["name"].as_str().unwrap_or_default();
        let (verb, nouns) = names::verb_and_nouns(name);
        Self { json, name, verb, nouns }
    }

    /// The entry in the newest revision that lists the tool.
    pub fn find(facts: &'a Facts, name: &str) -> Option<Self> {
        let mut tools = facts.offers.values().rev().flat_map(|offer| offer.tools.iter());
        tools.find(|tool| tool["name"] == name).map(Self::of)
    }

    /// Each tool's entry in the newest revision that lists it.
    pub fn by_name(facts: &'a Facts) -> HashMap<&'a str, Self> {
        let tools = facts.offers.values().flat_map(|offer| offer.tools.iter());
        let newest: HashMap<_, _> =
            tools.filter_map(|it| Some((it["name"].as_str()?, it))).collect();
        newest.into_iter().map(|(name, json)| (name, Self::of(json))).collect()
    }

    fn hint(&self, name: &str) -> Option<bool> {
        self.json["annotations"][name].as_bool()
    }

    pub fn says_read_only(&self) -> bool {
        self.hint("readOnlyHint") == Some(true)
    }

    /// The hint means something only for a tool that is not read-only.
    pub fn says_idempotent(&self) -> bool {
        !self.says_read_only() && self.hint("idempotentHint") == Some(true)
    }

    /// The hint means something only for a tool that is not read-only.
    pub fn says_non_destructive(&self) -> bool {
        !self.says_read_only() && self.hint("destructiveHint") == Some(false)
    }

    /// Whether it only reads: by its annotation, or else by its name.
    pub fn is_reader(&self) -> bool {
        self.hint("readOnlyHint")
            .unwrap_or(matches!(self.verb, Verb::Get | Verb::List | Verb::Search))
    }

    /// Whether the two names are about the same kind of thing, as `add_note` and `get_note` are.
    pub fn has_noun_of(&self, other: &Self) -> bool {
        let meaningful = |it: &'_ Self| -> Vec<String> {
            it.nouns.iter().filter(|noun| !names::is_identifier(noun)).cloned().collect()
        };
        let own = meaningful(self);
        !own.is_empty() && own == meaningful(other)
    }
}
