//! Turns the script of an exploration into scripts that put a contract to the test.

use super::call::Call;
use super::comparison::{Contract, called_tool};
use super::listing::Listing;
use super::{marker, reply};
use crate::script::{Action, Script, Step};
use mcp_lockstep_model::Facts;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The most reads that end a script, and the most calls of one tool that are in question at once.
const FINAL_READS: usize = 24;
const SUBJECTS_OF_A_TOOL: usize = 6;
/// A sum that rises by less looks like a counter of calls, and one that rises by more like a time.
const AMOUNTS: Range<f64> = 2.0..1e6;

/// The second of two writes that are sent at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Twin {
    /// It has markers of its own where the first sent new ones, so the two add different items.
    Renamed,
    /// It has the same arguments, so the two change the same item.
    Equal,
}

/// Some of the session's reading calls become the calls in question, and its latest reads are sent
/// again at the end. One of those may be what changes the state, which hides the change from the
/// reads after it. So a second script has them in reverse, if they are not all of one tool.
pub fn read_only(session: &Script, facts: &Facts) -> Vec<Script> {
    let tools = Listing::by_name(facts);
    let mut reads: Vec<&Step> = Vec::new();
    let mut subjects: HashMap<_, Vec<_>> = HashMap::new();
    let mut is_kept = vec![true; session.steps.len()];
    for (index, step) in session.steps.iter().enumerate().rev() {
        let tool = step.params().and_then(|it| tools.get(it["name"].as_str()?));
        if !step.observe && !tool.is_some_and(Listing::is_reader) {
            continue;
        }
        if reads.len() < FINAL_READS && reads.iter().all(|it| it.params() != step.params()) {
            reads.push(step);
        }
        // The calls that were chosen for their own sake have the more varied arguments.
        let kept = subjects.entry(tool.map(|it| it.name)).or_default();
        is_kept[index] =
            !kept.contains(&step.params()) && (!step.observe || kept.len() < SUBJECTS_OF_A_TOOL);
        kept.extend(is_kept[index].then(|| step.params()));
    }
    // Each tool's reads stay together, so that in one of the two orders they all precede another's.
    reads.sort_by_key(|it| it.params().and_then(|it| it["name"].as_str()));
    let ending_in = |reads: &[&Step]| {
        let earlier = session.steps.iter().map(|it| Step { observe: false, ..it.clone() });
        let last = |it: &&Step| Step { observe: true, label: None, ..renamed(it, "last", &[]) };
        let steps = earlier.chain(reads.iter().map(last)).collect();
        pruned(steps, |index, _| is_kept.get(index).is_none_or(|it| *it))
    };
    let mut scripts = vec![ending_in(&reads)];
    if subjects.len() > 1 {
        reads.reverse();
        scripts.push(ending_in(&reads));
    }
    scripts
}

/// The session, with only those rounds of reads that follow a repeated call.
pub fn idempotent(session: &Script, facts: &Facts) -> Script {
    let repeats = Contract::Idempotent.subjects(&Vec::from_iter(&session.steps), facts);
    let mut follows_repeat = false;
    pruned(session.steps.clone(), |index, step| {
        follows_repeat = repeats.contains(&index) || (follows_repeat && step.observe);
        !step.observe || follows_repeat
    })
}

/// For each tool that repeats a call with an amount, a script with the first such repeat and no
/// other. Among many repeats, a sum that rises by the amount looks like a counter of calls.
pub fn amounts_alone(script: &Script, facts: &Facts) -> Vec<Script> {
    let repeats = Contract::Idempotent.subjects(&Vec::from_iter(&script.steps), facts);
    if repeats.len() <= 1 {
        return Vec::new();
    }
    let mut tools = BTreeSet::new();
    let is_first_amount = |at: &&usize| {
        let params = script.steps[**at].params().unwrap_or(&Value::Null);
        let mut has_amount = false;
        reply::visit_leaves(&params["arguments"], &mut |leaf, _, _| {
            has_amount |= leaf.as_f64().is_some_and(|it| AMOUNTS.contains(&it));
        });
        has_amount && tools.insert(params["name"].as_str())
    };
    let alone = |&at: &usize| {
        let reads = script.steps[at + 1..].iter().take_while(|it| it.observe).count();
        pruned(script.steps[..=at + reads].to_vec(), |index, step| {
            index >= at || !(step.observe || repeats.contains(&index))
        })
    };
    repeats.iter().filter(is_first_amount).map(alone).collect()
}

/// The steps that are wanted, and those that they take values from. `is_wanted` is asked in order.
fn pruned(steps: Vec<Step>, mut is_wanted: impl FnMut(usize, &Step) -> bool) -> Script {
    let wanted: Vec<_> = steps.iter().enumerate().map(|(at, step)| is_wanted(at, step)).collect();
    let (mut kept, mut needed) = (Vec::new(), BTreeSet::new());
    for (step, is_wanted) in steps.into_iter().zip(wanted).rev() {
        if is_wanted || step.label.as_ref().is_some_and(|label| needed.contains(label)) {
            needed.extend(step.needs().into_iter().map(str::to_owned));
            kept.push(step);
        }
    }
    kept.reverse();
    Script::of(kept)
}

/// The script with only those calls in question that are of these tools.
pub fn restricted(script: &Script, contract: Contract, tools: &[String], facts: &Facts) -> Script {
    let subjects = contract.subjects(&Vec::from_iter(&script.steps), facts);
    let is_kept = |(index, step): &(usize, &Step)| {
        !subjects.contains(index)
            || called_tool(step, facts).is_some_and(|it| tools.iter().any(|name| name == it.name))
    };
    Script::of(
        script.steps.iter().enumerate().filter(is_kept).map(|(_, step)| step.clone()).collect(),
    )
}

/// The session up to this write, then the write and a twin of it at once, then the reads of both.
pub fn concurrent_writes(
    session: &Script,
    write: &Call<'_>,
    calls: &[Call<'_>],
    twin: Twin,
) -> Option<Script> {
    let (before, rest) = session.steps.split_at_checked(write.step)?;
    let (first, label) = (rest.first()?, rest.first()?.label.clone()?);
    let is_new = |it: &&String| {
        twin == Twin::Renamed
            && calls.iter().all(|call| call.step >= write.step || !call.markers_sent.contains(*it))
    };
    // This renames both a marker and its closing word.
    let rename = |it: &String| {
        let stem = it.trim_end_matches('z');
        ["z", "e"].map(|end| (format!("{stem}{end}"), format!("{stem}0{end}")))
    };
    let mut renamings: Vec<_> = write.markers_sent.iter().filter(is_new).flat_map(rename).collect();
    let twin_label = format!("{label}-twin");
    renamings.push((format!("\"$from\":\"{label}\""), format!("\"$from\":\"{twin_label}\"")));
    let twin = Step { label: Some(twin_label.clone()), ..renamed(first, "twin", &renamings) };

    let mut steps: Vec<_> = before.iter().map(|it| Step { observe: false, ..it.clone() }).collect();
    steps.extend([first.clone(), twin].map(|it| Step { wait: false, follow: false, ..it }));
    steps.extend([label, twin_label].map(|label| Step::new(Action::Await(label))));
    let reads =
        rest.iter().skip_while(|it| it.params() == first.params()).take_while(|it| it.observe);
    for read in reads {
        let of_twin = Step { label: None, ..renamed(read, "twin", &renamings) };
        steps.extend((of_twin.params() != read.params()).then_some(of_twin));
        steps.push(read.clone());
    }
    Some(pruned(steps, |index, _| before.get(index).is_none_or(|step| !step.observe)))
}

/// The session's reads, as they were sent, for a new process. If that shows what the session
/// wrote, the two share a store. None if no read showed anything that the session wrote.
pub fn reads_alone(session: &Script, calls: &[Call<'_>], fixture: Option<&str>) -> Option<Script> {
    let opening = session
        .steps
        .iter()
        .take_while(|step| step.label.is_none() || !step.tag.starts_with("call."));
    let mut seen = BTreeSet::new();
    let telling =
        calls.iter().rev().filter(|it| it.is_reader() && it.markers_recalled().next().is_some());
    let telling =
        telling.filter(|it| seen.insert(it.request["params"].to_string())).take(FINAL_READS);
    let portable = |call: &Call<'_>| {
        let text = call.request.to_string();
        let escaped = fixture.map(|path| Value::from(path).to_string());
        let text =
            escaped.map_or(text.clone(), |path| text.replace(path.trim_matches('"'), "{fixture}"));
        serde_json::from_str(&text).ok().map(Step::send)
    };
    let reads: Vec<_> = telling.filter_map(portable).collect();
    (!reads.is_empty()).then(|| Script::of(opening.cloned().chain(reads).collect()))
}

/// Whether any of these reads shows a marker that it did not send.
pub fn shows_markers(reads: &[Call<'_>]) -> bool {
    let sent: BTreeSet<_> = reads.iter().flat_map(|call| &call.markers_sent).collect();
    let mut shown =
        reads.iter().filter(|call| call.worked).flat_map(|call| marker::all_in(&call.text));
    shown.any(|marker| !sent.contains(&marker))
}

/// A copy with an id of its own, and with text replaced in its JSON.
pub(super) fn renamed(step: &Step, suffix: &str, renamings: &[(String, String)]) -> Step {
    let Some(message) = step.message() else { return step.clone() };
    let text =
        renamings.iter().fold(message.to_string(), |text, (old, new)| text.replace(old, new));
    let mut copy: Value = serde_json::from_str(&text).unwrap_or_else(|_| message.clone());
    copy["id"] = format!("{}-{suffix}", message["id"]).into();
    Step { action: Action::Send(copy), ..step.clone() }
}
