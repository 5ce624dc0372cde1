//! Sends a write that worked again, with one of its words changed or an optional parameter left out.
//!
//! Most of the effort of testing a tool goes into finding a call that works. So each such call is
//! followed by the texts that its parameters have not had yet.

use super::filler::Used;
use super::goal::Goal;
use super::kinds::{self, AWKWARD_TEXTS, COMBINED_TEXTS};
use super::planned::PlannedCall;
use super::pool::Wanted;
use crate::generate::choices::Choices;
use crate::links::{LEFT_OUT, Link, Links, Score, Source};
use crate::tools::listing::Listing;
use crate::tools::marker;
use serde_json::Value;

/// A call may succeed and still store nothing, so this many sessions send each variant.
const TURNS: usize = 4;

pub struct Variants<'a> {
    pub write: &'a PlannedCall,
    pub tool: &'a Listing<'a>,
    pub goal: Goal,
    /// What the run has learned, and the part of it that this session has.
    pub links: &'a Links,
    pub learned: &'a Links,
    pub choices: &'a mut Choices,
    pub next_marker: &'a mut u64,
}

impl Variants<'_> {
    /// The calls to send next, in this order. A lost key shows only beside the write just before it.
    pub fn calls(mut self) -> Vec<PlannedCall> {
        let new = self.write.used.iter().filter_map(|it| Some((it, it.new_marker()?)));
        let new = Vec::from_iter(new);
        let mut calls = Vec::from_iter(self.overwriting(&new));
        calls.extend(self.with_other_values());
        calls.extend(self.with_an_amount());
        if self.goal != Goal::ReachEachTool {
            calls.splice(0..0, self.with_prototype_key(&new));
            let (write, tool) = (self.write, self.tool);
            let stored = new.iter().filter(|it| kinds::is_stored_text(&wanted(tool, it.0)));
            for &(used, marker) in stored {
                let due = (0..COMBINED_TEXTS).map(|it| (it, link(used, &it.to_string())));
                for (index, link) in Vec::from_iter(due.filter(|(_, link)| self.is_due(link))) {
                    let changes = self.changes_for_text(&new, marker, &AWKWARD_TEXTS[index]);
                    calls.push(write.variant(link, &changes));
                }
            }
        }
        calls
    }

    /// Shows whether the tool needs an optional parameter that it has only ever failed without: the
    /// call without it, and then the call with it.
    pub fn without_and_with(mut self) -> Vec<PlannedCall> {
        let write = self.write;
        let left_out = |it: &Used| Link { source: Source::Own(LEFT_OUT.into()), ..it.link.clone() };
        let seems_needed = |used: &&Used| {
            let score = self.links.score(&left_out(used));
            used.offered.is_none()
                && (score.successes == 0 && score.failures > 0)
                && self.is_due(&link(used, "with"))
        };
        let Some(used) = write.used.iter().find(seems_needed) else { return Vec::new() };
        let markers = write.used.iter().filter_map(Used::new_marker);
        let changes = Vec::from_iter(markers.map(|it| (it.into(), self.new_marker().into())));
        let with = write.variant(link(used, "with"), &changes);
        let without = write.variant(left_out(used), &changes);
        vec![without.without(&used.link.parameter), with]
    }

    /// Shows whether a tool that says it only adds puts a second item in the place of the first.
    fn overwriting(&mut self, new: &[(&Used, &str)]) -> Option<PlannedCall> {
        let &(used, marker) = self.choices.pick(new)?;
        let successes = self.learned.tool(self.tool.name).successes;
        let is_first = successes <= 1 + usize::from(self.tool.says_idempotent());
        let changes = [(marker.into(), self.new_marker().into())];
        let is_turn = self.tool.says_non_destructive()
            && (is_first || self.choices.one_in(4))
            && self.write.used.len() > 1;
        is_turn.then(|| self.write.variant(link(used, "word"), &changes))
    }

    /// Shows whether such a tool puts one number, choice or date in the place of another. It
    /// returns to the first value, which a maximum or a minimum would not follow.
    fn with_other_values(&mut self) -> Vec<PlannedCall> {
        let is_due = |used: &&Used| {
            self.tool.says_non_destructive()
                && used.others.is_some()
                && self.is_due(&link(used, "value"))
        };
        let due = Vec::from_iter(self.write.used.iter().filter(is_due));
        let Some(&used) = self.choices.pick(&due) else { return Vec::new() };
        let variant = || self.write.variant(link(used, "value"), &[]);
        let values = used.others.iter().flat_map(|[first, second]| [first, second, first]);
        values.map(|it| variant().with(&used.link.parameter, it)).collect()
    }

    /// Shows whether a tool that says it is idempotent adds a number to a sum. A sum that rises by
    /// one would look like a counter of calls.
    fn with_an_amount(&mut self) -> Option<PlannedCall> {
        let numbers = self.write.used.iter().filter_map(|it| Some((it, &it.others.as_ref()?[1])));
        let is_due = |(used, greatest): &(&Used, &Value)| {
            self.tool.says_idempotent()
                && greatest.is_number()
                && self.is_due(&link(used, "amount"))
        };
        let due = Vec::from_iter(numbers.filter(is_due));
        let &(used, amount) = self.choices.pick(&due)?;
        Some(self.write.variant(link(used, "amount"), &[]).with(&used.link.parameter, amount))
    }

    fn with_prototype_key(&mut self, new: &[(&Used, &str)]) -> Option<PlannedCall> {
        let due = Vec::from_iter(new.iter().filter(|(used, _)| self.is_due(&link(used, "key"))));
        let any = self.choices.pick(new).filter(|_| self.choices.one_in(4));
        let &(used, marker) = self.choices.pick(&due).copied().or(any)?;
        let changes = [(marker.into(), marker::PROTOTYPE_KEYS[0].into())];
        Some(self.write.variant(link(used, "key"), &changes))
    }

    /// Puts the text in place of `marker`. The other markers are new too, since a tool may refuse a
    /// name that is taken.
    fn changes_for_text(
        &mut self,
        new: &[(&Used, &str)],
        marker: &str,
        text: &str,
    ) -> Vec<(Value, Value)> {
        let searched =
            self.write.used.iter().filter(|it| kinds::is_search_term(&wanted(self.tool, it)));
        let searched =
            searched.filter_map(|it| it.offered.as_ref()).filter(|it| it.value.is_string());
        // An edit has replaced what it looked for. So the next one looks for the marker that the
        // edit put there, and leaves that in place for the one after it.
        let mut changes = Vec::from_iter(searched.map(|it| (it.template.clone(), marker.into())));
        let kept = if changes.is_empty() { String::new() } else { format!("{marker} ") };
        changes.push((marker.into(), (kept + &marker::enclose(&self.new_marker(), text)).into()));
        changes.extend(new.iter().map(|(_, other)| ((*other).into(), self.new_marker().into())));
        changes
    }

    fn is_due(&self, link: &Link) -> bool {
        self.learned.score(link) == Score::default() && self.links.score(link).tries() < TURNS
    }

    fn new_marker(&mut self) -> String {
        *self.next_marker += 1;
        marker::numbered(*self.next_marker)
    }
}

fn wanted(tool: &Listing<'_>, used: &Used) -> Wanted {
    Wanted::new(tool, &used.link.parameter, "")
}

/// What the turns of one variant of one parameter are counted under.
fn link(used: &Used, variant: &str) -> Link {
    Link { source: Source::Own(format!("variant {variant}")), ..used.link.clone() }
}
