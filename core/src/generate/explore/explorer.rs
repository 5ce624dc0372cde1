//! Decides which tool to call next, and learns from each answer.
//!
//! A call that writes is put between two rounds of reading calls, so that the checks in
//! [`crate::tools`] can see what it did.

use super::filler::{Filler, Used};
use super::kinds;
use super::pool::{Known, Pool};
use crate::generate::choices::{BLOCK_BYTES, Choices, seeded_bytes};
use crate::generate::draft::ScriptDraft;
use crate::generate::inventory::Inventory;
use crate::generate::opening::newest;
use crate::links::{Links, Score};
use crate::profile::Profile;
use crate::script::{Script, Step};
use crate::tools::call::plain;
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use crate::tools::{marker, reply};
use serde_json::{Value, json};
use std::collections::{BTreeSet, VecDeque};

/// The most reading tools, and the most listed resources, in one round of reads.
const READS_IN_A_ROUND: usize = 6;
const RESOURCES_IN_A_ROUND: usize = 2;
const MAX_COMPLETIONS: usize = 8;
const MAX_STEPS: usize = 600;
/// When the goal is to reach each tool, one that has failed this often is given up.
const TRIES_TO_REACH: usize = 14;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Ends when every tool has succeeded or has been given up.
    ReachEachTool,
    /// Makes this many calls besides the reads around them, some with awkward values.
    Calls(usize),
}

impl Goal {
    /// The goal of the generated case with this index, if that case is an exploration. They are
    /// frequent where tools write, or have yet to succeed.
    pub fn of_case(index: u64, profile: &Profile) -> Option<Self> {
        let needs_more = |name: &String| {
            let score = profile.links.tool(name);
            (score.successes == 0 && score.failures > 0)
                || Listing::find(&profile.facts, name).is_some_and(|it| !it.is_reader())
        };
        let is_turn = index % 24 == 23
            || (index.is_multiple_of(3) && profile.callable.iter().any(needs_more));
        let calls = (3 * profile.callable.len()).clamp(8, 150);
        (is_turn && !profile.callable.is_empty()).then_some(Self::Calls(calls))
    }
}

/// A step that has yet to be sent or answered.
#[derive(Clone)]
enum Planned {
    Call {
        tool: usize,
        arguments: Value,
        used: Vec<Used>,
        observe: bool,
    },
    Request {
        method: &'static str,
        params: Value,
        observe: bool,
    },
    /// Stands for the reads after a write, which can be chosen only once that has been answered.
    ReadsAfter {
        earlier: Vec<Planned>,
    },
}

pub struct Explorer<'a> {
    draft: ScriptDraft<'a>,
    tools: Vec<Listing<'a>>,
    bytes: Box<dyn Iterator<Item = u8> + Send>,
    goal: Goal,
    pool: Pool,
    /// What earlier sessions learned, and what this one has.
    links: Links,
    learned: Links,
    next_marker: u64,
    queue: VecDeque<Planned>,
    sent: Option<Planned>,
    /// The values that the latest call other than a read sent or got back.
    focus: Vec<Value>,
    /// The latest error of each tool.
    errors: Vec<String>,
    slow_tools: BTreeSet<usize>,
    calls: usize,
}

impl<'a> Explorer<'a> {
    /// None if no tool may be called.
    pub fn new(profile: &'a Profile, seed: u64, index: u64, goal: Goal) -> Option<Self> {
        let mut bytes = Box::new(seeded_bytes(seed, index));
        let mut choices = Choices::new(&Vec::from_iter(bytes.by_ref().take(BLOCK_BYTES)));
        let revision = newest(profile, false).or(newest(profile, true))?;
        let mut draft = ScriptDraft::new(profile, revision);
        draft.inventory = Inventory::new(profile, revision, &mut choices);
        draft.declare_all_capabilities();
        draft.open();
        let listed = &draft.inventory.tools;
        let tools: Vec<_> = listed.iter().map(|tool| Listing::of(tool.listing)).collect();
        (!tools.is_empty()).then(|| Self {
            errors: vec![String::new(); tools.len()],
            slow_tools: (0..tools.len()).filter(|it| draft.inventory.tools[*it].is_slow).collect(),
            queue: first_requests(&draft),
            draft,
            tools,
            bytes,
            goal,
            pool: Pool::default(),
            links: Links::clone(&profile.links),
            learned: Links::default(),
            // A store that outlives its process still holds the markers of other sessions.
            next_marker: choices.below(1 << 20) as u64 * 1000,
            sent: None,
            focus: Vec::new(),
            calls: 0,
        })
    }

    /// The steps so far. At first they are the opening of a session.
    pub fn steps(&self) -> &[Step] {
        &self.draft.steps
    }

    /// The script of the session, and what it taught.
    pub fn finish(self) -> (Script, Links) {
        (self.draft.finish(), self.learned)
    }

    /// None when the session has reached its goal.
    pub fn next_step(&mut self) -> Option<Step> {
        self.draft.choices = Choices::new(&Vec::from_iter(self.bytes.by_ref().take(BLOCK_BYTES)));
        let planned = loop {
            match self.queue.pop_front() {
                Some(Planned::ReadsAfter { earlier }) => {
                    let focus = self.focus.clone();
                    let mut reads = self.reads(&focus);
                    reads.retain(|read| !earlier.iter().any(|it| it.asks_the_same_as(read)));
                    self.queue.extend(earlier.into_iter().chain(reads));
                }
                Some(Planned::Call { tool, .. }) if self.slow_tools.contains(&tool) => {}
                Some(planned) => break planned,
                None if self.draft.steps.len() >= MAX_STEPS => return None,
                None => self.plan_call()?,
            }
        };
        let (method, params, observe) = match &planned {
            Planned::Call { tool, arguments, observe, .. } => (
                "tools/call",
                json!({"name": self.tools[*tool].name, "arguments": arguments}),
                *observe,
            ),
            Planned::Request { method, params, observe } => (*method, params.clone(), *observe),
            Planned::ReadsAfter { .. } => unreachable!("it was replaced above"),
        };
        let request = self.draft.request(method, params);
        self.draft.send_with_rounds("call.linked", request).observe = observe;
        self.draft.label_last_step();
        self.sent = Some(planned);
        self.draft.steps.last().cloned()
    }

    /// Takes in the reply to the last step, or null if none came. `fixture` is the path of this
    /// process's copy.
    pub fn learn(&mut self, reply: &Value, was_slow: bool, fixture: Option<&str>) {
        let worked = reply::worked(reply);
        match self.sent.take() {
            Some(Planned::Call { tool, arguments, used, observe }) => {
                if was_slow || reply.is_null() {
                    self.slow_tools.insert(tool);
                }
                self.count(tool, &used, reply);
                let mut values = self.values_sent(tool, &used);
                let listing = self.tools[tool].clone();
                values.extend(
                    worked
                        .then(|| self.values_in(reply, listing.name, &listing.nouns, fixture))
                        .into_iter()
                        .flatten(),
                );
                if !observe {
                    self.focus = values.iter().map(|it| it.value.clone()).collect();
                }
                if !worked {
                    return;
                }
                values.into_iter().for_each(|it| self.pool.add(it));
                if listing.says_idempotent() && !self.is_repeat() {
                    self.queue.push_front(Planned::Call {
                        tool,
                        arguments,
                        used: Vec::new(),
                        observe,
                    });
                }
            }
            Some(Planned::Request { method, params, .. }) => {
                let completed =
                    names::stems(params["argument"]["name"].as_str().unwrap_or_default());
                for mut known in self.values_in(reply, method, &[], fixture) {
                    if !completed.is_empty() {
                        (known.name, known.source) = (completed.clone(), completed.join(" "));
                    }
                    self.pool.add(known);
                }
            }
            _ => {}
        }
    }

    fn is_repeat(&self) -> bool {
        let mut params =
            self.draft.steps.iter().rev().map(|it| it.message().map(|it| &it["params"]));
        params.next() == params.next()
    }

    /// Queues one call, with reads around it if it may write. None if the goal is reached.
    fn plan_call(&mut self) -> Option<()> {
        if matches!(self.goal, Goal::Calls(most) if self.calls >= most) {
            return None;
        }
        self.calls += 1;
        let weights: Vec<_> = (0..self.tools.len()).map(|tool| (tool, self.weight(tool))).collect();
        let is_wanted = |(tool, weight): &(usize, usize)| *weight > 0 && self.is_unreached(*tool);
        if self.goal == Goal::ReachEachTool && !weights.iter().any(is_wanted) {
            return None;
        }
        let &(tool, _) = self.draft.choices.weighted(&weights, |(_, weight)| *weight)?;
        let call = self.fill(tool, None);
        // Reading around a call that will probably fail would use up the session.
        let is_promising = self.links.tool(self.tools[tool].name).failures < 3
            || self.links.tool(self.tools[tool].name).successes > 0;
        if self.tools[tool].is_reader() || !is_promising {
            self.queue.push_back(call);
            return Some(());
        }
        let Planned::Call { used, .. } = &call else { return None };
        let focus: Vec<_> =
            used.iter().filter_map(|it| Some(it.offered.as_ref()?.value.clone())).collect();
        let earlier = self.reads(&focus);
        if self.tools[tool].says_non_destructive() {
            self.queue.extend(earlier.iter().cloned());
        }
        self.queue.extend([call, Planned::ReadsAfter { earlier }]);
        Some(())
    }

    fn is_unreached(&self, tool: usize) -> bool {
        let score = self.learned.tool(self.tools[tool].name);
        score.successes == 0 && score.failures < TRIES_TO_REACH
    }

    /// Most calls go to the tools that have not succeeded. Those that create come first.
    fn weight(&self, tool: usize) -> usize {
        let listing = &self.tools[tool];
        let (ever, here) = (self.links.tool(listing.name), self.learned.tool(listing.name));
        let creates = if listing.verb == Verb::Create { 4 } else { 1 };
        match (ever.successes, here.successes) {
            _ if self.slow_tools.contains(&tool) => 0,
            (0, _) => creates * 240 / (1 + here.failures) / (1 + ever.failures / 60) + 1,
            (_, 0) => creates * 60 / (1 + here.failures) + 1,
            _ if listing.verb == Verb::Delete || listing.is_reader() => 6,
            _ => 12,
        }
    }

    fn fill(&mut self, tool: usize, focus: Option<&[Value]>) -> Planned {
        let listing = &self.tools[tool];
        let has_succeeded = self.links.tool(listing.name).successes > 0;
        let mut choices = Choices::new(&Vec::from_iter(self.bytes.by_ref().take(BLOCK_BYTES)));
        let is_awkward = focus.is_none()
            && has_succeeded
            && self.goal != Goal::ReachEachTool
            && choices.one_in(3);
        let mut filler = Filler {
            tool: listing,
            profile: self.draft.profile,
            pool: &self.pool,
            links: &self.links,
            choices: &mut choices,
            next_marker: &mut self.next_marker,
            error: &self.errors[tool],
            focus,
            is_awkward,
            used: Vec::new(),
        };
        let arguments = self.draft.inventory.arguments(tool).fill(listing.json, &mut filler);
        Planned::Call { tool, arguments, used: filler.used, observe: focus.is_some() }
    }

    /// One round of reading calls, aimed at the values in focus. Those without arguments come first.
    fn reads(&mut self, focus: &[Value]) -> Vec<Planned> {
        let is_usable = |tool: &usize| {
            let score = self.links.tool(self.tools[*tool].name);
            self.tools[*tool].is_reader()
                && (score.successes > 0 || score.failures < TRIES_TO_REACH)
        };
        let mut readers: Vec<_> = (0..self.tools.len()).filter(is_usable).collect();
        while readers.len() > READS_IN_A_ROUND {
            readers.remove(self.draft.choices.below(readers.len()));
        }
        let mut reads: Vec<_> =
            readers.into_iter().map(|tool| self.fill(tool, Some(focus))).collect();
        reads.sort_by_key(
            |it| !matches!(it, Planned::Call { arguments, .. } if *arguments == json!({})),
        );
        let uris = self.draft.inventory.known.uris.iter().take(RESOURCES_IN_A_ROUND);
        let read = |uri| Planned::Request {
            method: "resources/read",
            params: json!({"uri": uri}),
            observe: true,
        };
        reads.extend(uris.map(read));
        reads
    }

    /// An error that names some of the parameters or their values blames those alone.
    fn count(&mut self, tool: usize, used: &[Used], reply: &Value) {
        let score = Score::of(reply::worked(reply));
        let error = if score.failures > 0 { reply::text(reply) } else { String::new() };
        let is_named = |it: &&Used| {
            let value = it.offered.as_ref().map(|it| plain(&it.value)).filter(|it| it.len() > 1);
            let name = it.link.parameter.rsplit('.').next().unwrap_or_default();
            value.is_some_and(|it| error.contains(it.trim_start_matches("{fixture}")))
                || error.contains(name)
        };
        let mut counted: Vec<_> = used.iter().filter(is_named).collect();
        if counted.is_empty() {
            counted.extend(used);
        }
        for links in [&mut self.links, &mut self.learned] {
            links.count_call(self.tools[tool].name, score);
            counted.iter().for_each(|it| links.count_link(it.link.clone(), score));
        }
        if score.failures > 0 {
            self.errors[tool] = error;
        }
    }

    fn values_sent(&self, tool: usize, used: &[Used]) -> Vec<Known> {
        let (listing, step) = (&self.tools[tool], self.draft.steps.len() - 1);
        let known = |used: &Used| {
            let offered =
                used.offered.as_ref().filter(|it| !it.value.is_boolean() && !it.value.is_null())?;
            // A read accepts words that name nothing, and awkward text is sent only once.
            let text = offered.value.as_str().unwrap_or_default();
            let is_enclosed =
                marker::all_in(text).iter().any(|it| !marker::enclosed(it, text).is_empty());
            if is_enclosed || (listing.is_reader() && offered.step.is_none() && text.contains("zq"))
            {
                return None;
            }
            let mut members = used.link.parameter.rsplit('.').map(names::stems);
            let known = Known {
                value: offered.value.clone(),
                template: offered.template.clone(),
                name: members.next()?,
                context: members.flatten().chain(listing.nouns.iter().cloned()).collect(),
                source: format!("{} is sent {}", listing.name, used.link.parameter),
                step,
                is_ours: offered.is_ours,
            };
            Some(match kinds::table_created_by(text) {
                Some(table) => Known {
                    value: table.into(),
                    template: table.into(),
                    name: vec!["name".into()],
                    context: vec!["table".into()],
                    ..known
                },
                None => known,
            })
        };
        used.iter().filter_map(known).collect()
    }

    fn values_in(
        &self,
        reply: &Value,
        tool: &str,
        nouns: &[String],
        fixture: Option<&str>,
    ) -> Vec<Known> {
        let step = self.draft.steps.len() - 1;
        let label = self.draft.steps[step].label.as_deref().unwrap_or_default();
        let known = |found: reply::Found| {
            let inside =
                found.value.as_str().zip(fixture).and_then(|(text, copy)| text.strip_prefix(copy));
            let inside = inside
                .filter(|rest| !rest.contains(".."))
                .map(|rest| json!(format!("{{fixture}}{rest}")));
            let place = if found.name.is_empty() {
                found.context.last().cloned().unwrap_or_default()
            } else {
                found.name.join(" ")
            };
            let is_in_member = !found.name.is_empty() && !found.context.is_empty();
            Known {
                source: format!(
                    "{tool} returns {} {place}",
                    if is_in_member { found.context.join(" ") } else { String::new() }
                ),
                is_ours: inside.is_some(),
                template: inside.clone().unwrap_or_else(|| found.locator.hole(label)),
                value: inside.unwrap_or(found.value),
                context: found.context.iter().chain(nouns).cloned().collect(),
                name: found.name,
                step,
            }
        };
        reply::values(reply).into_iter().map(known).collect()
    }
}

impl Planned {
    fn asks_the_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Call { tool, arguments, .. },
                Self::Call { tool: same, arguments: equal, .. },
            ) => (tool, arguments) == (same, equal),
            (Self::Request { params, .. }, Self::Request { params: equal, .. }) => params == equal,
            _ => false,
        }
    }
}

/// Asks for the values that the server offers unprompted: its resources, and its completions.
fn first_requests(draft: &ScriptDraft<'_>) -> VecDeque<Planned> {
    let inventory = &draft.inventory;
    let of_prompts = inventory.prompts.iter().flat_map(|prompt| {
        let arguments = prompt["arguments"].as_array().into_iter().flatten();
        let reference = json!({"type": "ref/prompt", "name": prompt["name"]});
        arguments.filter_map(move |it| Some((reference.clone(), it["name"].as_str()?)))
    });
    let of_templates = inventory.templates.iter().flat_map(|uri| {
        let variables = uri.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        variables.map(move |name| (json!({"type": "ref/resource", "uri": uri}), name))
    });
    let completions = of_prompts.chain(of_templates).filter(|_| inventory.declares("completions"));
    let completions = completions.take(MAX_COMPLETIONS).map(|(reference, name)| {
        ("completion/complete", json!({"ref": reference, "argument": {"name": name, "value": ""}}))
    });
    let resources = inventory.declares("resources").then_some(("resources/list", Value::Null));
    completions
        .chain(resources)
        .map(|(method, params)| Planned::Request { method, params, observe: false })
        .collect()
}
