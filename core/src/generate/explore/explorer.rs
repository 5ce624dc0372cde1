//! Decides which tool to call next, and learns from each answer.
//!
//! A call that writes is put between two rounds of reading calls, so that the checks in
//! [`crate::tools`] can see what it did.

use super::blame;
use super::filler::{Filler, Oddity, Used};
use super::goal::Goal;
use super::harvest::Answered;
use super::planned::{Planned, PlannedCall, first_requests};
use super::pool::Pool;
use crate::generate::choices::{BLOCK_BYTES, Choices, seeded_bytes};
use crate::generate::draft::ScriptDraft;
use crate::generate::inventory::Inventory;
use crate::generate::opening::newest;
use crate::links::{Links, Score, Source};
use crate::profile::Profile;
use crate::script::{Script, Step};
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use crate::tools::{marker, reply};
use serde_json::{Value, json};
use std::collections::{BTreeSet, VecDeque};

/// The most reading tools, and the most listed resources, in one round of reads.
const READS_IN_A_ROUND: usize = 6;
const RESOURCES_IN_A_ROUND: usize = 2;
const STEPS_FOR_EACH_TOOL: usize = 40;
const MOST_REPETITIONS: usize = 8;
const MAX_STEPS: usize = 1500;
/// A tool is given up when it has had this many turns since any tool first succeeded.
const TRIES_TO_REACH: usize = 10;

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
    /// The tool of the latest call that was not planned as a read.
    latest_tool: Option<usize>,
    /// The values that the latest call other than a read sent or got back.
    focus: Vec<Value>,
    /// That call, if it worked.
    last_write: Option<PlannedCall>,
    /// The first call that worked of each tool that says it only adds. The session ends by sending
    /// these again, now that there is something for them to overwrite.
    first_additions: Vec<PlannedCall>,
    /// The values of the latest write that stored new text, and said or was told where.
    stored: Vec<Value>,
    /// The latest error of each tool.
    errors: Vec<String>,
    /// Each tool's turns since any tool first succeeded.
    tries: Vec<usize>,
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
            tries: vec![0; tools.len()],
            errors: vec![String::new(); tools.len()],
            slow_tools: (0..tools.len()).filter(|it| draft.answers_late(*it)).collect(),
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
            latest_tool: None,
            focus: Vec::new(),
            last_write: None,
            stored: Vec::new(),
            first_additions: Vec::new(),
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
        let most_steps = MAX_STEPS.min(STEPS_FOR_EACH_TOOL * (4 + self.tools.len()));
        let planned = loop {
            match self.queue.pop_front() {
                Some(Planned::ReadsAfter { earlier }) => self.plan_reads_after(earlier),
                Some(Planned::Call(call)) if self.slow_tools.contains(&call.tool) => {}
                Some(planned) => break planned,
                None if self.draft.steps.len() >= most_steps => self.plan_repetition()?,
                None => self.plan_call().or_else(|| self.plan_repetition())?,
            }
        };
        let (method, params, observe) = match &planned {
            Planned::Call(call) => {
                let mut params = json!({"name": self.tools[call.tool].name});
                if !call.arguments.is_null() {
                    params["arguments"] = call.arguments.clone();
                }
                ("tools/call", params, call.observe)
            }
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
        let step = self.draft.steps.len() - 1;
        let label = &self.draft.steps[step].label.clone().unwrap_or_default();
        let answered = Answered { name: "", nouns: &[], is_reader: true, step, label, fixture };
        match self.sent.take() {
            Some(Planned::Call(call)) => {
                if was_slow || reply.is_null() {
                    self.slow_tools.insert(call.tool);
                }
                self.learn_from_call(call, reply, answered);
            }
            Some(Planned::Request { method, params, .. }) => {
                let completed = params["argument"]["name"].as_str();
                for mut known in (Answered { name: method, ..answered }).values_returned(reply) {
                    if let Some(name) = completed {
                        known.name = names::stems(name);
                        known.source = Source::Returned { tool: method.into(), place: name.into() };
                    }
                    self.pool.add(known);
                }
            }
            _ => {}
        }
    }

    fn learn_from_call(&mut self, call: PlannedCall, reply: &Value, answered: Answered<'_>) {
        let (worked, tool) = (reply::worked(reply), self.tools[call.tool].clone());
        let answered = answered.by(&tool);
        if worked && !tool.is_reader() && self.learned.tool(tool.name).successes == 0 {
            self.tries.fill(0);
            if tool.says_non_destructive() && self.first_additions.len() < MOST_REPETITIONS {
                self.first_additions.push(call.clone());
            }
        }
        self.count(&call, reply, worked, &answered);
        let mut values = if worked { answered.values_returned(reply) } else { Vec::new() };
        values.splice(0..0, call.used.iter().filter_map(|it| answered.value_sent(it)));
        let is_repeat = self.is_repeat();
        if !call.observe && !is_repeat {
            self.focus = values.iter().map(|it| it.value.clone()).collect();
            self.last_write = worked.then(|| call.clone());
            if worked && !tool.is_reader() && self.focus.len() > 1 && call.stores_text(&tool) {
                self.stored.clone_from(&self.focus);
            }
        }
        if worked {
            for known in values {
                self.pool.add(known);
            }
            if !tool.is_reader() {
                let sent = call.used.iter().filter_map(|it| Some(&it.offered.as_ref()?.value));
                self.pool.note_write(tool.verb, sent.cloned().collect());
            }
            if tool.says_idempotent() && !is_repeat {
                self.queue.push_front(Planned::Call(call.again()));
            }
        }
    }

    /// Queues the reads that show what a write did. Some writes then come again with one word
    /// changed, which shows whether the second overwrites the first, or whether that word gets lost.
    fn plan_reads_after(&mut self, mut reads: Vec<Planned>) {
        // Most failures are wrong guesses, and reading after each would use up the session.
        if self.last_write.is_none() && !self.draft.choices.one_in(2) {
            return;
        }
        for read in self.reads(&self.focus.clone(), |_| true) {
            if !reads.iter().any(|it| it.asks_the_same_as(&read)) {
                reads.push(read);
            }
        }
        self.queue.extend(reads.iter().cloned());
        if let Some(variant) = self.last_write.take().and_then(|write| self.variant_of(&write)) {
            self.queue.extend([Planned::Call(variant), Planned::ReadsAfter { earlier: reads }]);
        }
    }

    fn variant_of(&mut self, write: &PlannedCall) -> Option<PlannedCall> {
        let (tool, choices) = (&self.tools[write.tool], &mut self.draft.choices);
        let markers: Vec<_> = write.used.iter().filter_map(Used::new_marker).collect();
        let marker = choices.pick(&markers)?;
        let is_first =
            self.learned.tool(tool.name).successes <= 1 + usize::from(tool.says_idempotent());
        self.next_marker += 1;
        if tool.says_non_destructive() && (is_first || choices.one_in(4)) && markers.len() > 1 {
            return write.with_word(marker, &marker::numbered(self.next_marker));
        }
        let is_turn = self.goal != Goal::ReachEachTool && choices.one_in(2);
        is_turn.then(|| write.with_word(marker, marker::PROTOTYPE_KEYS[0]))?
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
        self.latest_tool = Some(tool);
        let call = self.fill(tool, None);
        self.tries[tool] += 1;
        if call.lacks_id && !self.draft.choices.one_in(4) {
            self.calls -= 1;
            return Some(());
        }
        // Reading around a call that will probably fail would use up the session.
        let is_promising = self.links.tool(self.tools[tool].name).failures < 3
            || self.links.tool(self.tools[tool].name).successes > 0;
        let is_first = self.learned.tool(self.tools[tool].name) == Score::default();
        if call.arguments == json!({}) && (is_first || self.draft.choices.one_in(8)) {
            self.queue
                .push_back(Planned::Call(PlannedCall { arguments: Value::Null, ..call.again() }));
        }
        if self.tools[tool].is_reader() || !is_promising {
            self.queue.push_back(Planned::Call(call));
            return Some(());
        }
        self.queue_between_reads(call);
        Some(())
    }

    /// None if no call is left to repeat.
    fn plan_repetition(&mut self) -> Option<()> {
        let call = self.first_additions.pop()?;
        self.latest_tool = Some(call.tool);
        self.queue_between_reads(call);
        Some(())
    }

    fn queue_between_reads(&mut self, call: PlannedCall) {
        let mut earlier = Vec::new();
        if self.tools[call.tool].says_non_destructive() {
            let offered = call.used.iter().filter_map(|it| it.offered.as_ref());
            let focus = self.pool.with_related(offered.map(|it| it.value.clone()).collect());
            earlier = self.reads(&focus, |tool| tool.verb == Verb::Get);
            self.queue.extend(earlier.iter().cloned());
        }
        self.queue.extend([Planned::Call(call), Planned::ReadsAfter { earlier }]);
    }

    fn is_unreached(&self, tool: usize) -> bool {
        self.learned.tool(self.tools[tool].name).successes == 0 && self.tries[tool] < TRIES_TO_REACH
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
            // A tool that seldom succeeds has had the fewest awkward values.
            (_, _) => 8 + 120 / (3 + ever.successes),
        }
    }

    fn fill(&mut self, tool: usize, focus: Option<&[Value]>) -> PlannedCall {
        let listing = &self.tools[tool];
        let has_succeeded = self.links.tool(listing.name).successes > 0;
        let mut choices = Choices::new(&Vec::from_iter(self.bytes.by_ref().take(BLOCK_BYTES)));
        let is_awkward = focus.is_none()
            && has_succeeded
            && self.goal != Goal::ReachEachTool
            && !choices.one_in(3);
        let oddity = is_awkward.then(|| match listing.is_reader() {
            true => choices.one_of([Oddity::PrototypeKey, Oddity::Handles]),
            false => {
                choices.one_of([Oddity::Text, Oddity::Text, Oddity::PrototypeKey, Oddity::Handles])
            }
        });
        let is_aimed = focus.is_none()
            && !listing.is_reader()
            && listing.verb != Verb::Create
            && oddity != Some(Oddity::Handles)
            && !choices.one_in(3);
        let mut filler = Filler {
            tool: listing,
            profile: self.draft.profile,
            pool: &self.pool,
            links: &self.links,
            choices: &mut choices,
            next_marker: &mut self.next_marker,
            error: &self.errors[tool],
            focus: if is_aimed { &self.stored } else { focus.unwrap_or_default() },
            reads_back: focus.is_some(),
            oddity,
            has_odd_key: false,
            used: Vec::new(),
            lacks_id: false,
        };
        let arguments = self.draft.inventory.arguments(tool).fill(listing.json, &mut filler);
        let Filler { used, lacks_id, .. } = filler;
        PlannedCall { tool, arguments, used, observe: focus.is_some(), lacks_id }
    }

    /// One round of reading calls, aimed at the values in focus. Those without arguments come first.
    fn reads(&mut self, focus: &[Value], is_wanted: fn(&Listing<'_>) -> bool) -> Vec<Planned> {
        let is_usable = |tool: &usize| {
            let score = self.links.tool(self.tools[*tool].name);
            self.tools[*tool].is_reader()
                && is_wanted(&self.tools[*tool])
                && (score.successes > 0
                    || self.learned.tool(self.tools[*tool].name).failures < TRIES_TO_REACH)
        };
        let mut readers: Vec<_> = (0..self.tools.len()).filter(is_usable).collect();
        // The tools whose names share a word with the writing tool's are the likeliest to show it.
        let written = self.latest_tool.map_or(&[][..], |tool| &self.tools[tool].nouns);
        readers.sort_by_cached_key(|tool| {
            let is_unrelated = self.tools[*tool].nouns.iter().all(|it| !written.contains(it));
            self.draft.choices.below(100) + 70 * usize::from(is_unrelated)
        });
        readers.truncate(READS_IN_A_ROUND);
        let mut reads: Vec<_> =
            readers.into_iter().map(|tool| self.fill(tool, Some(focus))).collect();
        reads.retain(|it| !it.lacks_id);
        reads.sort_by_key(|it| it.arguments != json!({}));
        let uris = self.draft.inventory.known.uris.iter().take(RESOURCES_IN_A_ROUND);
        let read = |uri| Planned::Request {
            method: "resources/read",
            params: json!({"uri": uri}),
            observe: true,
        };
        reads.into_iter().map(Planned::Call).chain(uris.map(read)).collect()
    }

    /// Counts the call for its tool and for the links that it used.
    fn count(&mut self, call: &PlannedCall, reply: &Value, worked: bool, answered: &Answered<'_>) {
        let mut counted = Vec::from_iter(&call.used);
        if !worked {
            let error = reply::text(reply);
            counted = blame::parameters_at_fault(&call.used, &error);
            if let [blamed] = counted[..] {
                blame::learn(blamed, &call.used, &error, answered, &mut self.pool);
            }
            self.errors[call.tool] = error;
        }
        for links in [&mut self.links, &mut self.learned] {
            links.count_call(answered.name, Score::of(worked));
            counted.iter().for_each(|it| links.count_link(it.link.clone(), Score::of(worked)));
        }
    }
}
