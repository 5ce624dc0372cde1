//! Decides whether the differences between the runs of an experiment show a change of state.

use super::call::Call;
use super::observation::{Difference, Place};
use super::{call_records, names};
use mcp_lockstep_model::Excuse;
use std::collections::BTreeSet;

const MAY_BE_STATISTICS: Excuse = Excuse {
    key: "may-be-call-statistics",
    reason: "What a tool shows differed with and without the calls in question, but only in figures or \
             entries that may just count or log calls. We cannot tell those from stored data.",
};

const REFUSED_AT_ONCE: Excuse = Excuse {
    key: "refused-at-once",
    reason: "Of two writes that were sent at once, the server refused one, as it may. Neither of \
             their orders ended that way, so there was nothing to compare the run with.",
};

/// The reading tools, each with a path in its replies, that change from one read to the next.
pub type Counters = BTreeSet<(String, String)>;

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

pub enum Conclusion {
    Same,
    Undecided(Excuse),
    Changed {
        /// The id of the request whose reply shows the change, or none if a file does.
        request: Option<String>,
        summary: String,
    },
}

/// `found` has the differences from the run without `subjects`, and perhaps then those from the run
/// with each of them doubled. `compared` are the calls that read the state. `more_calls` is how
/// far a counter of calls can be ahead of the run without them.
pub fn by_read_only(
    found: Vec<Vec<Difference>>,
    counters: &Counters,
    more_calls: usize,
    subjects: &[&Call<'_>],
    compared: &[&Call<'_>],
) -> Conclusion {
    // A counter of calls goes on rising when the calls are doubled.
    // One that the first call brought into being then has a greater number, and not a further one.
    let is_counter = |it: &Difference| {
        let mut doubled = found[1..].iter().flatten().filter(|more| more.place == it.place);
        it.may_be_counter(more_calls)
            && doubled.any(|more| it.is_only_in_numbers() || more.has_as_many_numbers())
    };
    conclude(&found[0], counters, subjects, compared, is_counter, |tools, place, with, without| {
        format!(
            "{tools} has readOnlyHint: true, but {place} {with} after the call and {without} without it"
        )
    })
}

/// `found` has the differences from the run without `subjects`, which each repeat the call before.
pub fn by_second_call(
    found: Vec<Vec<Difference>>,
    counters: &Counters,
    more_calls: usize,
    subjects: &[&Call<'_>],
    compared: &[&Call<'_>],
) -> Conclusion {
    let is_counter = |it: &Difference| it.is_only_in_numbers() && it.may_be_counter(more_calls);
    conclude(&found[0], counters, subjects, compared, is_counter, |tools, place, with, without| {
        format!(
            "{tools} has idempotentHint: true, but {place} {with} after two calls and {without} after one"
        )
    })
}

/// `summarise` takes the tools, the place, and what it holds with and without their calls.
fn conclude(
    differences: &[Difference],
    counters: &Counters,
    subjects: &[&Call<'_>],
    compared: &[&Call<'_>],
    is_counter: impl Fn(&Difference) -> bool,
    summarise: impl Fn(String, String, String, String) -> String,
) -> Conclusion {
    // What a tool shows of its own earlier calls is `tools.arguments-kept`.
    let is_own = |it: &Difference| subjects.iter().all(|call| call.name() == it.place.source);
    let is_about_calls = |it: &Difference| is_in_record_of_calls(&it.place, subjects, compared);
    let changes_by_itself =
        |it: &Difference| counters.contains(&(it.place.source.clone(), it.place.path.clone()));
    // A share, an average or what is left of a quota is worked out from a counter.
    // A new counter comes with an entry that says what it counts.
    let counting = Vec::from_iter(differences.iter().filter(|it| is_counter(it)));
    let is_statistic = |it: &Difference| {
        let mut beside = counting.iter().filter(|counter| counter.place.source == it.place.source);
        let is_named = names::has_any(&names::stems(&it.place.path), &STATISTICS_OF_CALLS);
        (it.is_only_in_numbers() && (is_named || beside.clone().next().is_some()))
            || beside.any(|counter| !counter.has_as_many_numbers())
    };
    let (doubtful, changes): (Vec<_>, Vec<_>) = (differences.iter().filter(|it| !is_own(it)))
        .partition(|it| changes_by_itself(it) || is_statistic(it) || is_about_calls(it));
    match changes.into_iter().min_by_key(|it| (!it.is_about_a_marker(), it.place.request.is_none()))
    {
        Some(change) => {
            let (with, without) = change.sides();
            let summary = summarise(tool_names(subjects), change.location(), with, without);
            Conclusion::Changed { request: change.place.request.clone(), summary }
        }
        None if doubtful.is_empty() => Conclusion::Same,
        None => Conclusion::Undecided(MAY_BE_STATISTICS),
    }
}

/// Whether the place is named or described as a record of calls, or is in a reply that names one of
/// the tools in question.
fn is_in_record_of_calls(place: &Place, subjects: &[&Call<'_>], compared: &[&Call<'_>]) -> bool {
    let names_a_subject = |reply: &Call<'_>| {
        subjects.iter().any(|it| it.name() != reply.name() && reply.text.contains(it.name()))
    };
    let mut replies = compared.iter().filter(|it| it.name() == place.source);
    call_records::is_named_for_one(&format!("{} {}", place.source, place.path))
        || replies.any(|it| {
            names_a_subject(it) || (place.is_in_reply_to(it) && call_records::is_read_by(it))
        })
}

/// `found` has the differences from each of the two orders.
pub fn by_concurrent_writes(mut found: Vec<Vec<Difference>>, writes: &[&Call<'_>]) -> Conclusion {
    // A call that was refused counts as not made, and then the other one was alone. A server may
    // refuse in words that neither order has, such as "busy, try again".
    let was_refused_in_words = |write: &&Call<'_>| {
        let has_own_words = |order: &Vec<Difference>| {
            order.iter().any(|it| {
                it.place.is_in_reply_to(write)
                    && !it.is_about_a_marker()
                    && it.right == Default::default()
                    && !it.left.words.is_empty()
            })
        };
        found.iter().all(has_own_words)
    };
    if writes.iter().any(was_refused_in_words) {
        return Conclusion::Undecided(REFUSED_AT_ONCE);
    }
    // Only one run had the calls at once, so what is new in it may be random.
    let counts = |it: &Difference| it.is_about_a_marker() || it.right != Default::default();
    for order in &mut found {
        order.retain(counts);
        order.sort_by_key(|it| {
            let is_own_reply = writes.iter().any(|write| it.place.is_in_reply_to(write));
            (!it.is_about_a_marker(), is_own_reply, it.place.request.is_none())
        });
    }
    // An order may refuse a call too, as it does the second of two deletions. If the state differs
    // all the same, the two refusals may have had different reasons.
    if writes.iter().any(|write| !write.worked) && !found.iter().any(Vec::is_empty) {
        return Conclusion::Undecided(REFUSED_AT_ONCE);
    }
    // A place in which both orders differ from the run makes the plainest evidence.
    let (as_sent, reversed) = (&found[0], &found[1]);
    let in_both = as_sent
        .iter()
        .find_map(|one| Some((one, reversed.iter().find(|it| it.place == one.place)?)));
    let Some((first, second)) = in_both.or(as_sent.first().zip(reversed.first())) else {
        return Conclusion::Same;
    };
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
    // Each order lacks the text in one of the two replies, but in another one.
    let is_in_reply = |it: &Difference| {
        it.is_about_a_marker()
            && it.right == Default::default()
            && writes.iter().any(|write| it.place.is_in_reply_to(write))
    };
    let is_given_twice = is_in_reply(first)
        && is_in_reply(second)
        && first.place.path == second.place.path
        && first.place.request != second.place.request;
    let summary = match is_given_twice {
        true => format!(
            "two calls of {tool} at once both got {seen}, but in either order only one of them does"
        ),
        false => format!("after two calls of {tool} at once, {place} {seen}, but {orders}"),
    };
    Conclusion::Changed { request: first.place.request.clone(), summary }
}

fn tool_names(calls: &[&Call<'_>]) -> String {
    let names: BTreeSet<_> = calls.iter().map(|call| format!("`{}`", call.name())).collect();
    Vec::from_iter(names).join(" or ")
}
