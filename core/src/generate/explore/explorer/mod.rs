//! One session of tool calls, each of which depends on the answers before it.
//!
//! A call that writes is put between two rounds of reading calls, so that the checks in
//! [`crate::tools`] can see what it did.

mod learning;
mod planning;

use super::goal::Goal;
use super::planned::{Planned, PlannedCall, first_requests};
use super::pool::Pool;
use crate::generate::choices::{BLOCK_BYTES, Choices, seeded_bytes};
use crate::generate::draft::ScriptDraft;
use crate::generate::inventory::Inventory;
use crate::generate::opening::newest;
use crate::links::Links;
use crate::profile::Profile;
use crate::script::{Script, Step};
use crate::tools::listing::Listing;
use serde_json::{Value, json};
use std::collections::{BTreeSet, VecDeque};

const STEPS_FOR_EACH_TOOL: usize = 40;
const MAX_STEPS: usize = 1500;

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
    /// The variants of a write that have yet to be sent, each with the reads to ask again after it.
    variants: VecDeque<(PlannedCall, Vec<Planned>)>,
    /// A call without an optional parameter and the same with it, to send when the queue is empty.
    comparison: Vec<PlannedCall>,
    /// For each tool, the parameters that are due to get a new value.
    unvaried: Vec<BTreeSet<String>>,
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
            unvaried: vec![BTreeSet::new(); tools.len()],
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
            variants: VecDeque::new(),
            comparison: Vec::new(),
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
                None if !self.comparison.is_empty() => {
                    self.queue.extend(self.comparison.drain(..).map(Planned::Call));
                }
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
}
