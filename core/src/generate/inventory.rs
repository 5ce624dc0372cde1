//! The tools, prompts and resources that one case works with.

use super::arguments::{Arguments, KnownValues};
use super::choices::Choices;
use super::messages::{MISSING, MISSING_URI};
use crate::profile::Profile;
use mcp_lockstep_model::{Offer, tasks};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::cell::OnceCell;

/// The most items of each kind in one case. A generated case starts anywhere in the server's list,
/// so that every item gets its turn.
const MAX_ITEMS: usize = 64;
/// Reading a resource takes a single step, so each extra case of the tour has room for this many.
const RESOURCES_IN_A_PART: usize = 1024;

/// One of the lists that a server may offer.
#[derive(Clone, Copy)]
pub struct List {
    pub method: &'static str,
    pub capability: &'static str,
    pub length: fn(&Offer) -> usize,
}

pub const LISTS: [List; 4] = [
    List { method: "tools/list", capability: "tools", length: |offer| offer.tools.len() },
    List { method: "prompts/list", capability: "prompts", length: |offer| offer.prompts.len() },
    List {
        method: "resources/list",
        capability: "resources",
        length: |offer| offer.resources.len(),
    },
    List {
        method: "resources/templates/list",
        capability: "resources",
        length: |offer| offer.templates.len(),
    },
];

pub struct Inventory<'a> {
    pub offer: Option<&'a Offer>,
    /// Only those that may be called.
    pub tools: Vec<Tool<'a>>,
    pub prompts: Vec<&'a Value>,
    pub templates: Vec<&'a str>,
    pub known: KnownValues<'a>,
}

pub struct Tool<'a> {
    pub name: &'a str,
    pub listing: &'a Value,
    pub is_slow: bool,
    arguments: OnceCell<Arguments>,
}

impl<'a> Inventory<'a> {
    pub fn new(profile: &'a Profile, revision: Revision, choices: &mut Choices) -> Self {
        let offer = offer_in(profile, revision);
        let mut run =
            |list: fn(&'a Offer) -> &'a [Value]| rotated(offer.map_or(&[], list), choices);
        let tools = run(|offer| &offer.tools).filter_map(|tool| Tool::callable(tool, profile));
        let prompts = run(|offer| &offer.prompts).filter(|prompt| prompt["name"].is_string());
        let templates = run(|offer| &offer.templates).filter_map(|t| t["uriTemplate"].as_str());
        let uris = run(|offer| &offer.resources).filter_map(|resource| resource["uri"].as_str());
        let paths = rotated(&profile.fixture_paths, choices).map(String::as_str);
        Self {
            offer,
            tools: tools.take(MAX_ITEMS).collect(),
            prompts: prompts.take(MAX_ITEMS).collect(),
            templates: templates.take(MAX_ITEMS).collect(),
            known: KnownValues {
                paths: paths.take(MAX_ITEMS).collect(),
                uris: uris.take(MAX_ITEMS).collect(),
            },
        }
    }

    /// The items beyond the first [`MAX_ITEMS`] of each kind, in parts numbered from 1. None for a
    /// part that would be empty.
    pub fn part(profile: &'a Profile, revision: Revision, part: usize) -> Option<Self> {
        fn slice<T>(items: impl Iterator<Item = T>, part: usize) -> Vec<T> {
            items.skip(part * MAX_ITEMS).take(MAX_ITEMS).collect()
        }
        let mut inventory = Self::new(profile, revision, &mut Choices::simplest());
        let offer = inventory.offer?;
        let uris = offer.resources.iter().filter_map(|resource| resource["uri"].as_str());
        let earlier = MAX_ITEMS + part.saturating_sub(1) * RESOURCES_IN_A_PART;
        let uris: Vec<_> = uris.skip(earlier).take(RESOURCES_IN_A_PART).collect();
        inventory.tools =
            slice(offer.tools.iter().filter_map(|it| Tool::callable(it, profile)), part);
        inventory.prompts = slice(offer.prompts.iter().filter(|it| it["name"].is_string()), part);
        let is_empty =
            inventory.tools.is_empty() && inventory.prompts.is_empty() && uris.is_empty();
        inventory.known.uris = uris;
        (!is_empty).then_some(inventory)
    }

    /// A server that was never probed is taken to declare everything.
    pub fn declares(&self, capability: &str) -> bool {
        self.offer.is_none_or(|offer| offer.capabilities.get(capability).is_some())
    }

    /// The server's capabilities in this revision, if it runs tool calls as tasks there.
    pub fn tasks_offered(profile: &Profile, revision: Revision) -> Option<&Value> {
        let declared = &profile.facts.offers.get(&revision)?.capabilities;
        tasks::are_offered(declared, revision).then_some(declared)
    }

    /// The method of a list that the server declares, or `tools/list` if it declares none.
    pub fn served_list(&self) -> &'static str {
        LISTS.iter().find(|list| self.declares(list.capability)).unwrap_or(&LISTS[0]).method
    }

    /// The name of a listed prompt, or else a name that no server has.
    pub fn some_prompt(&self) -> &'a str {
        self.prompts.first().and_then(|prompt| prompt["name"].as_str()).unwrap_or(MISSING)
    }

    /// The URI of a listed resource, or else a URI that no server has.
    pub fn some_uri(&self) -> &'a str {
        self.known.uris.first().unwrap_or(&MISSING_URI)
    }

    pub fn arguments(&self, tool: usize) -> &Arguments {
        let tool = &self.tools[tool];
        let build = || Arguments::new(tool.listing, tool.is_slow, &self.known);
        tool.arguments.get_or_init(build)
    }
}

impl<'a> Tool<'a> {
    fn callable(listing: &'a Value, profile: &Profile) -> Option<Self> {
        let name = listing["name"].as_str()?;
        profile.callable.contains(name).then(|| Self {
            name,
            listing,
            is_slow: profile.slow_tools.contains(name),
            arguments: OnceCell::new(),
        })
    }
}

/// What the server offers in a revision. The probe may have fetched the lists in only some
/// revisions, and then the others use the lists of the newest of those.
pub fn offer_in(profile: &Profile, revision: Revision) -> Option<&Offer> {
    let offers = &profile.facts.offers;
    let own = offers.get(&revision);
    let mut candidates = own.into_iter().chain(offers.values().rev());
    candidates.find(|offer| !offer.listed.is_empty()).or(own)
}

fn rotated<'a, T>(
    items: &'a [T],
    choices: &mut Choices,
) -> impl Iterator<Item = &'a T> + use<'a, T> {
    let (before, after) = items.split_at(choices.below(items.len()));
    after.iter().chain(before)
}
