//! Checks on tools that compare runs of a script with runs of a variant of it.

use super::breach::{Accusation, Verdicts};
use super::call::Call;
use super::listing::Listing;
use super::names;
use super::observation::{Difference, Observation, differences};
use crate::script::{Action, Step};
use crate::trace::Trace;
use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::{Rule, rules};
use std::collections::BTreeSet;

/// Words for figures that depend on how often a server is called.
const STATISTICS_OF_CALLS: [&str; 12] = [
    "call",
    "request",
    "quota",
    "remaining",
    "usage",
    "hit",
    "rate",
    "served",
    "latency",
    "uptime",
    "elapsed",
    "memory",
];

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
            let previous = index.checked_sub(1).and_then(|previous| params(steps[previous]));
            match self {
                Self::ReadOnly => tool.says_read_only() && can_go,
                Self::Idempotent => tool.says_idempotent() && can_go && previous == params(step),
                Self::ConcurrentWrites => !step.wait,
            }
        };
        (0..steps.len()).filter(is_subject).collect()
    }

    /// What to compare the script with. Empty if the script does not put the contract to the test.
    pub fn variants(self, steps: &[&Step], facts: &Facts) -> Vec<Variant> {
        let subjects = self.subjects(steps, facts);
        let without = || {
            let kept = steps.iter().enumerate().filter(|(index, _)| !subjects.contains(index));
            kept.map(|(_, step)| Step::clone(step)).collect()
        };
        match (self, &subjects[..]) {
            (_, []) => Vec::new(),
            (Self::ReadOnly, _) => vec![without(), doubled(steps, &subjects)],
            (Self::Idempotent, _) => vec![without()],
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
        let own = observe(as_written);
        let found = variants.iter().map(|runs| differences(&own, &observe(runs))).collect();
        let summary = match self {
            Self::ConcurrentWrites => no_order_matches(found, &subjects),
            _ => self.changed_state(found, &subjects, &compared),
        };
        let Some((shown_at, summary)) = summary else {
            verdicts.held.push(self.rule());
            return verdicts;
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

    /// The id of the request that shows a change, and a sentence about it.
    fn changed_state(
        self,
        found: Vec<Vec<Difference>>,
        subjects: &[&Call<'_>],
        compared: &[&Call<'_>],
    ) -> Option<(Option<String>, String)> {
        // A reply that names the tools in question is a log of calls, or their statistics.
        let is_about_calls = |difference: &Difference| {
            let mut replies = compared.iter().filter(|it| it.name() == difference.place.source);
            replies.any(|reply| {
                subjects
                    .iter()
                    .any(|it| it.name() != reply.name() && reply.text.contains(it.name()))
            })
        };
        let mut found = found.into_iter();
        let (without, doubled) = (found.next()?, found.next());
        // A counter of calls goes on rising when the calls are doubled.
        let is_counter = |it: &Difference| {
            let goes_on =
                |doubled: &Vec<Difference>| doubled.iter().any(|more| more.place == it.place);
            it.may_be_counter(subjects.len())
                && (self == Self::Idempotent || doubled.as_ref().is_some_and(goes_on))
        };
        // What a tool shows of its own earlier calls is `tools.arguments-kept`.
        let is_own = |it: &Difference| subjects.iter().all(|call| call.name() == it.place.source);
        // A share, an average or what is left of a quota is worked out from such a counter.
        let counting = without.iter().filter(|it| is_counter(it)).map(|it| it.place.source.clone());
        let counting = BTreeSet::from_iter(counting);
        let is_statistic = |it: &Difference| {
            it.is_only_in_numbers()
                && (counting.contains(&it.place.source)
                    || names::has_any(&names::stems(&it.place.path), &STATISTICS_OF_CALLS))
        };
        let is_change = |it: &Difference| !is_statistic(it) && !is_about_calls(it) && !is_own(it);
        let change = without
            .into_iter()
            .filter(is_change)
            .min_by_key(|it| (!it.is_about_a_marker(), it.place.request.is_none()))?;
        let (tools, place, (with, without)) =
            (tool_names(subjects), change.location(), change.sides());
        let summary = match self {
            Self::ReadOnly => format!(
                "{tools} has readOnlyHint: true, but {place} {with} after the call and {without} without it"
            ),
            _ => format!(
                "{tools} has idempotentHint: true, but {place} {with} after two calls and {without} after one"
            ),
        };
        Some((change.place.request, summary))
    }
}

/// `found` has the differences from each of the two orders.
fn no_order_matches(
    mut found: Vec<Vec<Difference>>,
    writes: &[&Call<'_>],
) -> Option<(Option<String>, String)> {
    let is_reply_to = |it: &Difference, write: &Call<'_>| {
        it.place.request == Some(write.request["id"].to_string())
    };
    // A call that was refused counts as not made, and then the other one was alone. A server may
    // refuse in words that neither order has, such as "busy, try again".
    let was_refused = |write: &&Call<'_>| {
        let has_own_words = |order: &Vec<Difference>| {
            order.iter().any(|it| {
                is_reply_to(it, write)
                    && !it.is_about_a_marker()
                    && it.right == Default::default()
                    && !it.left.words.is_empty()
            })
        };
        !write.worked || found.iter().all(has_own_words)
    };
    if writes.iter().any(was_refused) {
        return None;
    }
    // Only one run had the calls at once, so what is new in it may be random.
    let counts = |it: &Difference| it.is_about_a_marker() || it.right != Default::default();
    for order in &mut found {
        order.retain(counts);
        order.sort_by_key(|it| {
            let is_own_reply = writes.iter().any(|write| is_reply_to(it, write));
            (!it.is_about_a_marker(), is_own_reply, it.place.request.is_none())
        });
    }
    // A place in which both orders differ from the run makes the plainest evidence.
    let (as_sent, reversed) = (found.first()?, found.get(1)?);
    let in_both = as_sent
        .iter()
        .find_map(|one| Some((one, reversed.iter().find(|it| it.place == one.place)?)));
    let (first, second) = in_both.or(as_sent.first().zip(reversed.first()))?;
    let (tool, place) = (tool_names(writes), first.location());
    let ((seen, as_sent), (seen_there, reversed)) = (first.sides(), second.sides());
    let orders = match (first.place == second.place, first.right == second.right) {
        (true, true) => format!("either order gives {as_sent}"),
        (true, false) => format!("one order gives {as_sent} and the other {reversed}"),
        (false, _) => format!(
            "the order as sent gives {as_sent}; {} {seen_there}, where the other order gives {reversed}",
            second.location()
        ),
    };
    let summary = format!("after two calls of {tool} at once, {place} {seen}, but {orders}");
    Some((first.place.request.clone(), summary))
}

/// The steps, with each of `subjects` sent twice.
fn doubled(steps: &[&Step], subjects: &[usize]) -> Variant {
    let mut doubled = Vec::new();
    for (index, &step) in steps.iter().enumerate() {
        doubled.push(step.clone());
        if let Some(mut again) = step.message().filter(|_| subjects.contains(&index)).cloned() {
            again["id"] = format!("again-{index}").into();
            doubled.push(Step { action: Action::Send(again), label: None, ..step.clone() });
        }
    }
    doubled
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

fn tool_names(calls: &[&Call<'_>]) -> String {
    let names: BTreeSet<_> = calls.iter().map(|call| format!("`{}`", call.name())).collect();
    Vec::from_iter(names).join(" or ")
}

fn params(step: &Step) -> Option<&serde_json::Value> {
    step.message().filter(|it| it["method"] == "tools/call").map(|it| &it["params"])
}

pub fn called_tool<'a>(step: &Step, facts: &'a Facts) -> Option<Listing<'a>> {
    Listing::find(facts, params(step)?["name"].as_str()?)
}
