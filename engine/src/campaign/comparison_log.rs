//! What the cases of `diff` have shown so far: it saves control runs, and makes the report's notes.

use mcp_lockstep_core::diff::{Comparison, Difference, Place};
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::tools::call::Call;
use mcp_lockstep_core::tools::marker;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Facts;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many subjects one note names.
const MOST_NAMED: usize = 12;

#[derive(Default)]
pub struct ComparisonLog(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// The differences that control runs have upheld.
    steady: BTreeSet<(&'static str, String, Place)>,
    /// By subject, the members that differed between runs of one server. An empty name stands for
    /// the answer as a whole.
    varied: BTreeMap<String, BTreeSet<String>>,
    /// By subject, a difference that only some runs showed.
    intermittent: BTreeMap<String, String>,
    /// By addition, the subjects that have it.
    additions: BTreeMap<String, BTreeSet<String>>,
    /// A reply showed text that another case had sent.
    outlives_process: bool,
}

impl ComparisonLog {
    /// Whether more runs would tell nothing new.
    pub fn knows_all(&self, comparison: &Comparison) -> bool {
        let entries = self.entries();
        comparison.differences.iter().all(|it| entries.steady.contains(&it.key()))
    }

    /// Takes out the differences that may come from what earlier cases left behind. Tells whether
    /// any other is in a subject that has been seen to vary.
    pub fn record(
        &self,
        comparison: &mut Comparison,
        script: &Script,
        traces: &[Trace],
        facts: &Facts,
    ) -> bool {
        let leftovers = !comparison.differences.is_empty() || !comparison.varied.is_empty();
        let leftovers = leftovers && shows_leftovers(script, traces, facts);
        let entries = &mut *self.entries();
        entries.outlives_process |= leftovers;
        for place in &comparison.varied {
            let members = entries.varied.entry(place.subject.clone()).or_default();
            members.insert(place.member().to_owned());
        }
        entries.intermittent.append(&mut comparison.intermittent);
        for (subject, addition) in std::mem::take(&mut comparison.additions) {
            entries.additions.entry(addition).or_default().insert(subject);
        }
        let (varied, differences) = (&entries.varied, &mut comparison.differences);
        if entries.outlives_process {
            differences.retain(|it| !varied.contains_key(&it.place.subject));
        }
        entries.steady.extend(differences.iter().map(Difference::key));
        let mut subjects = differences.iter().map(|it| &it.place.subject);
        subjects.any(|it| varied.contains_key(it) || entries.intermittent.contains_key(it))
    }

    pub fn notes(&self) -> Vec<String> {
        let entries = self.entries();
        let varied = entries.varied.iter().map(|(subject, members)| {
            match entries.outlives_process || members.contains("") {
                true => subject.clone(),
                false => format!("{subject} (at {})", listed(members)),
            }
        });
        let reason = match entries.outlives_process {
            true => {
                "not compared, as one case saw what another had written (give each process a store \
                 of its own, with --sandbox or a path under {fixture})"
            }
            false => "not compared where two runs of the other server differ",
        };
        let varied = Vec::from_iter(varied);
        let varied = varied.chunks(MOST_NAMED).map(|some| format!("{reason}: {}", some.join("; ")));
        let additions = entries.additions.iter().map(|(addition, subjects)| {
            format!("compatible change ({addition}): {}", listed(subjects))
        });
        let intermittent = entries.intermittent.values().take(MOST_NAMED);
        let intermittent =
            intermittent.map(|it| format!("not reported, as only some runs show it: {it}"));
        varied.chain(intermittent).chain(additions).collect()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn listed(names: &BTreeSet<String>) -> String {
    let more = names.len().saturating_sub(MOST_NAMED);
    let named = Vec::from_iter(names.iter().take(MOST_NAMED).map(String::as_str)).join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}

/// Whether a reply has a marker that the script had not sent by then.
fn shows_leftovers(script: &Script, traces: &[Trace], facts: &Facts) -> bool {
    let mut first_sent = BTreeMap::new();
    for (index, step) in script.steps.iter().enumerate().rev() {
        let markers = step.message().map(|it| marker::all_in(&it.to_string())).unwrap_or_default();
        first_sent.extend(markers.into_iter().map(|marker| (marker, index)));
    }
    let mut calls = traces.iter().flat_map(|trace| Call::all_in(trace, facts));
    calls.any(|call| {
        call.markers_shown.iter().any(|it| first_sent.get(it).is_none_or(|step| *step > call.step))
    })
}
