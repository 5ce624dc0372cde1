//! The part of a server's offer that one case works with.

use super::arguments::{Arguments, Surroundings};
use super::dice::Dice;
use crate::profile::Profile;
use mcp_lockstep_model::Offer;
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::cell::OnceCell;

/// Of each kind. A case takes a run of them from anywhere in the list, so all get their turn.
const MAX_ITEMS: usize = 64;
/// Reading one takes a single step, so a further case of the tour has room for this many resources.
const RESOURCES_IN_A_PART: usize = 1024;

pub struct Stock<'a> {
    pub offer: Option<&'a Offer>,
    /// Only those that may be called.
    pub tools: Vec<Tool<'a>>,
    pub prompts: Vec<&'a Value>,
    pub templates: Vec<&'a str>,
    pub around: Surroundings<'a>,
}

pub struct Tool<'a> {
    pub name: &'a str,
    pub listing: &'a Value,
    pub is_slow: bool,
    arguments: OnceCell<Arguments>,
}

impl<'a> Stock<'a> {
    pub fn new(profile: &'a Profile, revision: Revision, dice: &mut Dice<'_>) -> Self {
        let offer = offer_in(profile, revision);
        let mut run = |list: fn(&'a Offer) -> &'a [Value]| rotated(offer.map_or(&[], list), dice);
        let tools = run(|offer| &offer.tools).filter_map(|tool| Tool::callable(tool, profile));
        let prompts = run(|offer| &offer.prompts).filter(|prompt| prompt["name"].is_string());
        let templates = run(|offer| &offer.templates).filter_map(|t| t["uriTemplate"].as_str());
        let uris = run(|offer| &offer.resources).filter_map(|resource| resource["uri"].as_str());
        let paths = rotated(&profile.fixture_paths, dice).map(String::as_str);
        Self {
            offer,
            tools: tools.take(MAX_ITEMS).collect(),
            prompts: prompts.take(MAX_ITEMS).collect(),
            templates: templates.take(MAX_ITEMS).collect(),
            around: Surroundings {
                paths: paths.take(MAX_ITEMS).collect(),
                uris: uris.take(MAX_ITEMS).collect(),
            },
        }
    }

    /// The listed things that [`Self::new`] leaves out, in parts numbered from 1. None once all have had their turn.
    pub fn part(profile: &'a Profile, revision: Revision, part: usize) -> Option<Self> {
        fn run<T>(items: impl Iterator<Item = T>, part: usize) -> Vec<T> {
            items.skip(part * MAX_ITEMS).take(MAX_ITEMS).collect()
        }
        let mut stock = Self::new(profile, revision, &mut Dice::plainest());
        let offer = stock.offer?;
        let uris = offer.resources.iter().filter_map(|resource| resource["uri"].as_str());
        let earlier = MAX_ITEMS + part.saturating_sub(1) * RESOURCES_IN_A_PART;
        let uris: Vec<_> = uris.skip(earlier).take(RESOURCES_IN_A_PART).collect();
        stock.tools = run(offer.tools.iter().filter_map(|it| Tool::callable(it, profile)), part);
        stock.prompts = run(offer.prompts.iter().filter(|it| it["name"].is_string()), part);
        let is_spent = stock.tools.is_empty() && stock.prompts.is_empty() && uris.is_empty();
        stock.around.uris = uris;
        (!is_spent).then_some(stock)
    }

    /// A server that was never probed may have anything.
    pub fn declares(&self, capability: &str) -> bool {
        self.offer.is_none_or(|offer| offer.capabilities.get(capability).is_some())
    }

    pub fn arguments(&self, tool: usize) -> &Arguments {
        let tool = &self.tools[tool];
        let plan = || Arguments::new(tool.listing, tool.is_slow, &self.around);
        tool.arguments.get_or_init(plan)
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

/// The probe may have asked for the lists in only some revisions; the others borrow from those.
pub fn offer_in(profile: &Profile, revision: Revision) -> Option<&Offer> {
    let offers = &profile.facts.offers;
    let own = offers.get(&revision);
    let mut candidates = own.into_iter().chain(offers.values().rev());
    candidates.find(|offer| !offer.listed.is_empty()).or(own)
}

fn rotated<'a, T>(items: &'a [T], dice: &mut Dice<'_>) -> impl Iterator<Item = &'a T> + use<'a, T> {
    let (before, after) = items.split_at(dice.below(items.len()));
    after.iter().chain(before)
}
