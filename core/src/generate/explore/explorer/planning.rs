//! Decides which tool to call next, and which reads go around the call.

use super::Explorer;
use crate::generate::choices::{BLOCK_BYTES, Choices};
use crate::generate::explore::filler::{Filler, Oddity, Used};
use crate::generate::explore::goal::Goal;
use crate::generate::explore::planned::{Planned, PlannedCall};
use crate::generate::explore::variants::Variants;
use crate::links::Score;
use crate::tools::listing::Listing;
use crate::tools::names::Verb;
use serde_json::{Value, json};

/// The most reading tools, and the most listed resources, in one round of reads.
const READS_IN_A_ROUND: usize = 6;
const RESOURCES_IN_A_ROUND: usize = 2;
/// A tool is given up when it has had this many turns since any tool first succeeded.
const TRIES_TO_REACH: usize = 10;

impl Explorer<'_> {
    /// Queues one call, with reads around it if it may write. None if the goal is reached.
    pub(super) fn plan_call(&mut self) -> Option<()> {
        if matches!(self.goal, Goal::Calls(most) if self.calls >= most) {
            return None;
        }
        let weights: Vec<_> = (0..self.tools.len()).map(|tool| (tool, self.weight(tool))).collect();
        let is_wanted = |(tool, weight): &(usize, usize)| {
            *weight > 0 && (self.is_unreached(*tool) || !self.unvaried[*tool].is_empty())
        };
        if self.goal == Goal::ReachEachTool && !weights.iter().any(is_wanted) {
            return None;
        }
        let &(tool, _) = self.draft.choices.weighted(&weights, |(_, weight)| *weight)?;
        self.latest_tool = Some(tool);
        let unvaried = self.unvaried[tool].pop_first();
        let oddity = unvaried.as_deref().map(Oddity::NewValue);
        let call = self.fill(tool, None, oddity);
        self.tries[tool] += 1;
        let is_new = |it: &Used| {
            let is_number =
                it.offered.as_ref().is_some_and(|it| it.value.is_number() && !it.is_from_pool);
            unvaried.as_ref() == Some(&it.link.parameter)
                && (it.new_marker().is_some()
                    || (is_number && self.links.score(&it.link).tries() == 0))
        };
        if (call.lacks_id && !self.draft.choices.one_in(4))
            || (unvaried.is_some() && !call.used.iter().any(is_new))
        {
            return Some(());
        }
        self.calls += 1;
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
    pub(super) fn plan_repetition(&mut self) -> Option<()> {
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
            earlier = self.reads(&focus, |tool| matches!(tool.verb, Verb::Get | Verb::List));
            self.queue.extend(earlier.iter().cloned());
        }
        self.queue.extend([Planned::Call(call), Planned::ReadsAfter { earlier }]);
    }

    /// Queues the reads that show what a write did, and then the next variant of that write.
    pub(super) fn plan_reads_after(&mut self, mut reads: Vec<Planned>) {
        let write = self.last_write.take();
        // Most failures are wrong guesses, and reading after each would use up the session.
        if write.is_some() || self.draft.choices.one_in(2) {
            for read in self.reads(&self.focus.clone(), |_| true) {
                if !reads.iter().any(|it| it.asks_the_same_as(&read)) {
                    reads.push(read);
                }
            }
            self.queue.extend(reads.iter().cloned());
        }
        if let Some(write) = write.filter(|it| it.variant.is_none()) {
            let variants = self.variants_of(&write).calls();
            self.variants = variants.into_iter().map(|it| (it, reads.clone())).collect();
        }
        if let Some((variant, earlier)) = self.variants.pop_front() {
            self.queue.extend([Planned::Call(variant), Planned::ReadsAfter { earlier }]);
        }
    }

    pub(super) fn variants_of<'s>(&'s mut self, write: &'s PlannedCall) -> Variants<'s> {
        Variants {
            write,
            tool: &self.tools[write.tool],
            goal: self.goal,
            links: &self.links,
            learned: &self.learned,
            choices: &mut self.draft.choices,
            next_marker: &mut self.next_marker,
        }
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
            _ if !self.unvaried[tool].is_empty() => 60,
            _ if listing.verb == Verb::Delete || listing.is_reader() => 6,
            // A tool that seldom succeeds has had the fewest awkward values.
            (_, _) => 8 + 120 / (3 + ever.successes),
        }
    }

    /// Without an `oddity`, a call that is not a read of `focus` may get one by chance.
    fn fill(
        &mut self,
        tool: usize,
        focus: Option<&[Value]>,
        oddity: Option<Oddity<'_>>,
    ) -> PlannedCall {
        let listing = &self.tools[tool];
        let has_succeeded = self.links.tool(listing.name).successes > 0;
        let mut choices = Choices::new(&Vec::from_iter(self.bytes.by_ref().take(BLOCK_BYTES)));
        let is_awkward = focus.is_none()
            && has_succeeded
            && self.goal != Goal::ReachEachTool
            && !choices.one_in(3);
        let drawn = is_awkward.then(|| match listing.is_reader() {
            true => choices.one_of([Oddity::PrototypeKey, Oddity::Handles]),
            false => {
                choices.one_of([Oddity::Text, Oddity::Text, Oddity::PrototypeKey, Oddity::Handles])
            }
        });
        let oddity = oddity.or(drawn);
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
        PlannedCall { tool, arguments, used, observe: focus.is_some(), lacks_id, variant: None }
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
            readers.into_iter().map(|tool| self.fill(tool, Some(focus), None)).collect();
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
}
