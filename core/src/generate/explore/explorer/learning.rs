//! Learns from each answer: the values that it gave, and the links that worked.

use super::Explorer;
use crate::generate::explore::blame;
use crate::generate::explore::candidates::NEW;
use crate::generate::explore::filler::Used;
use crate::generate::explore::goal::Goal;
use crate::generate::explore::harvest::Answered;
use crate::generate::explore::planned::{Planned, PlannedCall};
use crate::generate::explore::pool::Wanted;
use crate::links::{Link, Score, Source};
use crate::script::Step;
use crate::tools::{names, reply};
use serde_json::Value;

const MOST_REPETITIONS: usize = 8;
/// Each session sends a parameter a new marker, until the run has sent it this many.
const TURNS_FOR_NEW_MARKER: usize = 8;

impl Explorer<'_> {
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
        let is_first_success = worked && self.learned.tool(tool.name).successes == 0;
        if is_first_success {
            self.note_unvaried(&call);
        }
        if is_first_success && !tool.is_reader() {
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
            let stores_marker = call.variant.is_none() && call.stores_text(&tool);
            if worked && !tool.is_reader() && self.focus.len() > 1 && stores_marker {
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
            if call.variant.is_none() && !call.observe && self.comparison.is_empty() {
                self.comparison = self.variants_of(&call).without_and_with();
            }
            if tool.says_idempotent() && !is_repeat {
                self.queue.push_front(Planned::Call(call.again()));
            }
        }
    }

    /// Notes which parameters of a call that worked are due to get a new value: a marker, or a number
    /// that they have not had. An optional parameter that the call left out counts too.
    fn note_unvaried(&mut self, call: &PlannedCall) {
        let tool = &self.tools[call.tool];
        // A random id that is stored as a label would hide what the tool's annotation is about.
        let is_wanted = |it: &&Used| {
            self.goal != Goal::ReachEachTool
                || (!tool.is_reader()
                    && (tool.says_idempotent() || tool.says_non_destructive())
                    && it.offered.as_ref().is_some_and(|it| !it.is_ours)
                    && !Wanted::new(tool, &it.link.parameter, "").is_id())
        };
        let unmarked = call.used.iter().filter(|it| it.new_marker().is_none());
        for Used { link, .. } in unmarked.filter(is_wanted) {
            let new = Link { source: Source::Own(NEW.to_owned()), ..link.clone() };
            if self.links.score(&new).tries() < TURNS_FOR_NEW_MARKER {
                self.unvaried[call.tool].insert(new.parameter);
            }
        }
    }

    fn is_repeat(&self) -> bool {
        let mut params = self.draft.steps.iter().rev().map(Step::params);
        params.next() == params.next()
    }

    /// Counts the call for its tool and for the links that it used.
    fn count(&mut self, call: &PlannedCall, reply: &Value, worked: bool, answered: &Answered<'_>) {
        let links_of = |used: Vec<&Used>| Vec::from_iter(used.iter().map(|it| it.link.clone()));
        let counted = match &call.variant {
            // Its other values are known to work, so it says nothing about their sources.
            Some(link) => vec![link.clone()],
            None if worked => links_of(call.used.iter().collect()),
            None => {
                let error = reply::text(reply);
                let at_fault = blame::parameters_at_fault(&call.used, &error);
                if let [blamed] = at_fault[..] {
                    blame::learn(blamed, &call.used, &error, answered, &mut self.pool);
                }
                self.errors[call.tool] = error;
                links_of(at_fault)
            }
        };
        for links in [&mut self.links, &mut self.learned] {
            links.count_call(answered.name, Score::of(worked));
            counted.iter().for_each(|link| links.count_link(link.clone(), Score::of(worked)));
        }
    }
}
