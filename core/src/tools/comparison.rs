//! Checks on tools that compare runs of a script with runs of a variant of it.

use super::breach::{Accusation, Verdicts};
use super::call::Call;
use super::listing::Listing;
use super::observation::{Comparison, Observation, compare, paths_that_differ};
use super::state_change::{self, Conclusion, Counters};
use crate::script::{Action, Step};
use crate::trace::Trace;
use mcp_lockstep_model::{Event, Facts};
use mcp_lockstep_spec::{Rule, rules};
use serde_json::Value;
use std::collections::BTreeSet;

/// Something that a server promises of its tools, and that one run cannot decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contract {
    /// The state is the same without the calls of read-only tools.
    ReadOnly,
    /// The state is the same without the second of two equal calls of an idempotent tool.
    Idempotent,
    /// Two writes at once end as one of their two orders does.
    ConcurrentWrites,
}

/// A script's steps in another order, or with some left out or repeated.
pub type Variant = Vec<Step>;

impl Contract {
    pub const ALL: [Self; 3] = [Self::ReadOnly, Self::Idempotent, Self::ConcurrentWrites];

    pub fn rule(self) -> &'static Rule {
        match self {
            Self::ReadOnly => &rules::TOOLS_READ_ONLY,
            Self::Idempotent => &rules::TOOLS_IDEMPOTENT,
            Self::ConcurrentWrites => &rules::TOOLS_CONCURRENT_WRITES,
        }
    }

    /// The steps whose effect is in question.
    pub fn subjects(self, steps: &[&Step], facts: &Facts) -> Vec<usize> {
        let needed: BTreeSet<_> = steps.iter().flat_map(|step| step.needs()).collect();
        let is_subject = |index: &usize| {
            let step = steps[*index];
            let Some(tool) = (!step.observe).then(|| called_tool(step, facts)).flatten() else {
                return false;
            };
            let can_go = step.label.as_deref().is_none_or(|label| !needed.contains(label));
            let previous = index.checked_sub(1).and_then(|previous| call_params(steps[previous]));
            match self {
                Self::ReadOnly => tool.says_read_only() && can_go,
                Self::Idempotent => {
                    tool.says_idempotent() && can_go && previous == call_params(step)
                }
                Self::ConcurrentWrites => !step.wait,
            }
        };
        (0..steps.len()).filter(is_subject).collect()
    }

    /// What to compare the script with. Empty if the script does not put the contract to the test.
    /// For an annotation, the second variant is a control that shows what merely counts calls.
    pub fn variants(self, steps: &[&Step], facts: &Facts) -> Vec<Variant> {
        let subjects = self.subjects(steps, facts);
        let without = || {
            let kept = steps.iter().enumerate().filter(|(index, _)| !subjects.contains(index));
            kept.map(|(_, step)| Step::clone(step)).collect()
        };
        match (self, &subjects[..]) {
            (_, []) => Vec::new(),
            (Self::ReadOnly, _) => vec![without(), doubled(steps, &subjects)],
            (Self::Idempotent, _) => vec![without(), doubled(steps, &[])],
            (Self::ConcurrentWrites, &[first, second]) if are_awaited(steps, first, second) => {
                let sent = steps.iter().filter(|step| !matches!(step.action, Action::Await(_)));
                let in_order: Variant =
                    sent.map(|&step| Step { wait: true, ..step.clone() }).collect();
                let mut reversed = in_order.clone();
                reversed.swap(first, second);
                vec![in_order, reversed]
            }
            (Self::ConcurrentWrites, _) => Vec::new(),
        }
    }

    /// `as_written` and each of `variants` hold the traces of equal runs.
    pub fn judge(
        self,
        steps: &[&Step],
        as_written: &[Trace],
        variants: &[&[Trace]],
        facts: &Facts,
    ) -> Verdicts {
        let mut verdicts = Verdicts::default();
        let calls = Call::all_in(&as_written[0], facts);
        let subjects = self.subjects(steps, facts);
        let subjects: Vec<_> = calls.iter().filter(|call| subjects.contains(&call.step)).collect();
        // A crash or a hang is reported as such, and leaves nothing to compare.
        let is_whole = |trace: &Trace| {
            trace.judgement.violations.iter().all(|it| !it.is_death() && !it.timed_out)
        };
        let mut traces = as_written.iter().chain(variants.iter().copied().flatten());
        if variants.is_empty() || subjects.is_empty() || !traces.all(is_whole) {
            return verdicts;
        }
        let is_compared = |call: &&Call<'_>| {
            steps[call.step].observe || (self == Self::ConcurrentWrites && !steps[call.step].wait)
        };
        let compared: Vec<_> = calls.iter().filter(is_compared).collect();
        let observe = |runs: &[Trace]| -> Vec<Observation> {
            let observe_one = |trace: &Trace| {
                let calls = Call::all_in(trace, facts);
                let is_wanted = |call: &&Call<'_>| {
                    compared.iter().any(|it| it.request["id"] == call.request["id"])
                };
                Observation::of(calls.iter().filter(is_wanted), &trace.files)
            };
            runs.iter().map(observe_one).collect()
        };
        let others = Vec::from_iter(variants.iter().map(|runs| observe(runs)));
        let Comparison { differences: found, gap } = compare(&observe(as_written), &others);
        let counters = || counters(variants.get(1).copied().unwrap_or_default(), &compared, facts);
        // A call that fails is tried again, and a counter of calls counts each try.
        let more_calls = || {
            let more = calls_sent(&as_written[0]).saturating_sub(calls_sent(&variants[0][0]));
            more.max(subjects.len())
        };
        let conclusion = match self {
            Self::ReadOnly => {
                state_change::by_read_only(found, &counters(), more_calls(), &subjects, &compared)
            }
            Self::Idempotent => {
                state_change::by_second_call(found, &counters(), more_calls(), &subjects, &compared)
            }
            Self::ConcurrentWrites => state_change::by_concurrent_writes(found, &subjects),
        };
        let (shown_at, summary) = match (conclusion, gap) {
            (Conclusion::Changed { request, summary }, _) => (request, summary),
            (Conclusion::Same, None) => return Verdicts { held: vec![self.rule()], ..verdicts },
            (Conclusion::Undecided(excuse), _) | (Conclusion::Same, Some(excuse)) => {
                return Verdicts { unverified: vec![(self.rule(), excuse)], ..verdicts };
            }
        };
        let shown_by =
            compared.iter().find(|call| Some(call.request["id"].to_string()) == shown_at);
        let (cause, allowed) = match self {
            Self::ReadOnly => (
                "changes state",
                "the same state with and without the call, or readOnlyHint: false",
            ),
            Self::Idempotent => (
                "a second call changes state",
                "the same state after one call and after two, or idempotentHint: false",
            ),
            Self::ConcurrentWrites => (
                "no order gives this",
                "what one of the two orders gives, or an error for one of the calls",
            ),
        };
        let shown_by = shown_by.copied().unwrap_or(subjects[subjects.len() - 1]);
        // What gave the markers and handles that these calls use is added anyway.
        let has_stored = |it: &&Call<'_>| {
            let mut shown =
                subjects.iter().chain([&shown_by]).flat_map(|call| call.markers_recalled());
            it.worked && !it.is_reader() && shown.any(|marker| it.markers_sent.contains(marker))
        };
        let with: Vec<_> = calls.iter().filter(has_stored).collect();
        let accusation = Accusation {
            rule: self.rule(),
            cause,
            culprits: &subjects,
            shown_by,
            with: &with,
            summary,
            allowed,
        };
        verdicts.accuse(accusation, &calls, facts);
        let awaits = (0..steps.len()).filter(|it| matches!(steps[*it].action, Action::Await(_)));
        verdicts.breaches[0].steps.extend(awaits);
        verdicts
    }
}

/// The steps, with each of `subjects`, and each step that reads the state, sent twice.
fn doubled(steps: &[&Step], subjects: &[usize]) -> Variant {
    let mut doubled = Vec::new();
    for (index, &step) in steps.iter().enumerate() {
        doubled.push(step.clone());
        let is_doubled = step.observe || subjects.contains(&index);
        if let Some(mut again) = step.message().filter(|_| is_doubled).cloned() {
            again["id"] = id_of_double(index).into();
            doubled.push(Step { action: Action::Send(again), label: None, ..step.clone() });
        }
    }
    doubled
}

/// The messages that the steps of a run sent, with each further try of a call.
fn calls_sent(trace: &Trace) -> usize {
    trace.events.iter().filter(|it| matches!(it, Event::Sent { step: Some(_), .. })).count()
}

fn id_of_double(step: usize) -> String {
    format!("again-{step}")
}

/// What differs between a read and its double in these runs of the control. No other call came
/// between the two, so that is no evidence against one, however it is spelled.
fn counters(controls: &[Trace], reads: &[&Call<'_>], facts: &Facts) -> Counters {
    let mut counters = Counters::new();
    for calls in controls.iter().map(|trace| Call::all_in(trace, facts)) {
        let find = |id: &Value| calls.iter().find(|it| it.worked && it.request["id"] == *id);
        for read in reads {
            let double = find(&id_of_double(read.step).into());
            if let Some((first, second)) = find(&read.request["id"]).zip(double) {
                let paths = paths_that_differ(first, second).into_iter();
                counters.extend(paths.map(|path| (read.name().to_owned(), path)));
            }
        }
    }
    counters
}

/// Whether the two steps are neighbours, and are both waited for before anything else is sent.
fn are_awaited(steps: &[&Step], first: usize, second: usize) -> bool {
    let awaits = steps[second + 1..].iter().map_while(|step| match &step.action {
        Action::Await(label) => Some(label),
        _ => None,
    });
    let awaited: Vec<_> = awaits.collect();
    let is_last = second + 1 + awaited.len() == steps.len();
    let is_awaited =
        |step: &Step| is_last || step.label.as_ref().is_some_and(|it| awaited.contains(&it));
    let is_no_await = |step: &&Step| !matches!(step.action, Action::Await(_));
    steps[..first].iter().all(is_no_await)
        && first + 1 == second
        && is_awaited(steps[first])
        && is_awaited(steps[second])
}

fn call_params(step: &Step) -> Option<&Value> {
    step.message().filter(|it| it["method"] == "tools/call").map(|it| &it["params"])
}

pub fn called_tool<'a>(step: &Step, facts: &'a Facts) -> Option<Listing<'a>> {
    Listing::find(facts, call_params(step)?["name"].as_str()?)
}
