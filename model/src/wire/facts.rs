//! What a server showed of itself in other processes and sessions.

use super::names;
use mcp_lockstep_spec::Revision;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The revisions that the server served, and what it offered in each.
    pub offers: BTreeMap<Revision, Offer>,
    /// The versions that `server/discover` or a -32022 error listed.
    pub advertised: BTreeSet<String>,
    /// Handshake revisions that it refused when they were named in a request's `_meta`.
    pub refused_inline: BTreeSet<Revision>,
    /// Its results carry `resultType` after a handshake too, so that says nothing of their era.
    pub always_typed: bool,
    /// One of its results lacked `resultType` in 2026-07-28, so that says nothing of their era.
    pub omits_result_type: bool,
    /// The `serverInfo` that it gave.
    pub server: Option<Value>,
    /// It issues `Mcp-Session-Id`.
    pub sessions: bool,
    /// It runs on another machine than ours. This is given, and not learned from a trace.
    pub remote: bool,
    /// It is on HTTP on this machine, and nothing in our requests says who we are. This too is given.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub anonymous: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    pub capabilities: Value,
    pub tools: List,
    pub prompts: List,
    pub resources: List,
    pub templates: List,
    /// The list methods that were followed to their last page.
    pub listed: BTreeSet<String>,
    /// What the client had declared. A server may insist on some of it, or offer more to a client
    /// that declares more.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub client_capabilities: Map<String, Value>,
}

/// Of a longer list, only this many items are kept.
pub const MOST_ITEMS: usize = 10_000;

/// Revisions share equal lists, since a server may list tens of thousands of items.
pub type List = Arc<Vec<Value>>;

impl Facts {
    /// Replaces `from` with `to` in the URIs of resources and templates.
    pub fn replace_in_uris(&mut self, from: &str, to: &str) {
        for (list, key) in self.offers.values_mut().flat_map(Offer::keyed_lists) {
            let holds_it = |item: &Value| item[key].as_str().is_some_and(|uri| uri.contains(from));
            if key.starts_with("uri") && list.iter().any(holds_it) {
                for item in Arc::make_mut(list).iter_mut().filter(|item| holds_it(item)) {
                    item[key] = item[key].as_str().unwrap_or_default().replace(from, to).into();
                }
            }
        }
    }

    /// Drops repeated items, and shares the lists that are equal.
    pub(crate) fn tidy_lists(&mut self) {
        let mut distinct: Vec<List> = Vec::new();
        for (list, key) in self.offers.values_mut().flat_map(Offer::keyed_lists) {
            drop_repeats(list, key);
            match distinct.iter().find(|other| *other == list) {
                Some(same) => *list = same.clone(),
                None => distinct.push(list.clone()),
            }
        }
    }

    pub fn serves(&self, revision: Revision) -> bool {
        self.offers.contains_key(&revision)
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.serves(Revision::MODERN)
    }

    pub(crate) fn is_modern_only(&self) -> bool {
        self.is_modern() && self.offers.len() == 1
    }

    pub(crate) fn newest_legacy(&self) -> Option<Revision> {
        self.offers.keys().copied().rfind(|revision| !revision.is_modern())
    }

    pub(crate) fn offer(&self, revision: Option<Revision>) -> Option<&Offer> {
        self.offers.get(&revision?)
    }

    /// Whether it is certain that the server does not support this version.
    pub(crate) fn rules_out(&self, version: &str) -> bool {
        names::is_impossible_version(version) && !self.advertised.contains(version)
    }
}

impl Offer {
    pub(crate) fn was_made_to_client_with(&self, capabilities: &Value) -> bool {
        capabilities.as_object() == Some(&self.client_capabilities)
    }

    /// Whether these capabilities include all that the client had declared when it got the offer.
    pub(crate) fn is_open_to_client_with(&self, capabilities: &Value) -> bool {
        fn covers(declared: &Value, needed: &Map<String, Value>) -> bool {
            needed.iter().all(|(key, needed)| match needed {
                Value::Object(below) => declared[key].is_object() && covers(&declared[key], below),
                _ => declared[key] == *needed,
            })
        }
        covers(capabilities, &self.client_capabilities)
    }

    /// The items that this list method gave.
    pub(crate) fn list(&self, method: &str) -> &[Value] {
        match method {
            "tools/list" => &self.tools,
            "prompts/list" => &self.prompts,
            "resources/list" => &self.resources,
            _ => &self.templates,
        }
    }

    pub(crate) fn add_page(&mut self, method: &str, result: &Value) {
        let page = names::list_member(method).and_then(|member| result[member].as_array());
        let Some(page) = page else { return };
        let list = match method {
            "tools/list" => &mut self.tools,
            "prompts/list" => &mut self.prompts,
            "resources/list" => &mut self.resources,
            _ => &mut self.templates,
        };
        let room = MOST_ITEMS.saturating_sub(list.len());
        Arc::make_mut(list).extend(page.iter().filter(|item| item.is_object()).take(room).cloned());
        if result["nextCursor"].is_null() {
            self.listed.insert(method.to_owned());
        }
    }

    /// Each list, and the member that tells its items apart.
    pub fn keyed_lists(&mut self) -> [(&mut List, &'static str); 4] {
        [
            (&mut self.tools, "name"),
            (&mut self.prompts, "name"),
            (&mut self.resources, "uri"),
            (&mut self.templates, "uriTemplate"),
        ]
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Value> {
        self.tools.iter().find(|tool| tool["name"] == name)
    }
}

/// Leaves a shared list alone, since its repeats were dropped before it was shared.
fn drop_repeats(list: &mut List, key: &str) {
    let mut seen = HashSet::new();
    if let Some(list) = Arc::get_mut(list) {
        list.retain(|item| seen.insert(item[key].to_string()));
    }
}
